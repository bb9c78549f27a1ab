"""Paired comparisons on the same rows and seeds, by the bootstrap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .metric import Z90, Interval, Metric
from .resampling import DRAWS, Resamples, resample_counts

_FEW_SEEDS = {2: 1.6, 3: 1.4, 4: 1.3}  # toward t/z: a spread seen on few seeds may well be larger


@dataclass(frozen=True)
class Gain:
    """How much better a candidate's score is than the baseline's."""

    gain: float
    interval: Interval
    simultaneous: Interval  # holds for all the candidates at once
    corrected: float  # for the luck of being the best of them
    seed_error: float  # the part of the standard error that more seeds would shrink, and more rows would not


class Bootstrap:
    """Resamples rows, keeping those that share a unit together. Predictions are always (seeds, rows, ...)."""

    def __init__(self, metric: Metric, truth: np.ndarray, units: np.ndarray) -> None:
        self.metric, self.truth, self.resamples = metric, truth, Resamples(units)

    def score(self, predictions: np.ndarray) -> float:
        return self.metric.pooled(self.truth, predictions)

    def draws(self, predictions: np.ndarray, left_out: bool = False) -> np.ndarray:
        """The score (draws,) on each resample, or on the rows that it leaves out."""
        weights = self.resamples.left_out if left_out else self.resamples.drawn
        draws = self.metric.resampled(self.truth, predictions, self.resamples.bucket, weights)
        unscored = np.isnan(draws)  # such as a draw with one class only
        return np.where(unscored, self.score(predictions), draws) if unscored.any() else draws

    def interval(self, predictions: np.ndarray) -> Interval:
        """For the mean score over seeds, with the uncertainty of rows and of seeds."""
        draws = self.draws(predictions) + self._seed_noise(self._by_row(predictions))
        low, high = _around(self.score(predictions), draws)
        return max(self.metric.lowest, low), high

    def gains(self, baseline: np.ndarray, candidates: Sequence[np.ndarray]) -> list[Gain]:
        """Each candidate is paired with as many of the baseline's seeds as they share."""
        if not candidates:
            return []
        pairs = [(baseline[: len(candidate)], candidate[: len(baseline)]) for candidate in candidates]
        gain_of = self.metric.gain
        gains = [gain_of(self.score(base), self.score(other)) for base, other in pairs]
        by_seed = np.array([self._seed_noise(gain_of(self._by_row(a), self._by_row(b))) for a, b in pairs])
        by_seed += self._unseen_noise(baseline, [len(base) for base, _ in pairs], by_seed)
        draws = np.array([gain_of(self.draws(base), self.draws(other)) for base, other in pairs]) + by_seed
        if self.metric.is_rate:  # that two models agree on every row here does not mean that they always do
            draws += np.random.default_rng(1).standard_normal(DRAWS) / len(self.truth)

        # Percentiles, so far out that in 90% of the draws no candidate is beyond its own. Unlike a multiple of the
        # standard error, they stay above zero for a remedy that gains much on one seed and still some on the others.
        jitter = 1e-12 * np.random.default_rng(0).random(DRAWS)
        ranks = (draws + jitter).argsort(axis=1).argsort(axis=1)
        depth = np.quantile(np.minimum(ranks, DRAWS - 1 - ranks).min(axis=0), 0.1) / DRAWS
        bands = np.quantile(draws, [depth, 1 - depth], axis=1).T.tolist()
        luck = self.luck([other for _, other in pairs])
        return [
            Gain(gain, _around(gain, own), (low, high), gain - luck, float(noise.std()))
            for gain, own, (low, high), noise in zip(gains, draws, bands, by_seed, strict=True)
        ]

    def luck(self, candidates: Sequence[np.ndarray]) -> float:
        """How much better the best candidate looks than it is: choose on each resample, and score on the rest."""
        badness = self.metric.badness
        chosen = badness(np.array([self.draws(candidate) for candidate in candidates])).argmin(axis=0)
        unseen = badness(np.array([self.draws(candidate, left_out=True) for candidate in candidates]))
        best = int(np.argmin([badness(self.score(candidate)) for candidate in candidates]))
        return max(0.0, float(np.mean(unseen[chosen, np.arange(DRAWS)] - unseen[best])))

    def _seed_noise(self, values: np.ndarray) -> np.ndarray:
        """Draws of what resampling the seeds adds to a mean, beyond the row-by-row noise that the rows have caught."""
        seeds, rows = values.shape
        means = values.mean(axis=1)
        if seeds < 2 or not means.var():
            return np.zeros(DRAWS)
        share = max(0.0, 1 - values.var(axis=0).mean() / rows / means.var())
        scale = np.sqrt(share * seeds / (seeds - 1)) * _FEW_SEEDS.get(seeds, 1.15)
        return scale * resample_counts(seeds) @ (means - means.mean()) / seeds

    def _unseen_noise(self, baseline: np.ndarray, seeds: Sequence[int], seen: np.ndarray) -> np.ndarray:
        """One seed shows no spread and two may agree by chance, so a candidate on few borrows what is usual here."""
        counts = np.array(seeds)
        others = np.median((seen.var(axis=1) * counts)[counts > 1]) if (counts > 1).any() else 0.0
        usual = max(others, len(baseline) * self._seed_noise(self._by_row(baseline)).var())
        return (np.sqrt(usual) / counts)[:, None] * np.random.default_rng(2).standard_normal(DRAWS)

    def _by_row(self, predictions: np.ndarray) -> np.ndarray:
        return self.metric.by_row(self.truth, predictions)


def _around(estimate: float, draws: np.ndarray) -> Interval:
    spread = Z90 * float(draws.std())
    return estimate - spread, estimate + spread
