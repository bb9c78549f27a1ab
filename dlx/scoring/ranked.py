"""Rows in the order of one class's probability: what every threshold would find."""

from typing import NamedTuple, Self

import numpy as np


class Ranked(NamedTuple):
    """Each array but `place` has an entry for each distinct score, highest first."""

    scores: np.ndarray
    hits: np.ndarray  # the weight of the class's own rows that score this or more
    alarms: np.ndarray  # and that of the other rows
    place: np.ndarray  # each row's entry

    @classmethod
    def of(cls, own: np.ndarray, scores: np.ndarray, weights: np.ndarray | None) -> Self:
        """`own` marks the rows of the class."""
        distinct, place = np.unique(-scores, return_inverse=True)
        each = np.bincount(2 * place + own, weights, 2 * len(distinct)).reshape(-1, 2)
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


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.maximum(whole, np.finfo(np.float64).tiny)
