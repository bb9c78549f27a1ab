"""Metrics of a regression."""

import math

import numpy as np

from ...tasks.task import Task, Weights
from ..metric import Estimate, MeanMetric, Metric, ratio


class OfNumbers(Metric):
    task, needs = "regression", "values of 0 or more"

    @property
    def reads_probabilities(self) -> bool:
        return False


class Rmse(MeanMetric, OfNumbers):
    name, label = "rmse", "RMSE"
    root = 2

    def row_errors(self, truth: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return np.square(predictions - truth)

    def with_rule(self, task: Task, logits: np.ndarray, truth: np.ndarray, weights: Weights) -> Task:
        """A network trained on logarithms predicts about the median, and RMSE wants the mean."""
        return task.aimed_at_mean(logits, truth, weights)


class Mae(MeanMetric, OfNumbers):
    name, label = "mae", "MAE"

    def row_errors(self, truth: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return np.abs(predictions - truth)


class Rmsle(MeanMetric, OfNumbers):
    """RMSE of log(1 + y), which judges a miss by its ratio. Negative values cannot be scored."""

    name, label = "rmsle", "RMSLE"
    root = 2

    def row_errors(self, truth: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        logs = (np.log1p(np.where(values < 0, np.nan, values)) for values in (predictions, truth))
        return np.square(np.subtract(*logs))


class RSquared(OfNumbers):
    name, label = "r2", "R²"
    higher_is_better, lowest = True, -math.inf

    def estimate(self, truth: np.ndarray, predictions: np.ndarray, weights: Weights = None) -> Estimate:
        misses, spread = np.square(truth - predictions), np.square(truth - np.average(truth, weights=weights))
        unexplained, influence = ratio(misses, spread, weights)
        return Estimate(1 - unexplained if spread.any() else float(not misses.any()), -influence)
