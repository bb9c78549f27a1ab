"""The metrics. To add one, write its class and list it in METRICS: `evaluate` reports all that suit the task.

The truth may hold classes past the model's own, which it can never predict.
"""

import math

import numpy as np

from ..model.head import Head
from .metric import MeanMetric, Metric

_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)


class ErrorRate(MeanMetric):
    name, label, task = "error", "error", "classification"
    is_rate = True

    def row_errors(self, truth: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return (predictions != truth).astype(np.float64)


class BalancedError(Metric):
    """The mean of the classes' own error rates."""

    name, label, task = "balanced_error", "balanced error", "classification"
    is_rate = True

    def score(self, truth: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None = None) -> float:
        totals = np.bincount(truth, weights)
        wrong = np.bincount(truth, (predictions != truth) * (1.0 if weights is None else weights))
        return float(np.mean(wrong[totals > 0] / totals[totals > 0]))


class Auc(Metric):
    """The area under the ROC curve. With more than two classes, the mean over each against the rest."""

    name, label, task = "auc", "AUC", "classification"
    higher_is_better = True

    def decide(self, head: Head, logits: np.ndarray) -> np.ndarray:
        return head.probabilities(logits)

    def score(self, truth: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None = None) -> float:
        weights, classes = np.ones(len(truth)) if weights is None else weights, predictions.shape[1]
        present = np.flatnonzero(np.bincount(truth, weights)[:classes])
        if len(present) < 2:
            return math.nan
        judged = present[1:] if classes == 2 else present
        return float(np.mean([self._area(truth == label, predictions[:, label], weights) for label in judged]))

    def _area(self, own: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> float:
        """The chance that a row of the class scores above another row, with a tie as half."""
        order = np.argsort(scores[own])
        ordered, below = scores[own][order], np.concatenate([[0], np.cumsum(weights[own][order])])
        beaten = sum(below[np.searchsorted(ordered, scores[~own], side)] for side in ("left", "right")) / 2
        return 1 - float(np.average(beaten, weights=weights[~own]) / below[-1])


class LogLoss(MeanMetric):
    name, label, task = "log_loss", "log loss", "classification"

    def decide(self, head: Head, logits: np.ndarray) -> np.ndarray:
        return head.probabilities(logits)

    def row_errors(self, truth: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        known = truth < predictions.shape[-1]
        own = known * predictions[..., np.arange(len(truth)), truth * known]
        return -np.log(np.maximum(own, _LEAST_PROBABILITY))


class Rmse(MeanMetric):
    name, label, task = "rmse", "RMSE", "regression"
    root = 2

    def row_errors(self, truth: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return np.square(predictions - truth)


class Mae(MeanMetric):
    name, label, task = "mae", "MAE", "regression"

    def row_errors(self, truth: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return np.abs(predictions - truth)


class RSquared(Metric):
    name, label, task = "r2", "R²", "regression"
    higher_is_better, lowest = True, -math.inf

    def score(self, truth: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None = None) -> float:
        mean = np.average(truth, weights=weights)
        unexplained, total = (np.average(np.square(truth - guess), weights=weights) for guess in (predictions, mean))
        return float(1 - unexplained / total) if total else float(unexplained == 0)


METRICS: dict[str, Metric] = {
    metric.name: metric for metric in (ErrorRate(), BalancedError(), Auc(), LogLoss(), Rmse(), Mae(), RSquared())
}


def error_metric(task: str) -> MeanMetric:
    """What `error` means in every file: the error rate, or RMSE."""
    return Rmse() if task == "regression" else ErrorRate()
