"""Paired comparisons on the same rows and seeds, by the bootstrap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .measure import Z90, Interval, Measure

_DRAWS = 1000
_BUCKETS = 1000  # more units than this are dealt into buckets, which resample just as well and far faster
_FEW_SEEDS = {2: 1.6, 3: 1.4, 4: 1.3}  # toward t/z: a spread seen on few seeds may well be larger


@dataclass(frozen=True)
class Gain:
    """How much lower a candidate's error is than the baseline's."""

    gain: float
    interval: Interval
    simultaneous: Interval  # holds for all the candidates at once
    corrected: float  # for the luck of being the best of them
    seed_error: float  # the part of the standard error that more seeds would shrink, and more rows would not


class Bootstrap:
    """Resamples rows, keeping those that share a unit together. Row errors are always (seeds, rows)."""

    def __init__(self, measure: Measure, units: np.ndarray) -> None:
        self.measure, rng = measure, np.random.default_rng(0)
        unit = np.unique(units, return_inverse=True)[1]
        self.bucket = rng.permutation(unit.max() + 1)[unit] % _BUCKETS
        sizes = np.bincount(self.bucket)
        counts = _resample_counts(len(sizes))
        self.drawn, self.left_out = (w / np.maximum(1, w @ sizes)[:, None] for w in (counts, counts == 0))

    def errors(self, row_errors: np.ndarray, left_out: bool = False) -> np.ndarray:
        """The error (draws,) on each resample, or on the rows that it leaves out."""
        sums = np.bincount(self.bucket, row_errors.mean(axis=0))
        return self.measure.from_mean((self.left_out if left_out else self.drawn) @ sums)

    def interval(self, row_errors: np.ndarray) -> Interval:
        """For the mean error over seeds, with the uncertainty of rows and of seeds."""
        draws = self.errors(row_errors) + self._seed_noise(self._linearised(row_errors))
        low, high = _around(self.measure.error(row_errors), draws)
        return max(0.0, low), high

    def gains(self, baseline: np.ndarray, candidates: Sequence[np.ndarray]) -> list[Gain]:
        """Each candidate is paired with as many of the baseline's seeds as they share."""
        if not candidates:
            return []
        pairs = [(baseline[: len(candidate)], candidate[: len(baseline)]) for candidate in candidates]
        gains = [self.measure.error(base) - self.measure.error(other) for base, other in pairs]
        by_seed = np.array([self._seed_noise(self._linearised(a) - self._linearised(b)) for a, b in pairs])
        by_seed += self._unseen_noise(baseline, [len(base) for base, _ in pairs], by_seed)
        draws = np.array([self.errors(base) - self.errors(other) for base, other in pairs]) + by_seed
        if not self.measure.regression:  # that two models agree on every row here does not mean that they always do
            draws += np.random.default_rng(1).standard_normal(_DRAWS) / baseline.shape[1]

        # Percentiles, so far out that in 90% of the draws no candidate is beyond its own. Unlike a multiple of the
        # standard error, they stay above zero for a remedy that gains much on one seed and still some on the others.
        jitter = 1e-12 * np.random.default_rng(0).random(_DRAWS)
        ranks = (draws + jitter).argsort(axis=1).argsort(axis=1)
        depth = np.quantile(np.minimum(ranks, _DRAWS - 1 - ranks).min(axis=0), 0.1) / _DRAWS
        bands = np.quantile(draws, [depth, 1 - depth], axis=1).T.tolist()
        luck = self.luck([other for _, other in pairs])
        return [
            Gain(gain, _around(gain, own), (low, high), gain - luck, float(noise.std()))
            for gain, own, (low, high), noise in zip(gains, draws, bands, by_seed, strict=True)
        ]

    def luck(self, candidates: Sequence[np.ndarray]) -> float:
        """How much better the best candidate looks than it is: choose on each resample, and score on the rest."""
        chosen = np.array([self.errors(candidate) for candidate in candidates]).argmin(axis=0)
        unseen = np.array([self.errors(candidate, left_out=True) for candidate in candidates])
        best = int(np.argmin([self.measure.error(candidate) for candidate in candidates]))
        return max(0.0, float(np.mean(unseen[chosen, np.arange(_DRAWS)] - unseen[best])))

    def _seed_noise(self, values: np.ndarray) -> np.ndarray:
        """Draws of what resampling the seeds adds to a mean, beyond the row-by-row noise that the rows have caught."""
        seeds, rows = values.shape
        means = values.mean(axis=1)
        if seeds < 2 or not means.var():
            return np.zeros(_DRAWS)
        share = max(0.0, 1 - values.var(axis=0).mean() / rows / means.var())
        scale = np.sqrt(share * seeds / (seeds - 1)) * _FEW_SEEDS.get(seeds, 1.15)
        return scale * _resample_counts(seeds) @ (means - means.mean()) / seeds

    def _unseen_noise(self, baseline: np.ndarray, seeds: Sequence[int], seen: np.ndarray) -> np.ndarray:
        """One seed shows no spread and two may agree by chance, so a candidate on few borrows what is usual here."""
        counts = np.array(seeds)
        others = np.median((seen.var(axis=1) * counts)[counts > 1]) if (counts > 1).any() else 0.0
        usual = max(others, len(baseline) * self._seed_noise(self._linearised(baseline)).var())
        return (np.sqrt(usual) / counts)[:, None] * np.random.default_rng(2).standard_normal(_DRAWS)

    def _linearised(self, row_errors: np.ndarray) -> np.ndarray:
        """Row errors on the scale of the set's error: RMSE moves by 1/(2·RMSE) per unit of mean square."""
        scale = 2 * self.measure.error(row_errors) if self.measure.regression else 1
        return row_errors.astype(np.float64) / (scale or 1)


def _resample_counts(items: int) -> np.ndarray:
    """How often each item is drawn (draws, items). Always the same, so that candidates are resampled in step."""
    picks = np.random.default_rng(items).integers(items, size=(_DRAWS, items)) + items * np.arange(_DRAWS)[:, None]
    return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)


def _around(estimate: float, draws: np.ndarray) -> Interval:
    spread = Z90 * float(draws.std())
    return estimate - spread, estimate + spread
