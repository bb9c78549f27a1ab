"""Measuring a network after an epoch."""

import math

import numpy as np

from ..data.splitting.splits import Split
from ..scoring.metric import Metric
from ..scoring.metrics import error_metric
from ..scoring.scores import is_error
from ..tasks.task import Task, Weights
from .feed import Feed
from .stopping import Figures, Measurement


class Meter:
    """Loss, error and score on train and dev, measured alike: no dropout, no augmentation, no penalty.

    What stays the same from epoch to epoch is worked out here, once.
    """

    def __init__(
        self, feed: Feed, task: Task, metric: Metric, loss_weights: Weights, split: Split, monitor: str, brief: bool
    ) -> None:
        """`split.train` is the sample to measure. If `brief`, a score is taken only where early stopping needs it."""
        self.task, self.metric, self.monitor, self.brief = task, metric, monitor, brief
        self.train_rows, self.dev_rows, self.odd = split.train, split.dev, split.halves()
        self.rows = np.concatenate([split.train, split.dev])
        self.y, self.truth, self.weights = (
            feed.y[self.rows],
            feed.dataset.y[self.rows],
            feed.dataset.weights_of(self.rows),
        )
        self.error = error_metric(metric.task)
        self.by_error = is_error(metric, self.weights) and metric.threshold is None
        parts = np.zeros((4, len(self.rows)))  # train, dev, and dev's odd and even half
        parts[0, : len(split.train)] = parts[1, len(split.train) :] = 1
        parts[2:, len(split.train) :] = self.odd, ~self.odd
        self.places = [np.flatnonzero(part) for part in parts]
        self.means = parts / np.maximum(1, parts.sum(axis=1, keepdims=True))
        self.loss_means = self.means if loss_weights is None else self.means * loss_weights[self.rows]

    def measure(self, logits: np.ndarray, epoch: int, penalty: float) -> Measurement:
        """From the logits of `rows`."""
        losses = (self.loss_means @ self.task.objective.losses(logits, self.y)).tolist()
        means = (self.means @ self.error.row_errors(self.truth, self.task.decisions(logits))).tolist()
        # Rates are rounded, so that equal counts of mistakes tie whichever rows they fall on.
        errors = [round(mean, 12) if self.error.is_rate else self.error.from_mean(mean) for mean in means]
        wanted = not self.brief, not self.brief or self.monitor == "metric", *[self.monitor == "metric"] * 2
        scores = (
            errors if self.by_error else [self._score(logits, *pair) for pair in zip(self.places, wanted, strict=True)]
        )
        figures = Figures(epoch, losses[0] + penalty, *losses[:2], *errors[:2], *scores[:2])
        watched = self._calibrated_losses(logits) if self.monitor == "calibrated_loss" else losses[1:]
        compared = list(map(self._watched, watched, errors[1:], scores[1:], strict=True))
        return Measurement(figures, compared, logits)

    def _calibrated_losses(self, logits: np.ndarray) -> list[float]:
        """On dev and its halves, each at its best temperature (Berta and others, 2025).

        The plain loss rises as soon as a network grows too sure of itself, though it may still be learning.
        """
        dev = slice(len(self.train_rows), None)
        factors = self.task.sharpenings
        losses = np.array([self.task.objective.losses(factor * logits[dev], self.y[dev]) for factor in factors])
        return (self.loss_means[1:, dev] @ losses.T).min(axis=1).tolist()

    def _score(self, logits: np.ndarray, places: np.ndarray, wanted: bool) -> float:
        weights = None if self.weights is None else self.weights[places]
        if not wanted or not len(places) or (weights is not None and not weights.any()):
            return math.nan
        return self.metric.watched(self.task, logits[places], self.truth[places], weights)

    def _watched(self, loss: float, error: float, score: float) -> list[float]:
        """Lower is better. Errors and scores often tie, and then the loss decides."""
        if self.monitor == "metric":
            return [0.0 if math.isnan(score) else round(self.metric.shortfall(score), 12), loss]
        error /= self.task.unit
        return [error, loss] if self.monitor == "error" else [loss, error]
