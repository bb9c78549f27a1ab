"""Forecasts beside what then happened, and their scores. The intervals allow for neighbouring errors being alike."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..scoring.intervals import Z90, Interval, skewed_interval, variance_of
from ..scoring.metric import MeanMetric, Metric
from .model.plan import Cases

_STRETCHES = (3, 10)  # at least, and at most


@dataclass(frozen=True)
class Gain:
    """Positive is better."""

    before: float
    after: float
    error: float  # its standard error
    stretches: int

    @property
    def size(self) -> float:
        return self.before - self.after

    def interval(self, among: int = 1) -> Interval:
        """90%, or one that holds at once for so many gains."""
        reach = _students_t(self.stretches, 0.1 / among) * self.error
        return self.size - reach, self.size + reach


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What happened in some cases. Predictions are arrays (rows, steps), as the truth is."""

    cases: Cases
    truth: np.ndarray  # NaN where there is none
    metric: Metric

    @cached_property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.truth)

    @cached_property
    def stretches(self) -> np.ndarray:
        """Of each known case: a span of time, about a horizon long.

        Errors within one are alike, in all series at once, so it is these that are counted as independent.
        """
        moments = np.unique(self.cases.targets[self.known], return_inverse=True)[1]
        span = int(moments.max()) + 1
        return moments * min(span, int(np.clip(span // self.truth.shape[1], *_STRETCHES))) // span

    def judged_by(self, metric: Metric) -> Outcomes:
        return replace(self, metric=metric)

    def score(self, predictions: np.ndarray) -> float:
        return self.metric.score(self.truth[self.known], predictions[self.known])

    def interval(self, predictions: np.ndarray) -> Interval:
        score, influence = self.metric.estimate(self.truth[self.known], predictions[self.known])
        few = _students_t(self._count, 0.1) / Z90
        return skewed_interval(score, variance_of(influence, self.stretches) * few**2)

    def gain(self, before: np.ndarray, after: np.ndarray) -> Gain:
        old, new = (self.metric.estimate(self.truth[self.known], each[self.known]) for each in (before, after))
        error = float(np.sqrt(variance_of(old.influence - new.influence, self.stretches)))
        return Gain(old.score, new.score, error, self._count)

    def by(self, groups: np.ndarray, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The groups that have a known case, how many, and their scores. `groups` broadcasts to the cases."""
        assert isinstance(self.metric, MeanMetric)
        found, places = np.unique(np.broadcast_to(groups, self.truth.shape)[self.known], return_inverse=True)
        errors, counts = self.metric.row_errors(self.truth[self.known], predictions[self.known]), np.bincount(places)
        return found, counts, self.metric.from_mean(np.bincount(places, errors) / counts)

    @property
    def _count(self) -> int:
        return int(self.stretches.max()) + 1


def _students_t(samples: int, risk: float) -> float:
    from scipy.special import stdtrit  # slow to import

    return float(stdtrit(max(1, samples - 1), 1 - risk / 2))
