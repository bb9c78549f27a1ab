"""The error of a set of rows, with its interval.

A row's error is 1 for a wrong class, or its squared residual. A set's is their mean, or the root of that.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

Z90 = 1.6449
Interval = tuple[float, float]


@dataclass(frozen=True)
class Score:
    error: float
    interval: Interval
    loss: float
    rows: int
    expected_error: float | None = None  # dev only: without the flattery of having chosen the epoch on these rows

    @property
    def honest_error(self) -> float:
        return self.error if self.expected_error is None else self.expected_error

    @property
    def standard_error(self) -> float:
        return (self.interval[1] - self.interval[0]) / (2 * Z90)

    def above(self, other: "Score", z: float = Z90) -> bool:
        """Whether this error is higher than another, on other rows, by more than chance."""
        return self.honest_error - other.honest_error > z * math.hypot(self.standard_error, other.standard_error)


@dataclass(frozen=True)
class Measure:
    """Error rate, or RMSE."""

    task: str

    @property
    def regression(self) -> bool:
        return self.task == "regression"

    @property
    def name(self) -> str:
        return "RMSE" if self.regression else "error"

    def from_mean(self, mean: Any) -> Any:
        return np.sqrt(mean) if self.regression else mean

    def error(self, row_errors: np.ndarray) -> float:
        return float(self.from_mean(row_errors.mean(dtype=np.float64)))

    def worthwhile(self, error: float) -> float:
        """δ: the least gain worth acting on."""
        return 0.025 * error if self.regression else max(0.005, 0.05 * error)

    def interval(self, row_errors: np.ndarray, units: np.ndarray | None = None) -> Interval:
        """90%. Rows that share a unit count as fewer than their number."""
        rows, mean = len(row_errors), float(row_errors.mean(dtype=np.float64))
        deviations = row_errors.astype(np.float64) - mean
        independent = variance = float(deviations @ deviations) / rows**2
        if units is not None:
            sums = np.bincount(units - units.min(), deviations)
            count = int(np.count_nonzero(np.bincount(units - units.min())))
            variance = max(independent, float(sums @ sums) / rows**2 * count / max(1, count - 1) * (count < rows))
        if self.regression:
            # On the log scale, since a mean of squares is skewed.
            factor = math.exp(Z90 * math.sqrt(variance) / mean / 2) if mean else 1.0
            return math.sqrt(mean) / factor, math.sqrt(mean) * factor
        n = rows * independent / variance if variance else rows  # Wilson's interval
        middle = mean + Z90**2 / (2 * n)
        half = Z90 * math.sqrt(mean * (1 - mean) / n + Z90**2 / (4 * n**2))
        low, high = (middle - half) / (1 + Z90**2 / n), (middle + half) / (1 + Z90**2 / n)
        return min(mean, max(0.0, low)), max(mean, min(1.0, high))

    def score(self, row_errors: np.ndarray, loss: float, units: np.ndarray | None = None) -> Score:
        return Score(self.error(row_errors), self.interval(row_errors, units), float(loss), len(row_errors))

    def show(self, error: float) -> str:
        if not self.regression:
            return f"{error:.2%}" if 0 < error < 0.01 else f"{error:.1%}"
        return f"{error:,.0f}" if 1000 <= abs(error) < 1e9 else f"{error:.4g}"

    def show_gain(self, gain: float) -> str:
        return self.show(gain) if self.regression else f"{100 * gain:.1f} points"

    def show_interval(self, interval: Interval) -> str:
        return f"{self.show(interval[0])} to {self.show(interval[1])}"

    def show_signed(self, gain: float) -> str:
        """For tables, whose heading gives the unit."""
        if not self.regression:
            return f"{100 * gain:+z.1f}"
        return f"{gain:+,.0f}" if 100 <= abs(gain) < 1e9 else f"{gain:+.3g}"
