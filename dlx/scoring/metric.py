"""What every metric offers. The metrics themselves are in `metrics`."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ..model.head import Head
from .resampling import Resamples

Z90 = 1.6449
Interval = tuple[float, float]


@dataclass(frozen=True)
class Metric(ABC):
    """`truth` is each row's class number or value. `seeds` stacks the predictions of repeats: (seeds, rows, ...)."""

    name: ClassVar[str]  # in files
    label: ClassVar[str]  # in sentences
    task: ClassVar[str]  # classification | regression
    higher_is_better: ClassVar[bool] = False
    is_rate: ClassVar[bool] = False  # a share of rows, shown as a percentage
    lowest: ClassVar[float] = 0.0

    def decide(self, head: Head, logits: np.ndarray) -> np.ndarray:
        """Its decision rule: the predictions that it scores, and all that a trial need keep."""
        return head.decisions(logits)

    @abstractmethod
    def score(self, truth: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None = None) -> float:
        """NaN if these rows cannot be scored."""

    def gain(self, before: Any, after: Any) -> Any:
        """Positive is better."""
        return after - before if self.higher_is_better else before - after

    def badness(self, score: Any) -> Any:
        """To sort by, best first."""
        return -score if self.higher_is_better else score

    def worthwhile(self, score: float) -> float:
        """δ: the least gain worth acting on."""
        room = 1 - score if self.higher_is_better else score
        return max(0.005, 0.05 * room) if self.is_rate else 0.025 * room

    def interval(self, truth: np.ndarray, predictions: np.ndarray, units: np.ndarray | None = None) -> Interval:
        """90%. Rows that share a unit count as fewer than their number."""
        resamples = Resamples(np.arange(len(truth)) if units is None else units)
        draws = self.resampled(truth, predictions[None], resamples.bucket, resamples.drawn)
        low, high = np.nanquantile(draws, [0.05, 0.95]).tolist()
        return low, high

    def pooled(self, truth: np.ndarray, seeds: np.ndarray) -> float:
        return float(np.mean([self.score(truth, predictions) for predictions in seeds]))

    def resampled(self, truth: np.ndarray, seeds: np.ndarray, bucket: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The pooled score (draws,) under each draw's weights (draws, buckets)."""
        return np.mean([[self.score(truth, predictions, draw[bucket]) for draw in weights] for predictions in seeds], 0)

    def by_row(self, truth: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        """Values (seeds, rows) whose mean over the rows varies between seeds as the score does."""
        return np.array([np.full(len(truth), self.score(truth, predictions)) for predictions in seeds])

    @property
    def title(self) -> str:
        return self.label[0].upper() + self.label[1:]

    @property
    def gain_unit(self) -> str:
        return "points" if self.is_rate else self.label

    def show(self, score: float) -> str:
        if self.is_rate:
            return f"{score:.2%}" if 0 < score < 0.01 else f"{score:.1%}"
        return f"{score:,.0f}" if 1000 <= abs(score) < 1e9 else f"{score:.4g}"

    def show_gain(self, gain: float) -> str:
        return f"{100 * gain:.1f} points" if self.is_rate else self.show(gain)

    def show_interval(self, interval: Interval) -> str:
        return f"{self.show(interval[0])} to {self.show(interval[1])}"

    def show_signed(self, gain: float) -> str:
        """For tables, whose heading gives the unit."""
        if self.is_rate:
            return f"{100 * gain:+z.1f}"
        return f"{gain:+,.0f}" if 100 <= abs(gain) < 1e9 else f"{gain:+.3g}"


class MeanMetric(Metric):
    """The mean of each row's error, or a root of that mean. Its intervals and resamples take shortcuts."""

    root: ClassVar[int] = 1

    @abstractmethod
    def row_errors(self, truth: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """As float64, also for predictions with a leading axis of seeds."""

    def from_mean(self, mean: Any) -> Any:
        return mean if self.root == 1 else mean ** (1 / self.root)

    def score(self, truth: np.ndarray, predictions: np.ndarray, weights: np.ndarray | None = None) -> float:
        return float(self.from_mean(np.average(self.row_errors(truth, predictions), weights=weights)))

    def pooled(self, truth: np.ndarray, seeds: np.ndarray) -> float:
        return self.score(truth, seeds)

    def resampled(self, truth: np.ndarray, seeds: np.ndarray, bucket: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self.from_mean(weights @ np.bincount(bucket, self.row_errors(truth, seeds).mean(axis=0)))

    def by_row(self, truth: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        """RMSE moves by 1/(2·RMSE) for each unit of the mean square."""
        errors = self.row_errors(truth, seeds)
        return errors / (self.root * self.from_mean(errors.mean()) ** (self.root - 1) or 1)

    def interval(self, truth: np.ndarray, predictions: np.ndarray, units: np.ndarray | None = None) -> Interval:
        errors = self.row_errors(truth, predictions)
        rows, mean = len(errors), float(errors.mean())
        deviations = errors - mean
        independent = variance = float(deviations @ deviations) / rows**2
        if units is not None:
            sums = np.bincount(units - units.min(), deviations)
            count = int(np.count_nonzero(np.bincount(units - units.min())))
            variance = max(independent, float(sums @ sums) / rows**2 * count / max(1, count - 1) * (count < rows))
        if self.is_rate:
            return _wilson(mean, rows * independent / variance if variance else rows)
        # On the log scale, since a mean of errors is skewed.
        factor = math.exp(Z90 * math.sqrt(variance) / mean) if mean else 1.0
        return self.from_mean(mean / factor), self.from_mean(mean * factor)


def _wilson(rate: float, rows: float) -> Interval:
    middle = rate + Z90**2 / (2 * rows)
    half = Z90 * math.sqrt(rate * (1 - rate) / rows + Z90**2 / (4 * rows**2))
    low, high = (middle - half) / (1 + Z90**2 / rows), (middle + half) / (1 + Z90**2 / rows)
    return min(rate, max(0.0, low)), max(rate, min(1.0, high))
