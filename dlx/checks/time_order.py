"""Finding the time along which the target drifts, so that a random split would predict from the future.

Holding out the latest rows sizes the leak. But salaries drift with the day of hiring too, and new rows will not all be
of later days. So the structure decides whether a time is that of the row itself.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..data.dataset import Dataset, sample
from ..data.loading.periods import in_time_order, period_numbers
from ..experiment.experiment import Experiment
from . import names
from .quick_model import ROWS, Comparison, QuickModel, whole_levels

_LEAST_MOMENTS, _MOST_MEASURED, _LOOKED_AT = 5, 3, 500
_YEARS, _YEAR = (1700, 2100), 365.25 * 86400
_UNIX = (3e8, 4e9)  # seconds: from 1979 to 2096
_HELD_BACK = (3, 6)  # the latest third of the rows, and then the latest sixth
_RUN = 5  # rows that follow each other, which a sample keeps together since they may be near-copies
_LEAST_RATIO = 1.06


@dataclass(frozen=True, eq=False)
class Timeline:
    """A way to put the rows in order."""

    columns: list[str]  # one, or its parts
    times: np.ndarray  # of each row. NaN where it has none
    years: float | None  # that it spans, if it is by the calendar rather than from each subject's own start
    is_sure: bool = False  # that it is when each row was recorded
    comparison: Comparison | None = None

    @property
    def moments(self) -> int:
        return len(np.unique(self.times[~np.isnan(self.times)]))


def timelines(dataset: Dataset, rows: np.ndarray) -> list[Timeline]:
    """The likeliest first."""
    in_parts = list(_in_parts(dataset, rows))
    parts = {name for timeline in in_parts for name in timeline.columns}
    found = [*in_parts, *(timeline for timeline in _alone(dataset, rows) if timeline.columns[0] not in parts)]
    found = [each for each in found if np.isnan(each.times).mean() < 0.5 and each.moments >= _LEAST_MOMENTS]
    found = [replace(each, is_sure=_is_of_the_record(each)) for each in found]
    found = [each for each in found if each.is_sure or each.years is not None]
    return sorted(found, key=lambda each: (not each.is_sure, each.years is None, -each.moments))


def drifting_time(experiment: Experiment, rows: np.ndarray, candidates: list[Timeline]) -> Timeline | None:
    for timeline in candidates[:_MOST_MEASURED]:
        comparison = _measured(experiment, rows, timeline, candidates)
        if comparison and comparison.is_clear(_LEAST_RATIO):
            return replace(timeline, comparison=comparison)
    return None


def _alone(dataset: Dataset, rows: np.ndarray) -> Iterator[Timeline]:
    some = sample(rows, _LOOKED_AT)
    for index in dataset.inputs.positions("date", "number"):
        column = dataset.inputs.columns[index]
        named = names.says(column.name, names.TIME)
        seconds = 1.0 if column.kind == "date" else _seconds_in_one(_numbers(dataset, some, index), named)
        if seconds or (named and not column.notation):
            times = _numbers(dataset, rows, index)
            span = np.fmax.reduce(times) - np.fmin.reduce(times)
            yield Timeline([column.name], times, float(span * seconds / _YEAR) if seconds else None)


def _seconds_in_one(numbers: np.ndarray, named: bool) -> float | None:
    """What a step of 1 is, if these numbers are years, months such as 202403, or Unix times."""
    if not len(known := np.unique(numbers[~np.isnan(numbers)])):
        return None
    low, high = known[0], known[-1]
    if named and _YEARS[0] <= low and high <= _YEARS[1]:
        return _YEAR
    if _YEARS[0] <= low / 100 and high / 100 <= _YEARS[1] and np.isin(known % 100, np.arange(1, 13)).all():
        return _YEAR / 100
    for unit in (1, 1e-3, 1e-6, 1e-9):
        # Amounts vary by a large factor, and running numbers by too little.
        if _UNIX[0] < low * unit and high * unit < _UNIX[1] and (named or high < 2 * low):
            return unit if named or (high - low) * unit > 30 * len(known) else None
    return None


def _in_parts(dataset: Dataset, rows: np.ndarray) -> Iterator[Timeline]:
    """Columns such as `sale_year` and `sale_month`, whose names differ only in their unit."""
    families: dict[tuple[str, ...], dict[int, int]] = {}
    for index in dataset.inputs.positions("number", "category"):
        words = names.words_of(dataset.inputs.columns[index].name)
        for size, unit in enumerate(names.TIME_UNITS):
            if not unit.isdisjoint(words):
                rest = tuple(word for word in words if word not in names.TIME | {"of", "number", "num"})
                families.setdefault(rest, {}).setdefault(size, index)
    for family in families.values():
        parts = {index: _numbers(dataset, rows, index) for _, index in sorted(family.items())}
        parts = {index: numbers for index, numbers in parts.items() if np.isnan(numbers).mean() < 0.5}
        if len(parts) > 1 and family.get(0) in parts:
            years = float(np.nanmax(parts[family[0]]) - np.nanmin(parts[family[0]]))
            yield Timeline([dataset.inputs.columns[i].name for i in parts], in_time_order([*parts.values()]), years)


def _numbers(dataset: Dataset, rows: np.ndarray, index: int) -> np.ndarray:
    column, cells = dataset.inputs.columns[index], dataset.read(rows, np.array([index]))[:, 0]
    if column.kind != "category":
        return cells
    return np.append(period_numbers(column.levels), np.nan)[cells.astype(np.intp)]


def _is_of_the_record(timeline: Timeline) -> bool:
    times = timeline.times[~np.isnan(timeline.times)]
    moments, counts = np.unique(times, return_counts=True)
    gaps, steps = np.diff(moments), np.sign(np.diff(times))
    usual_gap, usual_count = np.median(gaps), np.median(counts)
    # Three in four allows for weekends.
    ticks_evenly = np.mean(np.abs(gaps - usual_gap) < 0.15 * usual_gap) > 0.75 and np.mean(counts == usual_count) > 0.6
    in_order = abs(steps.sum()) > 0.6 * np.count_nonzero(steps)  # in the whole file, or in each series
    if any(names.says(name, names.ORIGIN) for name in timeline.columns):
        return bool(ticks_evenly and len(moments) >= 30)
    if timeline.years is None:
        return bool(ticks_evenly or in_order)
    is_fine = len(moments) > 4 * timeline.years + 1  # a year alone is as often that of a car or a film
    is_plain = all(names.TIME.issuperset(names.words_of(name)) for name in timeline.columns)
    return bool(ticks_evenly or in_order or (is_fine and (is_plain or timeline.years < 12)))


def _measured(
    experiment: Experiment, rows: np.ndarray, timeline: Timeline, others: list[Timeline]
) -> Comparison | None:
    in_time = {name for each in others if each.is_sure for name in each.columns} | {*timeline.columns}
    timed = ~np.isnan(timeline.times)
    rows, times = rows[timed], timeline.times[timed]
    chosen, runs = _in_runs(_series(experiment.dataset, rows, in_time), times)
    times = times[chosen]
    origins = [np.quantile(times, 1 - 1 / parts, method="lower") for parts in _HELD_BACK]
    if len(places := np.flatnonzero(times > origins[0])) < 10:
        return None
    largest_parts = {each.columns[0] for each in others if each.is_sure or each is timeline}  # months come round again
    model = QuickModel(experiment, rows[chosen], without=largest_parts, times=times)
    at_random, ahead = np.zeros((2, *model.targets.shape))
    for parts, origin in zip(_HELD_BACK, origins, strict=True):  # the second takes over the latest rows
        later = times > origin
        ahead[later], at_random[later] = model.held_out(later), model.out_of_fold(np.arange(len(times)), parts)[later]
    at_random, ahead = model.tempered(at_random[places], places), model.tempered(ahead[places], places)
    return model.comparison(at_random, ahead, runs[places], places)


def _in_runs(series: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places of a sample, and the run that each is in. A table that needs no sample has no runs."""
    places = whole_levels(series, rows_each=40)
    if len(places) <= ROWS:
        return places, np.arange(len(places))
    places, runs = places[np.lexsort((times[places], series[places]))], np.arange(len(places)) // _RUN
    chosen = whole_levels(runs, rows_each=_RUN)
    return places[chosen], runs[chosen]


def _series(dataset: Dataset, rows: np.ndarray, in_time: set[str]) -> np.ndarray:
    """Each row's number among the combinations of categories, by which a sample keeps series whole."""
    series = np.zeros(len(rows), np.intp)
    for index in dataset.inputs.positions("category")[:8]:
        if (column := dataset.inputs.columns[index]).name not in in_time:
            codes = series * (len(column.levels) + 1) + dataset.values[rows, index].astype(np.intp) + 1
            finer = np.unique(codes, return_inverse=True)[1]
            series = finer if finer.max() < len(rows) / 10 else series
    return series
