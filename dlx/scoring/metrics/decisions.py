"""Metrics of predicted classes, each with the decision rule that suits it."""

import math
from abc import abstractmethod
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...tasks.decision_rule import NEVER, DecisionRule
from ...tasks.task import Task, Weights
from ..intervals import Interval
from ..metric import Estimate, MeanMetric, Metric, ratio
from ..ranked import Ranked


class ErrorRate(MeanMetric):
    name, label, task = "error", "error", "classification"
    is_rate = True

    @property
    def reads_probabilities(self) -> bool:
        return self.threshold is not None

    def row_errors(self, truth: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return (predictions != truth).astype(np.float64)


class ThresholdMetric(Metric):
    """One whose best rule, given a positive class, is a threshold on its probability."""

    task, watches_one_class = "classification", True

    @abstractmethod
    def best_along(self, ranked: Ranked) -> float:
        """The best score that any threshold gives."""

    def watched(self, task: Task, logits: np.ndarray, truth: np.ndarray, weights: Weights) -> float:
        """At its best threshold, which needs no calibration."""
        if self.positive is None or self.threshold is not None or not self.reads_probabilities or logits.shape[1] > 1:
            return super().watched(task, logits, truth, weights)
        scores = logits[:, 0] if self.positive else -logits[:, 0]
        return self.best_along(Ranked.of(truth == self.positive, scores, weights))

    def ranked(self, probabilities: np.ndarray, truth: np.ndarray, weights: Weights) -> Ranked:
        return Ranked.of(truth == self.positive, probabilities[:, self.positive], weights)


@dataclass(frozen=True)
class BalancedError(ThresholdMetric):
    """The mean of the classes' own error rates."""

    name, label = "balanced_error", "balanced error"
    is_rate = True

    fits_rule: bool = True  # not when it was chosen for balanced class weights, which tilt the logits instead

    @property
    def reads_probabilities(self) -> bool:
        return self.fits_rule or self.threshold is not None

    def estimate(self, truth: np.ndarray, predictions: np.ndarray, weights: Weights = None) -> Estimate:
        return _mean_over_classes(truth, predictions != truth, weights)

    def interval(
        self, truth: np.ndarray, predictions: np.ndarray, units: np.ndarray | None = None, weights: Weights = None
    ) -> Interval:
        """The rarest class may show no mistake by luck, so it gets an interval of its own (Zou and Donner, 2008)."""
        counts = np.bincount(truth if weights is None else truth[weights > 0])
        if (classes := np.count_nonzero(counts)) < 2:
            return ErrorRate().interval(truth, predictions, units, weights)
        rarest = truth == np.where(counts, counts, len(truth)).argmin()
        below = above = 0.0
        for rows, share in ((rarest, 1 / classes), (~rarest, 1 - 1 / classes)):
            own_units, own_weights = (None if values is None else values[rows] for values in (units, weights))
            rate = self.score(truth[rows], predictions[rows], own_weights)
            low, high = Metric.interval(BalancedError(), truth[rows], predictions[rows], own_units, own_weights)
            below, above = math.hypot(below, share * (rate - low)), math.hypot(above, share * (high - rate))
        score = self.score(truth, predictions, weights)
        return self.clipped(score - below, score + above)

    def best_along(self, ranked: Ranked) -> float:
        return float(np.min(1 - ranked.recall + ranked.false_alarm_rate)) / 2

    def best_rule(self, probabilities: np.ndarray, truth: np.ndarray, weights: Weights) -> DecisionRule:
        """The class whose probability most exceeds its share of the rows."""
        classes = probabilities.shape[1]
        totals = np.bincount(truth, weights, classes)[:classes] + (0.5 if weights is None else weights.mean() / 2)
        if classes == 2:
            return DecisionRule(self.positive, float(totals[self.positive] / totals.sum()))
        return DecisionRule(emphasis=tuple((totals.sum() / totals).tolist()))


class Precision(Metric):
    name, label, task = "precision", "precision", "classification"
    higher_is_better = is_rate = True

    def estimate(self, truth: np.ndarray, predictions: np.ndarray, weights: Weights = None) -> Estimate:
        flagged = predictions == self.positive
        return ratio(flagged & (truth == self.positive), flagged, weights)

    def counted(self, truth: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return predictions == self.positive


class Recall(Metric):
    name, label, task = "recall", "recall", "classification"
    higher_is_better = is_rate = watches_one_class = True

    def estimate(self, truth: np.ndarray, predictions: np.ndarray, weights: Weights = None) -> Estimate:
        in_class = truth == self.positive
        return ratio(in_class & (predictions == self.positive), in_class, weights)


@dataclass(frozen=True)
class RecallAtPrecision(Recall, ThresholdMetric):
    """The recall at the lowest threshold whose precision was high enough where it was fitted."""

    name, label = "recall_at_precision", "recall at the required precision"

    min_precision: float = 0.0

    def best_along(self, ranked: Ranked) -> float:
        return float(ranked.recall.max(where=ranked.precision >= self.min_precision, initial=0))

    def best_rule(self, probabilities: np.ndarray, truth: np.ndarray, weights: Weights) -> DecisionRule:
        ranked = self.ranked(probabilities, truth, weights)
        recall = np.where(ranked.precision >= self.min_precision, ranked.recall, 0)
        return DecisionRule(self.positive, ranked.threshold_after(int(recall.argmax())) if recall.any() else NEVER)


class F1(ThresholdMetric):
    """The harmonic mean of precision and recall. With no positive class, the mean over all classes."""

    name, label = "f1", "F1"
    higher_is_better = True

    def estimate(self, truth: np.ndarray, predictions: np.ndarray, weights: Weights = None) -> Estimate:
        if self.positive is not None:
            in_class, flagged = truth == self.positive, predictions == self.positive
            return ratio(2.0 * (in_class & flagged), in_class + 1.0 * flagged, weights)
        # Each row counts twice: for its own class, and for the one that it was given.
        right, rows = np.tile(1.0 * (truth == predictions), 2), len(truth)
        doubled = None if weights is None else np.tile(weights, 2)
        score, influence = _mean_over_classes(np.concatenate([truth, predictions]), right, doubled)
        return Estimate(score, influence[:rows] + influence[rows:])

    def best_along(self, ranked: Ranked) -> float:
        return float(ranked.f1.max())

    def best_rule(self, probabilities: np.ndarray, truth: np.ndarray, weights: Weights) -> DecisionRule:
        """For calibrated probabilities the best threshold is half the best F1 (Lipton, Elkan and Narayanaswamy, 2014).

        That is far steadier than the threshold at which these rows happen to peak.
        """
        if self.positive is None:
            return DecisionRule()
        return DecisionRule(self.positive, self.best_along(self.ranked(probabilities, truth, weights)) / 2 or 0.5)


@dataclass(frozen=True)
class Cost(MeanMetric, ThresholdMetric):
    """The mean cost of a row's prediction."""

    name, label = "cost", "cost"

    costs: tuple[tuple[float, ...], ...] = field(default=(), repr=False)  # [actual][predicted]

    def row_errors(self, truth: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return self._table[np.minimum(truth, len(self.costs)), np.minimum(predictions, len(self.costs))]

    def best_along(self, ranked: Ranked) -> float:
        assert self.positive is not None
        order = [self.positive, 1 - self.positive]
        (hit, miss), (alarm, calm) = self._table[np.ix_(order, order)]
        never = miss * ranked.hits[-1] + calm * ranked.alarms[-1]
        least = np.min(never + (hit - miss) * ranked.hits + (alarm - calm) * ranked.alarms, initial=never)
        return float(least / (ranked.hits[-1] + ranked.alarms[-1] or 1))

    def best_rule(self, probabilities: np.ndarray, truth: np.ndarray, weights: Weights) -> DecisionRule:
        """The class of least expected cost. With two classes, that is a threshold."""
        if len(self.costs) == 2 and self.positive is not None:
            of_positive, other = self.costs[self.positive], self.costs[1 - self.positive]
            miss, alarm = (
                of_positive[1 - self.positive] - of_positive[self.positive],
                other[self.positive] - other[1 - self.positive],
            )
            if miss > 0 and alarm > 0:
                return DecisionRule(self.positive, alarm / (alarm + miss))
        return DecisionRule(costs=self.costs)

    @cached_property
    def _table(self) -> np.ndarray:
        """With a last row and column for any other class, which costs as an ordinary mistake does."""
        return np.pad(np.array(self.costs), (0, 1), constant_values=1)


def _mean_over_classes(labels: np.ndarray, values: np.ndarray, weights: Weights) -> Estimate:
    """The mean of each class's own mean, over the classes that have rows."""
    weights = np.ones(len(labels)) if weights is None else weights
    totals = np.bincount(labels, weights)
    classes, totals = np.count_nonzero(totals) or 1, np.where(totals, totals, np.inf)
    means = np.bincount(labels, weights * values) / totals
    return Estimate(float(means.sum() / classes), weights * (values - means[labels]) / (classes * totals[labels]))
