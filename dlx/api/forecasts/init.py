"""dlx init --horizon."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...config.config import Config
from ...config.writing import config_text
from ...errors import listing
from ...forecasting.reading import FirstReading
from ...forecasting.recipe import forecast_recipe, found_layout, worth_giving
from ...forecasting.study import Study
from ...recipes.tables import settings_of
from ...shell import command
from ...store import files
from ..shown import Shown


@dataclass(frozen=True, repr=False)
class ForecastInitialised(Shown):
    config: Path
    task: str
    target: str
    rows: int  # that have a value
    horizon: int
    time: list[str]
    step: str
    series: list[str]  # the columns that tell them apart
    series_count: int
    seasons: list[int]
    descriptors: list[str]
    known: list[str]
    past: list[str]
    worth_giving: list[str]  # in forecast.known
    findings: list[str]  # all that, in sentences
    warnings: list[str]

    def __fspath__(self) -> str:
        return os.fspath(self.config)

    def summary(self) -> list[str]:
        return [f"Wrote {self.config}", *self.findings]


def init_forecast(
    config: Config, given: dict[str, Any], path: Path, keep_data: Callable[[], dict[str, Any]]
) -> ForecastInitialised:
    """`keep_data` saves data that is in memory, and returns the settings that lead to it."""
    reading = FirstReading(config)
    study = Study.of(config.changed(found_layout(config, reading, "forecast.series" not in given)), reading)
    recipe, worth = forecast_recipe(study), worth_giving(study)
    chosen = {key: value for key, value in config.flat().items() if any(f"{key}.".startswith(f"{g}.") for g in given)}
    if given.keys() & {"model.ensemble", "model.layers"}:
        del recipe["model.variants"]
    written = study.config.changed(settings_of(recipe) | chosen | keep_data())
    findings, schema = _findings(study, worth), study.whole.schema
    if "data.target_transform" in recipe.keys() - chosen.keys():
        findings.append(f"Wrote data.target_transform: log, since {recipe['data.target_transform'][1]}.")
    heading = "\n".join([f"Train with: {command('train', path.name)}", *findings])
    comments = {key: why for key, (_, why) in recipe.items() if why}
    files.write_text(path, config_text(written, path.parent, heading, comments, {*recipe, *chosen}))
    return ForecastInitialised(
        config=path,
        task="forecast",
        target=schema.target.name,
        rows=int(study.whole.observed.sum()),
        horizon=study.horizon,
        time=[part.column.name for part in schema.time_parts],
        step=schema.grid.step_name,
        series=[key.name for key in schema.keys],
        series_count=study.whole.count,
        seasons=list(study.plan.seasons),
        descriptors=[column.name for column in schema.descriptors],
        known=[column.name for column in schema.known],
        past=[column.name for column in schema.past],
        worth_giving=worth,
        findings=findings,
        warnings=study.whole.warnings,
    )


def _findings(study: Study, worth: list[str]) -> list[str]:
    history, schema, grid = study.whole, study.whole.schema, study.whole.schema.grid
    times = " and ".join(repr(part.column.name) for part in schema.time_parts)
    keys = " and ".join(repr(key.name) for key in schema.keys)
    names = {steps: f" (a {name})" for name, steps in grid.periods.items()}
    seasons = ", ".join(grid.counted(season) + names.get(season, "") for season in study.plan.seasons)
    ended = history.count - len(history.running(history.length - 1, study.horizon))
    begun = history.observed.cumsum(axis=1, dtype=bool) & history.observed[:, ::-1].cumsum(axis=1, dtype=bool)[:, ::-1]
    gaps = int(begun.sum() - history.observed.sum())
    found = [
        f"A forecast of {schema.target.name!r}, {grid.counted(study.horizon)} ahead.",
        f"The time is {times}, with a row every {grid.step_name} from {history.spelled(0)} to "
        f"{history.spelled(history.length - 1)}.",
        f"There are {history.count:,} series, told apart by {keys}." if keys else "There is one series.",
        f"{ended:,} of them {'has' if ended == 1 else 'have'} ended, and will get no forecast." * bool(ended),
        f"Steps with no value: {gaps:,}. They count as unknown, so add rows of 0 if that is what they mean."
        * bool(gaps),
        f"The season{'s are' if study.plan.seasons[1:] else ' is'} {seasons}." if seasons else "No season was found.",
    ]
    roles = {
        "Fixed within each series, so they describe it": schema.descriptors,
        "Known ahead, so dlx forecast will need them in --future": schema.known,
        "Known only for the past": schema.past,
    }
    found += [f"{role}: {listing(column.name for column in columns)}." for role, columns in roles.items() if columns]
    if worth:
        found.append(
            f"Worth giving ahead: {listing(worth)}. List in forecast.known those whose future values you will know."
        )
    return list(filter(None, found))
