"""Rows in the order of one class's probability: what every threshold would find."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np


class Ranked(NamedTuple):
    """Each array but `place` has an entry for each distinct score, highest first."""

    scores: np.ndarray
    hits: np.ndarray  # the weight of the class's own rows that score this or more
    alarms: np.ndarray  # and that of the other rows
    place: np.ndarray  # each row's entry

    @classmethod
    def of(cls, in_class: np.ndarray, scores: np.ndarray, weights: np.ndarray | None) -> Self:
        """`in_class` marks the rows of the class."""
        distinct, place = np.unique(-scores, return_inverse=True)
        each = np.bincount(2 * place + in_class, weights, 2 * len(distinct)).reshape(-1, 2)
        alarms, hits = np.cumsum(each, axis=0, dtype=np.float64).T
        return cls(-distinct, hits, alarms, place)

    @property
    def precision(self) -> np.ndarray:
        return _share(self.hits, self.hits + self.alarms)

    @property
    def recall(self) -> np.ndarray:
        return _share(self.hits, self.hits[-1])

    @property
    def false_alarm_rate(self) -> np.ndarray:
        return _share(self.alarms, self.alarms[-1])

    @property
    def f1(self) -> np.ndarray:
        return _share(2 * self.hits, self.hits + self.alarms + self.hits[-1])

    def threshold_after(self, entry: int) -> float:
        """Halfway to the next score, so that rounding moves no row across it."""
        return float(self.scores[entry] + (self.scores[entry + 1] if entry + 1 < len(self.scores) else 0)) / 2


def on_one_scale(versions: Sequence[np.ndarray], fold: np.ndarray, weights: np.ndarray | None) -> list[np.ndarray]:
    """Each version's logits (rows, outputs), with every fold given their usual mean and spread."""
    weights = np.ones(len(fold)) if weights is None else weights + 1e-9 * weights.mean()
    shares = (fold == np.arange(fold.max() + 1)[:, None]) * weights
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), np.finfo(np.float64).tiny)
    means = [shares @ logits for logits in versions]
    centred = [logits - mean[fold] for logits, mean in zip(versions, means, strict=True)]
    spreads = np.sqrt([shares @ np.square(logits).mean(axis=1) for logits in centred])
    factors = np.divide(spreads.mean(), spreads, out=np.zeros(spreads.shape), where=spreads > 1e-6 * spreads.mean())
    usual = np.mean(means, axis=(0, 1))
    return [usual + logits * factor[fold, None] for logits, factor in zip(centred, factors, strict=True)]


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.maximum(whole, np.finfo(np.float64).tiny)
