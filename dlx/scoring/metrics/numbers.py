"""Metrics of a regression."""

import math
from dataclasses import replace

import numpy as np

from ...model.head import Calibration, Head
from ..metric import Estimate, MeanMetric, Metric, Weights, ratio


class Rmse(MeanMetric):
    name, label, task = "rmse", "RMSE", "regression"
    root = 2

    def row_errors(self, truth: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return np.square(predictions - truth)

    def with_rule(self, head: Head, logits: np.ndarray, truth: np.ndarray, weights: Weights) -> Head:
        """A network trained on logarithms predicts about the median, and RMSE wants the mean."""
        if (shift := head.target.log_shift) is None:
            return head
        factor = ratio(truth + shift, head.target.restore(logits[:, 0].astype(np.float64)) + shift, weights).score
        return replace(head, calibration=Calibration(factor=min(max(factor, 0.5), 10.0)))


class Mae(MeanMetric):
    name, label, task = "mae", "MAE", "regression"

    def row_errors(self, truth: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return np.abs(predictions - truth)


class Rmsle(MeanMetric):
    """RMSE of log(1 + y), which judges a miss by its ratio. Negative values cannot be scored."""

    name, label, task = "rmsle", "RMSLE", "regression"
    root = 2

    def row_errors(self, truth: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        logs = (np.log1p(np.where(values < 0, np.nan, values)) for values in (predictions, truth))
        return np.square(np.subtract(*logs))


class RSquared(Metric):
    name, label, task = "r2", "R²", "regression"
    higher_is_better, lowest = True, -math.inf

    def estimate(self, truth: np.ndarray, predictions: np.ndarray, weights: Weights = None) -> Estimate:
        misses, spread = np.square(truth - predictions), np.square(truth - np.average(truth, weights=weights))
        unexplained, influence = ratio(misses, spread, weights)
        return Estimate(1 - unexplained if spread.any() else float(not misses.any()), -influence)
