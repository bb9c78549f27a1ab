"""How a table's target drifts in time, as a linear model finds when it predicts forward from several origins."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..config.sections import Data
from ..data.dataset import Dataset, sample
from ..data.encoding.fitting import encoded_rows, fit_encoder
from ..data.encoding.statistics import TrainingRows
from ..tasks.task import Task

_HALF_LIVES = (None, 1 / 4, 1 / 10, 1 / 25)  # as shares of the rows
_ORIGINS, _HORIZON = (0.45, 0.55, 0.65, 0.75, 0.85), 0.25  # likewise
_WORTHWHILE = 0.95  # of the squared misses under the next longer half-life
_LEAST_WEIGHT = 0.01  # so that what only old rows show is still learnt
_LEAST_ROWS, _MOST_ROWS, _MOST_INPUTS, _MOST_OUTPUTS = 60, 8000, 300, 8
_STRETCHES = 4


@dataclass(frozen=True)
class Recency:
    half_life: float | None = None  # the share of the rows after which a row counts half. None if all count alike
    wander: float = 0.0  # how far a stretch of later rows is typically off as a whole, in the labels' encoded units

    @classmethod
    def of(cls, dataset: Dataset, rows: np.ndarray, task: Task, settings: Data) -> Self:
        """`task` is fitted."""
        rows = sample(rows, _MOST_ROWS)
        if len(rows) < _LEAST_ROWS:
            return cls()
        x, y = _inputs(dataset, rows, task, settings), task.as_columns(dataset.y[rows], _MOST_OUTPUTS)
        weights, places = dataset.weights_of(rows), places_in_time(dataset, rows)
        weights = np.ones(len(rows)) if weights is None else weights
        origins = [origin for origin in _ORIGINS if (places <= origin).any() and _ahead(places, origin).any()]
        chosen, least = cls(), np.inf
        for half_life in _HALF_LIVES if origins else ():
            misses = [_misses(x, y, weights, places, origin, half_life) for origin in origins]
            ahead = [_ahead(places, origin) for origin in origins]
            loss = sum(np.square(each).sum(axis=1) @ weights[at] for each, at in zip(misses, ahead, strict=True))
            if loss < _WORTHWHILE * least:
                wanders = [wander_of(each[:, 0], places[at])[1] for each, at in zip(misses, ahead, strict=True)]
                chosen, least = cls(half_life, float(np.sqrt(np.mean(np.square(wanders)))) / task.unit), loss
        return chosen

    def weighed(self, dataset: Dataset, rows: np.ndarray) -> Dataset:
        """With these rows counting less as they grow older."""
        if self.half_life is None:
            return dataset
        weights = np.ones(len(dataset.y)) if dataset.weights is None else dataset.weights.copy()
        weights[rows] *= _fading(places_in_time(dataset, rows), self.half_life)
        return replace(dataset, weights=weights)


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


def _inputs(dataset: Dataset, rows: np.ndarray, task: Task, settings: Data) -> np.ndarray:
    plain = settings.model_copy(update={"normalize": "robust", "bins": 4, "max_levels": 50, "target_statistics": False})
    training = TrainingRows(dataset, rows, task=task)
    x = encoded_rows(training, fit_encoder(training, plain))
    return x[:, sample(np.arange(x.shape[1]), _MOST_INPUTS)]


def _ahead(places: np.ndarray, origin: float) -> np.ndarray:
    return (places > origin) & (places <= origin + _HORIZON)


def _fading(places: np.ndarray, half_life: float | None) -> np.ndarray:
    if half_life is None:
        return np.ones(len(places))
    return np.maximum(0.5 ** ((places.max() - places) / half_life), _LEAST_WEIGHT)


def _misses(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, places: np.ndarray, origin: float, half_life: float | None
) -> np.ndarray:
    """Of ridge regression on the rows ahead of an origin, when it is fitted to those before."""
    known, ahead = places <= origin, _ahead(places, origin)
    weights = weights[known] * _fading(places[known], half_life)
    weights /= weights.sum()
    x_mean, y_mean = weights @ x[known], weights @ y[known]
    roots = np.sqrt(weights)[:, None]
    scaled = ((x[known] - x_mean) * roots).astype(np.float32)
    penalty = 10 * weights @ weights  # as ten rows would pull, of as many as the weights amount to
    W = np.linalg.solve(scaled.T @ scaled + penalty * np.eye(x.shape[1]), scaled.T @ ((y[known] - y_mean) * roots))
    return y[ahead] - y_mean - (x[ahead] - x_mean) @ W
