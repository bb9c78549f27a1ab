"""90% intervals for a score, from how far each row moves it."""

import math
from typing import Any

import numpy as np

Z90 = 1.6449
Interval = tuple[float, float]
_NO_ROWS = 1e-6  # with which a rate's interval runs from 0 to 1


def variance_of(influence: np.ndarray, units: np.ndarray | None) -> float:
    """Of the score, over samples of as many rows. Rows that share a unit come together."""
    independent = float(influence @ influence)
    if units is None:
        return independent
    sums, count = np.bincount(units - units.min(), influence), np.count_nonzero(np.bincount(units - units.min()))
    return max(independent, float(sums @ sums) * int(count) / max(1, int(count) - 1) * int(count < len(units)))


def effective_rows(truth: np.ndarray, weights: np.ndarray | None, counted: Any = ...) -> float:
    """How many rows of equal weight would say as much as the `counted` ones (Kish, 1965)."""
    kept = (np.ones(len(truth)) if weights is None else weights)[counted]
    return float(kept.sum() ** 2 / (kept @ kept)) if kept.any() else _NO_ROWS


def wilson_interval(rate: float, variance: float, rows: float) -> Interval:
    """Wilson's, for as many rows as give this variance. A rate of 0 or 1 shows none, and then `rows` count."""
    if variance > 1e-24 and 0 < rate < 1:
        rows = rate * (1 - rate) / variance
    middle = rate + Z90**2 / (2 * rows)
    half = Z90 * math.sqrt(max(0.0, rate * (1 - rate)) / rows + Z90**2 / (4 * rows**2))
    low, high = (middle - half) / (1 + Z90**2 / rows), (middle + half) / (1 + Z90**2 / rows)
    return min(rate, max(0.0, low)), max(rate, min(1.0, high))


def skewed_interval(score: float, variance: float) -> Interval:
    """On the log scale, since a mean of errors is skewed."""
    factor = math.exp(Z90 * math.sqrt(variance) / score) if score else 1.0
    return score / factor, score * factor
