"""How a table's target drifts in time, as a linear model finds when it predicts forward from several origins."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ..config.config import Config
from ..config.sections import Data
from ..data.dataset import Dataset, sample
from ..data.deriving.derivation import table_for
from ..data.deriving.settings import with_settings
from ..data.deriving.steps import steps_of
from ..data.encoding.fitting import encoded_rows, fit_encoder, unseasonal_inputs
from ..data.encoding.statistics import TrainingRows
from ..data.parsing.cells import match_name
from ..model.model import Model
from ..tasks.task import Task

_HALF_LIVES = (1 / 4, 1 / 10, 1 / 25)  # as shares of the rows
_ORIGINS, _HORIZON = (0.45, 0.55, 0.65, 0.75, 0.85), 0.25  # likewise
_WORTHWHILE = 0.95  # of the squared misses under a plainer way
_WANDERS = 0.2  # of the squared misses
_LEAST_WEIGHT = 0.01  # so that what only old rows show is still learnt
_LEAST_ROWS, _MOST_ROWS, _MOST_INPUTS, _MOST_OUTPUTS = 60, 8000, 300, 8
_STRETCHES, _PRIOR_ROWS = 4, 10.0


@dataclass(frozen=True)
class Recency:
    half_life: float | None = None  # the share of the rows after which a row counts half. None if all count alike
    wander: float = 0.0  # how far a stretch of later rows is typically off as a whole, in the labels' encoded units
    held: int | None = None  # the time's column, if the level wanders and its trends have not gone on

    @classmethod
    def of(cls, dataset: Dataset, rows: np.ndarray, task: Task, config: Config) -> Self:
        """`task` is fitted."""
        time = _clock_column(dataset, config)
        trials = _ForwardTrials(dataset, sample(rows, _MOST_ROWS), task, config.data, time)
        if not trials.origins:
            return cls()
        chosen, best = None, trials.outcome(None)
        for half_life in _HALF_LIVES:
            if (outcome := trials.outcome(half_life)).loss < _WORTHWHILE * best.loss:
                chosen, best = half_life, outcome
        # Where the level wanders, a network would carry its last turn on for ever.
        holds = (
            best.wander**2 > _WANDERS * best.loss and trials.outcome(chosen, holds=True).loss < best.loss / _WORTHWHILE
        )
        return cls(chosen, best.wander / task.unit, time if holds else None)

    def applied_to(self, model: Model) -> Model:
        if (column := self.held) is None:
            return model
        encoders = {alike[0].encoder: alike[0].encoder.holding(column) for alike in model.groups}
        return replace(model, members=tuple(replace(each, encoder=encoders[each.encoder]) for each in model.members))

    def weighed(self, dataset: Dataset, rows: np.ndarray) -> Dataset:
        """With these rows counting less as they grow older."""
        if self.half_life is None:
            return dataset
        weights = np.ones(len(dataset.y)) if dataset.weights is None else dataset.weights.copy()
        weights[rows] *= _fading(places_in_time(dataset, rows), self.half_life)
        return replace(dataset, weights=weights)


def _clock_column(dataset: Dataset, config: Config) -> int | None:
    """The place of the time, or of its largest part, in the encoders' table. A formula may stand in for that."""
    inputs = with_settings(dataset.inputs, config.data)
    table = table_for(inputs).columns
    names = [column.name for column in table]
    if not (name := match_name(config.split.time_columns[0], names)):
        return None
    if table[names.index(name)].kind == "unused":
        name = next(step.name for step in steps_of(inputs) if name in step.sources)
    return names.index(name)


def places_in_time(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """For each row, the share of them that are no later. Those with no time are oldest, and a dev file's newest."""
    assert dataset.times is not None
    times = np.append(np.nan_to_num(dataset.times, nan=-np.inf), np.inf)[np.minimum(rows, len(dataset.times))]
    return np.searchsorted(np.sort(times), times, side="right") / len(times)


def wander_of(misses: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, float]:
    """The mean miss of each row's stretch of time, and the typical size of those means, less what noise would give."""
    edges = np.quantile(places, np.arange(1, _STRETCHES) / _STRETCHES)
    stretch = np.unique(np.searchsorted(edges, places), return_inverse=True)[1]
    means = (np.bincount(stretch, misses) / np.bincount(stretch))[stretch]
    by_noise = np.var(misses - means) * (stretch.max() + 1) / len(misses)
    return means, float(np.sqrt(max(0.0, np.mean(means**2) - by_noise)))


def _fading(places: np.ndarray, half_life: float | None) -> np.ndarray:
    if half_life is None:
        return np.ones(len(places))
    return np.maximum(0.5 ** ((places.max() - places) / half_life), _LEAST_WEIGHT)


class _Outcome(NamedTuple):
    loss: float  # the mean squared miss
    wander: float


class _ForwardTrials:
    """Ridge regression, fitted to the rows up to each origin and scored on those just after it."""

    def __init__(self, dataset: Dataset, rows: np.ndarray, task: Task, settings: Data, time: int | None) -> None:
        plain = {"normalize": "robust", "bins": 4, "max_levels": 50, "target_statistics": False}
        training = TrainingRows(dataset, rows, task=task)
        encoder = fit_encoder(training, settings.model_copy(update=plain))
        is_time = unseasonal_inputs(encoder, [] if time is None else [time])
        inputs = np.union1d(sample(np.arange(encoder.width), _MOST_INPUTS), np.flatnonzero(is_time))
        self.x, self.is_time = encoded_rows(training, encoder)[:, inputs], is_time[inputs]
        self.y, self.weights = task.as_columns(dataset.y[rows], _MOST_OUTPUTS), training.weights
        self.places = places_in_time(dataset, rows)
        usable = (origin for origin in _ORIGINS if (self.places <= origin).any() and self._ahead(origin).any())
        self.origins = list(usable) if len(rows) >= _LEAST_ROWS else []

    def outcome(self, half_life: float | None, holds: bool = False) -> _Outcome:
        """If it `holds`, later rows are given the origin's time."""
        losses, wanders = [], []
        for origin in self.origins:
            misses, ahead = self._misses(origin, half_life, holds), self._ahead(origin)
            losses.append(np.average(np.square(misses).sum(axis=1), weights=self.weights[ahead] + 1e-12))
            wanders.append(wander_of(misses[:, 0], self.places[ahead])[1])
        return _Outcome(float(np.mean(losses)), float(np.sqrt(np.mean(np.square(wanders)))))

    def _ahead(self, origin: float) -> np.ndarray:
        return (self.places > origin) & (self.places <= origin + _HORIZON)

    def _misses(self, origin: float, half_life: float | None, holds: bool) -> np.ndarray:
        known, ahead = self.places <= origin, self._ahead(origin)
        x, y, later = self.x[known], self.y[known], self.x[ahead]
        if holds:
            later[:, self.is_time] = x[self.places[known].argmax(), self.is_time]
        weights = self.weights[known] * _fading(self.places[known], half_life)
        weights /= weights.sum()
        x_mean, y_mean, roots = weights @ x, weights @ y, np.sqrt(weights)[:, None]
        scaled = ((x - x_mean) * roots).astype(np.float32)
        penalty = _PRIOR_ROWS * weights @ weights  # the sum of their squares is one over the rows that they amount to
        W = np.linalg.solve(scaled.T @ scaled + penalty * np.eye(x.shape[1]), scaled.T @ ((y - y_mean) * roots))
        return self.y[ahead] - y_mean - (later - x_mean) @ W
