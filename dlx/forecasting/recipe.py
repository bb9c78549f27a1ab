"""What `dlx init --horizon` finds out about a table, and the settings that it writes."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..checks import names
from ..config.config import Config
from ..errors import InputError, listing
from ..recipes.tables import Recipe
from .examples import examples_of, sampled_cases
from .model.forecaster import Outlook
from .reading import FirstReading
from .study import Study
from .survey import layout_of

_SCREENED_ROWS, _BINS = 4000, 6
_PLANNED = frozenset({"holiday", "holidays", "promo", "promotion", "event"})
_CLEARLY_BETTER = 0.94
_LEAST_SHARE, _LEAST_F = 0.004, 5.0  # of the misses' variance that a column explains; and that over chance's

MEMBERS: Recipe = {
    "data.normalize": ("robust", ""),
    "model.layers": ([128, 128], "the networks and trees correct a first guess, made by smoothing"),
    "model.activation": ("silu", ""),
    "model.init_gain": (0.5, ""),
    "model.zero_output": (True, ""),
    "model.variants": ([{}, {"model.layers": [32]}], "a network each, with these changes"),
    "model.trees": (True, "and a forest of boosted trees for each"),
    "regularizer.keep_prob": (0.85, "dropout"),
    "regularizer.weight_decay": (0.3, ""),
    "training.learning_rate": (0.004, ""),
    "training.betas": ([0.9, 0.95], ""),
    "training.schedule": ("cosine", ""),
    "training.warmup": (0.05, ""),
    "training.epochs": (6, ""),
    "training.batch_size": (256, ""),
}


def found_layout(config: Config, reading: FirstReading, finds_series: bool) -> dict[str, Any]:
    """split.time and forecast.series, unless the config has them."""
    known = {reading.table.column(name, "forecast.known") for name in config.forecast.known}
    others = [name for name in reading.names if name != reading.target]
    times = [reading.table.column(name, "split.time") for name in config.split.time_columns]
    keys = None if finds_series else [reading.table.column(name, "forecast.series") for name in config.forecast.series]
    columns = [reading.column(name) for name in others if name not in known]
    if not (layout := layout_of(columns, reading.ordered_values, times, keys)):
        raise InputError(
            f"No column of {reading.table.label} looks like a time. Name it with split.time=COLUMN, or its parts with "
            f"split.time=[year,month]. The columns are: {listing(map(repr, others), 30)}. If the time is a data "
            "frame's index, call reset_index() first."
        )
    times = [part.column.name for part in layout.parts]
    return {"split.time": times if times[1:] else times[0], "forecast.series": layout.keys.names}


def forecast_recipe(study: Study) -> Recipe:
    config, history, grid = study.config, study.history, study.history.schema.grid
    recipe: Recipe = {
        "data.path": (config.data.path, ""),
        "data.target": (history.schema.target.name, ""),
        "split.time": (config.split.time, f"a step is {'' if grid.step_name[0].isdigit() else 'one '}{grid.step_name}"),
        "forecast.horizon": (study.horizon, "steps ahead"),
        "forecast.series": (config.forecast.series, "the columns that tell series apart"),
        "forecast.season": (list(study.plan.seasons), "steps in each season"),
        "forecast.known": (config.forecast.known, "columns whose future values you will give, with --future"),
        "metric.name": (study.metric.name, ""),
    }
    if np.nanmin(history.values) >= 0:
        recipe["model.min_prediction"] = (0.0, "no value is below 0; remove this if a new one could be")
        if study.metric.name == "mae" and config.data.target_transform == "none" and _suits_logarithms(study):
            recipe["data.target_transform"] = ("log", "the first guess is clearly better on logarithms, as with spikes")
    small = history.observed.sum() * study.horizon < 6000
    return MEMBERS | recipe | ({"training.batch_size": (64, "")} if small else {})


def worth_giving(study: Study) -> list[str]:
    """The past columns whose values at the time of a forecast would explain part of its miss, the most first."""
    history, schema = study.history, study.history.schema
    if not schema.past:
        return []
    as_known = replace(history, schema=replace(schema, known=schema.past, past=()))
    examples = examples_of(as_known, replace(study.plan, leads=(), describing=()), 0, _SCREENED_ROWS)
    if examples is None:
        return []
    misses, shares = examples.y.clip(*np.quantile(examples.y, [0.01, 0.99])), dict[str, float]()
    distinct = min(len(misses), int(history.observed.sum()))
    for column, values in zip(examples.inputs.columns, examples.values.T, strict=True):
        fact = column.name.partition(": ")[2]
        for name in (each.name for each in schema.past if fact == each.name or fact.startswith(f"{each.name}, less")):
            share, freedom = _explained(misses, values, column.kind == "category")
            if share > max(_LEAST_SHARE, (_LEAST_F * freedom + 10) / distinct):
                shares[name] = max(share, shares.get(name, 0.0))
    # Holidays are too rare to stand out in a sample, so a name that speaks of planning is enough.
    planned = [column.name for column in schema.past if column.name not in shares and names.says(column.name, _PLANNED)]
    return sorted(shares, key=shares.__getitem__, reverse=True) + planned


def _suits_logarithms(study: Study) -> bool:
    """Judged before the backtests, so that the choice does not flatter them."""
    early, errors = study.before_backtests, []
    if not (cases := sampled_cases(early, study.plan, np.random.default_rng(0), _SCREENED_ROWS)):
        return False
    truth = cases.looked_up(early.values, cases.targets)
    for plan in (study.plan, study.varied({"data.target_transform": "log"}).plan):
        errors.append(np.nansum(np.abs(Outlook.over(early, plan, cases, None).predictions(plan, 0) - truth)))
    return bool(errors[1] < _CLEARLY_BETTER * errors[0])


def _explained(misses: np.ndarray, values: np.ndarray, are_levels: bool) -> tuple[float, int]:
    """The share of the variance that lies between the values' bins, and the number of bins less one."""
    values = np.nan_to_num(values)
    if not are_levels and len(np.unique(values)) > _BINS:
        values = np.digitize(values, np.quantile(values, np.arange(1, _BINS) / _BINS))
    bins = np.unique(values, return_inverse=True)[1]
    means = np.bincount(bins, misses) / np.bincount(bins)
    return float(means[bins].var() / (misses.var() or 1)), len(means) - 1
