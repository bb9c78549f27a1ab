"""Paired comparisons on the same rows and seeds, by the bootstrap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .measure import Z90, Interval, Measure

_DRAWS = 1000
_BUCKETS = 1000  # more units than this are dealt into buckets, which resample just as well and far faster
# (t/z)² at 90%, by number of seeds: a spread seen on few seeds may well be larger. Capped, as it is only one term.
_FEW_SEEDS = {2: 4.0, 3: 3.2, 4: 2.0, 5: 1.7}


@dataclass(frozen=True)
class Gain:
    """How much lower a candidate's error is than the baseline's."""

    gain: float
    standard_error: float
    simultaneous: Interval  # holds for all the candidates at once
    corrected: float  # for the luck of being the best of them

    @property
    def interval(self) -> Interval:
        return self.gain - Z90 * self.standard_error, self.gain + Z90 * self.standard_error


class Bootstrap:
    """Resamples rows, keeping those that share a unit together."""

    def __init__(self, measure: Measure, units: np.ndarray) -> None:
        self.measure, self.rng = measure, np.random.default_rng(0)
        unit = np.unique(units, return_inverse=True)[1]
        self.bucket = self.rng.permutation(unit.max() + 1)[unit] % _BUCKETS
        self.sizes = np.bincount(self.bucket)
        count = len(self.sizes)
        picks = self.rng.integers(count, size=(_DRAWS, count)) + count * np.arange(_DRAWS)[:, None]
        self.weights = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(np.float64)

    def errors(self, row_errors: np.ndarray, left_out: bool = False) -> np.ndarray:
        """The error (draws,) of row errors (seeds, rows) on each resample, or on the rows that it leaves out."""
        weights = self.weights == 0 if left_out else self.weights
        sums = np.bincount(self.bucket, row_errors.mean(axis=0))
        return self.measure.from_mean(weights @ sums / np.maximum(1, weights @ self.sizes))

    def interval(self, row_errors: np.ndarray) -> Interval:
        """For the mean error over seeds, with the uncertainty of rows and of seeds."""
        error = self.measure.error(row_errors)
        spread = Z90 * float(np.sqrt(self.errors(row_errors).var() + self._seed_variance(row_errors)))
        return max(0.0, error - spread), error + spread

    def gains(self, baseline: np.ndarray, candidates: Sequence[np.ndarray]) -> list[Gain]:
        """All are row errors (seeds, rows). Each candidate is paired with as many baseline seeds as they share."""
        if not candidates:
            return []
        pairs = [(baseline[: len(candidate)], candidate[: len(baseline)]) for candidate in candidates]
        gains = np.array([self.measure.error(base) - self.measure.error(other) for base, other in pairs])
        draws = np.array([self.errors(base) - self.errors(other) for base, other in pairs])
        seed_variance = np.array([self._seed_variance(*pair) for pair in pairs])
        errors = np.sqrt(draws.var(axis=1) + seed_variance)

        noise = draws - draws.mean(axis=1, keepdims=True)
        noise += np.sqrt(seed_variance)[:, None] * np.random.default_rng(1).standard_normal(draws.shape)
        critical = max(Z90, float(np.quantile(np.abs(noise / np.maximum(errors, 1e-300)[:, None]).max(axis=0), 0.9)))
        luck = self.luck([other for _, other in pairs]) if len(pairs) > 1 else 0.0
        return [
            Gain(gain, error, (gain - critical * error, gain + critical * error), gain - luck)
            for gain, error in zip(gains.tolist(), errors.tolist(), strict=True)
        ]

    def luck(self, candidates: Sequence[np.ndarray]) -> float:
        """How much better the best candidate looks than it is: choose on each resample, and score on the rest."""
        chosen = np.array([self.errors(candidate) for candidate in candidates]).argmin(axis=0)
        unseen = np.array([self.errors(candidate, left_out=True) for candidate in candidates])
        best = int(np.argmin([self.measure.error(candidate) for candidate in candidates]))
        return max(0.0, float(np.mean(unseen[chosen, np.arange(_DRAWS)] - unseen[best])))

    def _seed_variance(self, first: np.ndarray, second: np.ndarray | None = None) -> float:
        """What seeds add to a mean's variance, beyond the row-by-row noise that resampling rows has caught."""
        seeds, rows = first.shape
        if seeds < 2:
            return 0.0
        linear = self._linearised(first) - (0 if second is None else self._linearised(second))
        caught = linear.var(axis=0, ddof=1).mean() / rows
        return max(0.0, float(linear.mean(axis=1).var(ddof=1) - caught)) / seeds * _FEW_SEEDS.get(seeds, 1.4)

    def _linearised(self, row_errors: np.ndarray) -> np.ndarray:
        """Row errors on the scale of the set's error: RMSE moves by 1/(2·RMSE) per unit of mean square."""
        scale = 2 * self.measure.error(row_errors) if self.measure.regression else 1
        return row_errors.astype(np.float64) / (scale or 1)
