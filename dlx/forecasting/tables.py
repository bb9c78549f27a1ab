"""Series within an ordinary run's table: noticing them, and scoring the simple rules on its dev rows."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.columns import Column
from ..errors import InputError
from ..experiment.experiment import Experiment
from ..scoring.scores import Predicted, Score, Scores, Truth
from .history.grid import Grid
from .history.records import combinations
from .model.plan import Cases
from .model.rules import LAST_VALUE, a_season_ago
from .scores import THE_LAST_VALUE
from .survey import Layout, in_order, layout_of

_LEAST_MOMENTS, _LEAST_DENSITY, _LEAST_FORESEEN = 12, 0.3, 0.8


@dataclass(frozen=True, eq=False)
class Panel:
    """A table with one row for each series and time."""

    grid: Grid
    series: np.ndarray  # of each row
    moments: np.ndarray

    @classmethod
    def within(cls, experiment: Experiment) -> Panel | None:
        dataset, settings = experiment.dataset, experiment.config.split
        if not dataset.task.has_ranges or dataset.inputs.image or dataset.own_rows < len(dataset.y):
            return None
        rows, columns = np.arange(dataset.own_rows), list(dataset.inputs.columns)
        beside = {settings.group: dataset.groups} if settings.group and dataset.groups is not None else {}
        columns += [Column(name, "category") for name in beside]
        if len(experiment.schema.times) == 1 and dataset.times is not None:  # exact, and there even if it is dropped
            beside[(when := experiment.schema.times[0]).name] = dataset.times
            columns = [when, *(column for column in columns if column.name != when.name)]
        places = {column.name: place for place, column in enumerate(dataset.inputs.columns)}

        def values(column: Column) -> np.ndarray:
            if column.name in beside:
                return beside[column.name].astype(np.float64)
            return in_order(column, dataset.column(rows, places[column.name]))

        time = [column.name for column in experiment.schema.times]
        try:
            # Looking for keys is the dear part, so it waits until the time is seen to tick evenly.
            timed = layout_of(columns, values, time, keys=[])
            if not timed or not (time or timed.grid.has_calendar) or not _could_be_series(timed):
                return None
            layout = layout_of(columns, values, time)
        except InputError:
            return None
        if not layout or layout.keys.repeats or not layout.is_even or np.isnan(layout.times).any():
            return None
        keys = [np.unique(values(each), return_inverse=True)[1] for each in columns if each.name in layout.keys.names]
        moments = layout.grid.places(layout.times)
        panel = cls(layout.grid, combinations(keys, len(rows)), moments - moments.min())
        count, length = panel.shape
        return panel if length >= _LEAST_MOMENTS and len(rows) >= _LEAST_DENSITY * count * length else None

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.series.max()) + 1, int(self.moments.max()) + 1

    @property
    def advice(self) -> str:
        count, _ = self.shape
        return (
            f"The table has one row for each {'series and ' * (count > 1)}{self.grid.step_noun}, and this model does "
            "not look at earlier values. To forecast from them, run dlx init again with --horizon N, the number of "
            f"{self.grid.step_noun}s ahead."
        )


def with_simple_rules(scores: Scores, experiment: Experiment) -> tuple[Scores, list[str]]:
    """With the last value and a season ago among its baselines, if the table holds series, and what to say of them.

    Like the model, the rules know only the training rows. Under folds those are all, and they know the earlier ones.
    """
    if not (panel := Panel.within(experiment)):
        return scores, []
    dataset, split, metric = experiment.dataset, experiment.split, experiment.metric
    values, rows = np.full(panel.shape, np.nan), split.dev
    values[panel.series[split.train], panel.moments[split.train]] = dataset.y[split.train]
    cases = Cases.of_every_step(panel.series[rows], np.maximum(panel.moments[rows] - 1, 0), 1)
    truth, constant, by_season = Truth.of(dataset, rows, split.units), np.median(dataset.y[split.train]), {}
    for season in (LAST_VALUE, *(season for season in panel.grid.periods.values() if season < panel.shape[1])):
        predictions = np.where(panel.moments[rows] > 0, a_season_ago(values, cases, season)[:, 0], np.nan)
        if np.isnan(predictions).mean() > 1 - _LEAST_FORESEEN:  # dev is of other series
            return scores, []
        predictions = np.nan_to_num(predictions, nan=constant)
        by_season[season] = Score.of(metric, truth, Predicted(predictions, predictions))
    last_value = by_season.pop(LAST_VALUE)
    rules, seasonal = {THE_LAST_VALUE: last_value}, None
    if by_season:
        season = min(by_season, key=lambda each: by_season[each].score)
        rules[panel.grid.a_season_ago(season)] = seasonal = by_season[season]
    baselines = replace(scores.baselines, last_value=last_value, seasonal=seasonal)
    name, best = min(rules.items(), key=lambda rule: rule[1].score)
    figures = f"{metric.label} {metric.show(best.score)} against {metric.show(scores.dev.honest.score)}"
    notes = [f'The simple rule "{name}" beats this model on dev: {figures}. {panel.advice}']
    return replace(scores, baselines=baselines), notes if best.score < scores.dev.honest.score else []


def _could_be_series(layout: Layout) -> bool:
    if not layout.is_even or np.isnan(layout.times).any():
        return False
    places, counts = np.unique(layout.grid.places(layout.times), return_counts=True)
    length = int(np.ptp(places)) + 1
    return length >= _LEAST_MOMENTS and bool(counts.sum() >= _LEAST_DENSITY * counts.max() * length)
