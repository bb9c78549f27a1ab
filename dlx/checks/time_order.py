"""Finding a column of time along which the target drifts, so that a random split would predict from the future."""

import re
from dataclasses import replace

import numpy as np

from ..data.dataset import sample
from ..data.encoding.fitting import encoded_rows, fit_encoder
from ..data.encoding.statistics import TrainingRows
from ..experiment.experiment import Experiment
from ..tasks.task import labelled

_TIME_NAME = re.compile(
    r"(?i)(^|[^a-z])(time|timestamp|date|datetime|day|week|month|year|period|step|epoch|t|ts)($|[^a-z])"
)
_LEAST_MOMENTS = 30
_ROWS, _MOST_INPUTS, _MOST_SERIES_COLUMNS = 10_000, 300, 8
_TREND_DEGREE = 3
_NEGLIGIBLE = 0.01  # of the target's spread
_LEAST_CORRELATION, _LEAST_Z = 0.4, 4
_EVEN_STEPS = 0.75  # as a share, which allows for weekends
_CYCLES = (1, 7, 24)  # rows: one alone, the days of a week and the hours of a day


def drifting_time(experiment: Experiment) -> str | None:
    """The column in which neighbours foretell what a smooth trend and the other inputs cannot."""
    dataset = experiment.dataset
    rows = sample(np.flatnonzero(labelled(dataset.y[: dataset.own_rows])), _ROWS)
    found = {}
    for index, column in enumerate(dataset.inputs.columns):
        if column.kind == "date" or (column.kind == "number" and _TIME_NAME.search(column.name)):
            times = dataset.read(rows, np.array([index]))[:, 0]
            if not np.isnan(times).any() and len(np.unique(times)) >= _LEAST_MOMENTS:
                residuals = _unexplained(experiment, rows, index, times)
                persistence = _persistence(experiment, rows, times, residuals)
                found[column.name] = persistence if persistence > _LEAST_CORRELATION else 0.0
                if _ticks_evenly(dataset.read(np.arange(dataset.own_rows), np.array([index]))[:, 0]):
                    found[column.name] = max(found[column.name], _persistence_of_a_log(residuals[np.argsort(times)]))
    return max(filter(found.__getitem__, found), key=found.__getitem__, default=None)


def _unexplained(experiment: Experiment, rows: np.ndarray, index: int, times: np.ndarray) -> np.ndarray:
    """What a linear model leaves of the target, given the other inputs with their bins, the seasons and a trend."""
    dataset = experiment.dataset
    settings = experiment.config.data.model_copy(update={"normalize": "robust", "bins": 4, "max_levels": 30})
    dataset = replace(dataset, values=dataset.read(rows), y=dataset.y[rows], offsets=None, weights=None)
    training = TrainingRows(dataset, rows := np.arange(len(rows)))
    encoder = fit_encoder(training, settings)
    x = encoded_rows(training, encoder)
    trend = np.polynomial.legendre.legvander(2 * (times - times.min()) / np.ptp(times) - 1, _TREND_DEGREE)
    most = min(_MOST_INPUTS, len(rows) // 5)
    own = encoder.sources == index
    x = np.column_stack([trend, x[:, own], x[:, sample(np.flatnonzero(~own), most)]])
    y = dataset.task.as_number(dataset.y[rows])
    left = y - x @ np.linalg.solve(x.T @ x + 1e-3 * np.eye(x.shape[1]), x.T @ y)
    return left * (left.std() > _NEGLIGIBLE * y.std())


def _persistence(experiment: Experiment, rows: np.ndarray, times: np.ndarray, residuals: np.ndarray) -> float:
    """The correlation with the moment before: in the whole table, or within each series, such as a shop's."""
    names = sorted(experiment.codes, key=lambda name: len(np.unique(experiment.codes[name][rows])))
    strongest = 0.0
    for series in (np.zeros(len(rows)), *(experiment.codes[name][rows] for name in names[:_MOST_SERIES_COLUMNS])):
        order = np.lexsort((np.random.default_rng(0).random(len(rows)), times, series))
        # Less each series' own level, which is no drift.
        members = np.unique(series, return_inverse=True)[1]
        own = (residuals - (np.bincount(members, residuals) / np.bincount(members))[members])[order]
        follows = np.flatnonzero((np.diff(series[order]) == 0) & (np.diff(times[order]) > 0))
        if len(follows) >= _LEAST_MOMENTS - 1 and own[follows].std() > 1e-3 * residuals.std():
            strongest = max(strongest, _clear_correlation(own[follows], own[follows + 1]))
    return strongest


def _ticks_evenly(times: np.ndarray) -> bool:
    """Whether there is one row a day, or a month or an hour. Dates of birth, however many, are never like that."""
    steps = np.diff(np.sort(times))
    return bool(np.mean(np.abs(steps - np.median(steps)) < 0.15 * np.median(steps)) > _EVEN_STEPS)


def _persistence_of_a_log(residuals: np.ndarray) -> float:
    """Such a table is surely a series, so any clear correlation counts. Weekends can hide it from single steps."""
    cycles = (residuals[: len(residuals) // rows * rows].reshape(-1, rows) for rows in _CYCLES)
    means = (own.mean(axis=1) for own in cycles if len(own) > _LEAST_Z**2)
    return max((_clear_correlation(own[:-1], own[1:]) for own in means), default=0.0)


def _clear_correlation(before: np.ndarray, after: np.ndarray) -> float:
    """0 if luck could give it."""
    correlation = float(np.corrcoef(before, after)[0, 1]) if before.std() and after.std() else 0.0
    return correlation * (correlation * len(before) ** 0.5 > _LEAST_Z)
