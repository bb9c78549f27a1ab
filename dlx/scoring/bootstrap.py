"""Paired comparisons on the same rows and seeds, by the bootstrap.

A resample reweights the rows, and each row moves the score by its influence. So every metric is resampled by one
matrix product, as a mean is.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..tasks.task import Weights
from .intervals import Z90, Interval
from .metric import Metric
from .resampling import DRAWS, Resamples, resample_counts

_FEW_SEEDS = {2: 1.6, 3: 1.4, 4: 1.3}  # toward t/z: a spread seen on few seeds may well be larger
_LEAST_SEED_VARIANCE = 0.6  # of the rows'. Nothing shows how much a config varies until it has had several seeds


@dataclass(frozen=True, eq=False)
class Tally:
    """All that the bootstrap needs of one config's predictions."""

    scores: np.ndarray  # (seeds,)
    influences: np.ndarray  # (seeds, buckets): how far each bucket of rows moves each score

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def score(self) -> float:
        return float(self.scores.mean())

    def first(self, seeds: int) -> Tally:
        return Tally(self.scores[:seeds], self.influences[:seeds])


@dataclass(frozen=True)
class Gain:
    """How much better a candidate's score is than the baseline's, on the seeds that they share."""

    before: float
    after: float
    gain: float
    interval: Interval
    simultaneous: Interval  # holds for all the candidates at once
    corrected: float  # for the luck of being the best of them
    seed_error: float  # the part of the standard error that more seeds would shrink, and more rows would not


class Bootstrap:
    """Resamples rows, keeping those that share a unit together."""

    def __init__(self, metric: Metric, truth: np.ndarray, units: np.ndarray, weights: Weights = None) -> None:
        self.metric, self.truth, self.weights, self.resamples = metric, truth, weights, Resamples(units)

    def tally(self, predictions: Sequence[np.ndarray] | np.ndarray) -> Tally:
        """From each seed's predictions."""
        estimates = [self.metric.estimate(self.truth, of_seed, self.weights) for of_seed in predictions]
        by_bucket = [np.bincount(self.resamples.bucket, estimate.influence) for estimate in estimates]
        return Tally(np.array([estimate.score for estimate in estimates]), np.array(by_bucket))

    def draws(self, tallies: Sequence[Tally], left_out: bool = False) -> np.ndarray:
        """Their scores (tallies, draws) on each resample, or on the rows that it leaves out."""
        counts = self.resamples.left_out if left_out else self.resamples.drawn
        influences = np.array([tally.influences.mean(axis=0) for tally in tallies]).reshape(
            len(tallies), counts.shape[1]
        )
        return np.array([tally.score for tally in tallies])[:, None] + influences @ counts.T

    def interval(self, tally: Tally) -> Interval:
        """For the mean score over seeds, with the uncertainty of rows and of seeds."""
        return self.metric.clipped(*_around(tally.score, self.draws([tally])[0] + _seed_noise(tally)))

    def gains(
        self, baseline: Tally, candidates: Sequence[Tally], picked_from: int = 0, retrained: bool = False
    ) -> list[Gain]:
        """Each candidate is paired with as many of the baseline's seeds as they share.

        If a screening has `picked_from` more, its luck with these rows is partly theirs, and is allowed for.
        If `retrained`, an interval is for the config on any seed, and not just for the models at hand.
        """
        if not candidates:
            return []
        pairs, gain_of = (
            [(baseline.first(len(tally)), tally.first(len(baseline))) for tally in candidates],
            self.metric.gain,
        )
        differences = [Tally(gain_of(a.scores, b.scores), gain_of(a.influences, b.influences)) for a, b in pairs]
        by_seed = np.array([_seed_noise(difference) for difference in differences])
        by_rows = self.draws(differences)
        least = _LEAST_SEED_VARIANCE * by_rows.var(axis=1) * retrained
        by_seed += _unseen_noise(baseline, list(map(len, differences)), by_seed, least)
        draws = by_rows + by_seed
        if self.metric.is_rate:  # that two models agree on every row here does not mean that they always do
            draws += np.random.default_rng(1).standard_normal(DRAWS) / len(self.truth)

        # Percentiles, so far out that in 90% of the draws no candidate is beyond its own. Unlike a multiple of the
        # standard error, they stay above zero for a remedy that gains much on one seed and still some on the others.
        jitter = 1e-12 * np.random.default_rng(0).random(DRAWS)
        ranks = (draws + jitter).argsort(axis=1).argsort(axis=1)
        depth = np.quantile(np.minimum(ranks, DRAWS - 1 - ranks).min(axis=0), 0.1) / DRAWS
        depth *= min(1.0, len(candidates) / max(1, picked_from)) ** 0.5
        bands = np.quantile(draws, [depth, 1 - depth], axis=1).T.tolist()
        luck, found = self.luck([other for _, other in pairs]), []
        for (base, other), of_pair, (low, high), noise in zip(pairs, draws, bands, by_seed, strict=True):
            before, after = base.score, other.score
            gain = self.metric.gain(before, after)
            band = min(low, gain), max(high, gain)
            found.append(Gain(before, after, gain, _around(gain, of_pair), band, gain - luck, float(noise.std())))
        return found

    def luck(self, candidates: Sequence[Tally]) -> float:
        """How much better the best candidate looks than it is: choose on each resample, and score on the rest."""
        shortfall = self.metric.shortfall
        chosen = shortfall(self.draws(candidates)).argmin(axis=0)
        unseen = shortfall(self.draws(candidates, left_out=True))
        best = int(np.argmin([shortfall(candidate.score) for candidate in candidates]))
        return max(0.0, float(np.mean(unseen[chosen, np.arange(DRAWS)] - unseen[best])))


def _seed_noise(tally: Tally) -> np.ndarray:
    """Draws of what resampling the seeds adds to a mean, beyond the row-by-row noise that the rows have caught."""
    seeds, scores = len(tally), tally.scores
    if seeds < 2 or not scores.var():
        return np.zeros(DRAWS)
    share = max(0.0, 1 - tally.influences.var(axis=0).sum() / scores.var())
    scale = np.sqrt(share * seeds / (seeds - 1)) * _FEW_SEEDS.get(seeds, 1.15)
    return scale * resample_counts(seeds) @ (scores - scores.mean()) / seeds


def _unseen_noise(baseline: Tally, seeds: Sequence[int], seen: np.ndarray, least: np.ndarray) -> np.ndarray:
    """One seed shows no spread and two may agree by chance, so a candidate on few borrows what is usual here."""
    counts = np.array(seeds)
    others = np.median((seen.var(axis=1) * counts)[counts > 1]) if (counts > 1).any() else 0.0
    usual = np.maximum(max(others, 2 * len(baseline) * _seed_noise(baseline).var()), least)  # a gain has two trainings
    return (np.sqrt(usual) / counts)[:, None] * np.random.default_rng(2).standard_normal(DRAWS)


def _around(estimate: float, draws: np.ndarray) -> Interval:
    spread = Z90 * float(draws.std())
    return estimate - spread, estimate + spread
