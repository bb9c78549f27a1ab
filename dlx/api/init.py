"""dlx init: look at the data, and write a config for it."""

import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..checks.faults.fault import DataFault
from ..checks.faults.search import find_faults
from ..checks.leaks import Leak, split_leak
from ..config.config import Config
from ..config.loading import Overrides, parse_overrides, stem
from ..config.writing import config_text
from ..data.loading.datasets import open_training_source
from ..data.loading.schema import Schema
from ..data.loading.sources import part_sources
from ..data.readers import images
from ..data.readers.builtin import TARGETS
from ..data.readers.columnar import ArrayTable
from ..data.readers.table import Table
from ..data.rules import ReadingRules
from ..errors import InputError, listing
from ..experiment.experiment import prepare
from ..experiment.snapshots import configured, in_memory
from ..forecasting.tables import Panel
from ..recipes.profiles import ColumnProfile
from ..recipes.suggestion import column_profiles, image_notes, suggested_config
from ..recipes.tables import Recipe
from ..shell import command
from ..store import files
from .forecasts.init import ForecastInitialised, init_forecast
from .shown import Shown

_IMAGE_SIDE, _FEW_IMAGES = 32, 2000
_SAME_SHAPE = 0.05  # difference in the logarithm of height over width


@dataclass(frozen=True, repr=False)
class Initialised(Shown):
    config: Path
    task: str
    target: str
    rows: int
    classes: dict[str, float]  # rows of each, or under data.weight their weight
    columns: list[ColumnProfile]
    image: tuple[int, int, int] | None
    warnings: list[str]
    advice: list[str]
    data_faults: list[DataFault]

    def __fspath__(self) -> str:
        return os.fspath(self.config)

    def summary(self) -> list[str]:
        notes = [
            f"{column.name}: {'dropped, ' * column.dropped}{column.note}" for column in self.columns if column.note
        ]
        notes = notes[:8] + [fault.sentence for fault in self.data_faults]
        return [f"Wrote {self.config}", f"{self.rows:,} rows, for {self.task} of {self.target!r}.", *notes]


def init(
    data: Any,
    target: str | None = None,
    output: str | os.PathLike[str] | None = None,
    overrides: Overrides = (),
    *,
    horizon: int | None = None,
    force: bool = False,
) -> Initialised | ForecastInitialised:
    """Write a commented config with the strong recipe. Data that is in memory is saved beside it.

    With a `horizon`, it is the config of a forecast of so many steps.
    """
    path = Path(
        output or f"{'data' if in_memory(data) else stem(Path(data).resolve() if Path(data).is_dir() else data)}.yaml"
    )
    if not in_memory(data) and path.resolve() == Path(data).resolve():
        raise InputError(f"{path} is the data itself. Choose another -o.")
    files.refuse_overwrite(path, force)
    given = parse_overrides(overrides) | ({"data.target": target} if target else {})
    given |= {} if horizon is None else {"forecast.horizon": horizon}
    with configured(None, given, data) as config:
        keep_data = partial(_saved_beside, path, config, force) if in_memory(data) else dict[str, Any]
        if config.forecast.horizon:
            return init_forecast(config, given, path, keep_data)
        experiment = prepare(_ready_to_read(config))
        profiles, leak = column_profiles(experiment), None
        if not given.keys() & {"split.group", "split.time", "split.like"}:
            dropped = [*config.data.drop, *(column.name for column in profiles if column.dropped)]
            leak = split_leak(replace(experiment, config=experiment.config.changed({"data.drop": dropped})))
        if leak and leak.is_sure:  # columns are judged on the training rows of the split that will be used
            experiment = prepare(experiment.config.changed(leak.settings))
            profiles = column_profiles(experiment)
        given |= keep_data()

    dataset = experiment.dataset
    written, recipe = suggested_config(experiment, profiles, given)
    for_the_leak, decided = _about(leak)
    recipe |= for_the_leak
    notes = [
        f"{'Dropped' if column.dropped else 'Check'} {column.name!r}: {column.note}."
        for column in profiles
        if column.note and (not column.read_as or column.may_leak)
    ]
    merged = [f"In {name!r}, read as one: {listing(merges)}." for name, merges in dataset.merged.items()]
    decided += [f"Wrote metric.name: {name}, since {why}." for name, why in filter(None, [recipe.get("metric.name")])]
    advice = image_notes(experiment, written) + ([panel.advice] if (panel := Panel.within(experiment)) else [])
    not_numbers = {column.name for column in profiles if column.dropped or column.read_as}
    faults = [fault.described for fault in find_faults(experiment, ignored=not_numbers)]
    notes += (
        [fault.sentence for fault in faults]
        + merged
        + advice
        + ([leak.choice if leak.is_sure else leak.doubt] if leak else [])
    )
    heading = "\n".join(
        [f"Train with: {command('train', path.name)}", *(" ".join(note.split()) for note in notes[:30] if note)]
    )
    shown = {*recipe, *(key for key in written.flat() if any(f"{key}.".startswith(f"{other}.") for other in given))}
    files.write_text(
        path, config_text(written, path.parent, heading, {k: why for k, (_, why) in recipe.items() if why}, shown)
    )

    return Initialised(
        path,
        dataset.task.kind,
        dataset.task.target,
        dataset.own_rows,
        dataset.task.counts(*dataset.own_labels),
        profiles,
        dataset.inputs.image,
        decided + dataset.warnings + merged,
        advice,
        faults,
    )


def _saved_beside(path: Path, config: Config, force: bool) -> dict[str, Any]:
    """Copies data that was in memory, and returns the settings that lead to the copy."""
    copy = path.with_suffix(Path(config.data.path).suffix).resolve()
    files.refuse_overwrite(copy, force)
    with files.atomic(copy) as file:
        file.write(Path(config.data.path).read_bytes())
    return {"data.path": str(copy), "data.target": config.data.target}


def _about(leak: Leak | None) -> tuple[Recipe, list[str]]:
    """The settings to write, and what to say."""
    if not leak or not leak.is_sure:
        return {}, [leak.doubt] if leak else []
    (key, column), *others = leak.settings.items()
    recipe: Recipe = {key: (column, f"{leak.reason}. For a random split, remove this line")}
    recipe |= {other: (value, "parts of each name that are not the subject's") for other, value in others}
    return recipe, [f"Wrote {key}: {leak.reason}.", *filter(None, [leak.choice])]


def _ready_to_read(config: Config) -> Config:
    opened = open_training_source(config.data, part_sources(config.data, ReadingRules())["train"], Schema())
    named = config.data.target or config.data.path in TARGETS or isinstance(opened, ArrayTable)
    if isinstance(opened, Table) and not named:
        raise InputError(
            f"Name the column to predict with --target. {opened.label} has: {listing(map(repr, opened.names), 200)}."
        )
    # Choosing the settings takes no pretrained model, so none is downloaded yet.
    changes: dict[str, Any] = {"data.pretrained": None, "data.text_encoder": "words"}
    if isinstance(opened, images.ImageFiles):
        sizes = images.sample_sizes(opened.paths)
        shapes_vary = np.ptp(np.log(sizes[:, 0] / sizes[:, 1])) > _SAME_SHAPE
        longest = _IMAGE_SIDE if len(opened.paths) > _FEW_IMAGES else 3 * _IMAGE_SIDE // 2
        changes["data.image_size"] = config.data.image_size or images.usual_size(opened.paths, longest)
        changes |= {"data.image_fit": "crop"} if shapes_vary else {}
    return config.changed(changes)
