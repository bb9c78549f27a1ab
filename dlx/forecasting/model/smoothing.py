"""The first guess, which the members correct: exponential smoothing with seasons and a damped trend.

Nothing in it is trained. Several smoothers compete within each window of history, and count by how well they did.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .seasonal import divided, mean_of, pattern_of, without_season

HALF_LIVES = np.array([0.2, 1, 2.5, 6, 16, 48, 150])  # of the levels, in steps
_TRENDS = ((2, 4), (4, 5), (5, 6))  # each is the slope between two of those levels
_SMOOTHED = 600  # moments, the latest
_TRIALS = 32  # earlier origins at which the smoothers compete
_SHARPNESS = 6.0
_DAMPING = 0.98
_LIFT = 20  # times a window's span. So far from 0, factors act as if they were added
_LEAST_MISS = 1e-4  # of the typical value


@dataclass(frozen=True, eq=False)
class Smoothed:
    """Of each window. The guess for a step is (level + trend) × the factor of each season − lift."""

    lift: np.ndarray  # (windows,)
    size: np.ndarray  # (windows,) of a typical value, and never 0
    patterns: list[np.ndarray]  # (windows, season) for each season
    levels: np.ndarray  # (windows, half-lives), with the seasons taken out
    slopes: np.ndarray  # (windows, trends) for each step
    leads: np.ndarray  # the steps at which the smoothers competed
    level: np.ndarray  # (windows, leads), as the contest mixes them
    lag: np.ndarray  # (windows, leads): what the trend adds to make up for the level's age
    slope: np.ndarray  # (windows, leads)
    miss: np.ndarray  # (windows, leads): the typical size of an error there

    def at(self, figures: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """From (windows, leads) to steps (windows, some), along the logarithm of the step."""
        where = np.interp(np.log(steps), np.log(self.leads), np.arange(len(self.leads)))
        before, after = (np.take_along_axis(figures, end(where).astype(np.intp), 1) for end in (np.floor, np.ceil))
        return before + where % 1 * (after - before)

    def trend(self, steps: np.ndarray) -> np.ndarray:
        return self.at(self.lag, steps) + self.at(self.slope, steps) * damped(steps)

    def factors(self, steps: np.ndarray) -> list[np.ndarray]:
        """Of each season. Step 0 is the origin."""
        return [np.take_along_axis(pattern, (steps - 1) % pattern.shape[1], 1) for pattern in self.patterns]

    def factor(self, steps: np.ndarray) -> np.ndarray:
        return math.prod(self.factors(steps), start=np.ones((len(self.lift), steps.shape[1])))


def damped(steps: np.ndarray) -> np.ndarray:
    """How many steps' worth of a slope is left after so many."""
    return (1 - _DAMPING**steps) / (1 - _DAMPING)


def smoothed(windows: np.ndarray, seasons: Sequence[int], horizon: int, additive: bool) -> Smoothed:
    """`windows` is (windows, moments), oldest first, with NaN for gaps. Each has a value."""
    low, high = np.nanmin(windows, axis=1), np.nanmax(windows, axis=1)
    size = mean_of(np.abs(windows[:, -_SMOOTHED:]))
    size = np.where(size > 0, size, np.where(high > 0, high, 1.0))
    lift = np.where(additive | (low < 0), _LIFT * (high - low) + np.abs(low) - low, 0.0)
    values, factors, patterns = windows + lift[:, None], np.ones(windows.shape), []
    for season in seasons:
        patterns.append(pattern_of(without_season(values, factors), season))
        factors *= patterns[-1][:, np.arange(-windows.shape[1], 0) % season]
    values, factors = values[:, -_SMOOTHED:], factors[:, -_SMOOTHED:]

    leads = np.unique([1, round(horizon**0.5), horizon])
    stride = max(1, min(horizon // 4, (values.shape[1] - horizon) // (2 * _TRIALS)))
    backs = np.append(0, 1 + stride * np.arange(_TRIALS + horizon // stride))
    backs = backs[backs < values.shape[1]]
    levels, ages = _levels(values, factors, tuple(backs.tolist()), fallback=mean_of(windows) + lift)
    slopes = np.stack([_slope(levels, ages, *pair) for pair in _TRENDS], axis=-1)
    choices = np.pad(slopes, [(0, 0), (0, 0), (1, 0)])  # the first is no trend

    level, lag, slope, miss, count = np.empty((5, len(windows), len(leads)))
    for at, lead in enumerate(leads.tolist()):
        misses, count[:, at] = _misses(values, factors, backs, lead, levels, ages, choices)
        shares = _shares(misses, count[:, at])  # (windows, half-lives, trends)
        level[:, at] = np.einsum("wlt,wl->w", shares, levels[:, 0])
        lag[:, at] = np.einsum("wlt,wl,wt->w", shares, damped(ages[:, 0]), choices[:, 0])
        slope[:, at] = np.einsum("wlt,wt->w", shares, choices[:, 0])
        miss[:, at] = (shares * misses).sum(axis=(1, 2))
    miss = _steadied(miss, count, size, windows)
    return Smoothed(lift, size, patterns, levels[:, 0], slopes[:, 0], leads, level, lag, slope, miss)


def _slope(levels: np.ndarray, ages: np.ndarray, quick: int, slow: int) -> np.ndarray:
    """Between two levels of unlike ages. It fades where a short history leaves them about as old."""
    apart = ages[..., slow] - ages[..., quick]
    return (levels[..., quick] - levels[..., slow]) / np.maximum(apart, 2)


def _levels(
    values: np.ndarray, factors: np.ndarray, backs: tuple[int, ...], fallback: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(windows, origins, half-lives), at so many steps back: each level, and the mean age of what it is made of."""
    weights, ages = _kernels(values.shape[1], backs)
    exposure = np.where(np.isnan(values), 0, factors)
    total, shape = exposure @ weights, (len(values), len(backs), len(HALF_LIVES))
    levels = divided(np.nan_to_num(values) @ weights, total).reshape(shape)
    age = divided(exposure @ (weights * ages), total, otherwise=0).reshape(shape)
    levels[:, 0] = np.where(np.isnan(levels[:, 0]), np.fmin(levels[:, 0, -1], fallback)[:, None], levels[:, 0])
    return levels, age


@lru_cache(maxsize=4)
def _kernels(length: int, backs: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """(moments, origins × half-lives): each moment's weight and age."""
    ages = np.arange(length)[::-1, None, None] - np.array(backs)[:, None] + np.zeros(len(HALF_LIVES))
    # Capped, as far smaller numbers would be slow to multiply.
    weights = (ages >= 0) * 0.5 ** np.clip(ages / HALF_LIVES, 0, 600)
    return weights.reshape(length, -1), ages.reshape(length, -1)


def _misses(
    values: np.ndarray,
    factors: np.ndarray,
    backs: np.ndarray,
    lead: int,
    levels: np.ndarray,
    ages: np.ndarray,
    slopes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each smoother's mean miss at this lead (windows, half-lives, trends), and the number of trials (windows,)."""
    trials = np.flatnonzero(backs >= lead)[:_TRIALS]
    targets = values.shape[1] - 1 - backs[trials] + lead
    truth, factor = values[:, targets], factors[:, targets]
    usable = ~np.isnan(truth + levels[:, trials].sum(axis=2) + slopes[:, trials].sum(axis=2))
    off = np.nan_to_num(truth[..., None] - factor[..., None] * levels[:, trials]) * usable[..., None]
    reach = damped(ages[:, trials]) + damped(np.array(lead))
    climb = np.nan_to_num(slopes[:, trials]) * (factor * usable)[..., None]
    totals = [np.abs(off - reach * climb[..., [trend]]).sum(axis=1) for trend in range(slopes.shape[2])]
    count = usable.sum(axis=1)
    return np.stack(totals, axis=-1) / np.maximum(count, 1)[:, None, None], count


def _shares(misses: np.ndarray, count: np.ndarray) -> np.ndarray:
    """They add up to 1 in each window, and are the more even the fewer the trials."""
    best = misses.min(axis=(1, 2), keepdims=True)
    sharpness = _SHARPNESS * np.sqrt(count / _TRIALS)[:, None, None]
    shares = divided(best, misses, otherwise=1.0) ** sharpness
    shares[..., 0] *= len(_TRENDS)  # no trend is as likely as some
    return shares / shares.sum(axis=(1, 2), keepdims=True)


def _steadied(miss: np.ndarray, count: np.ndarray, size: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Few trials lean on the steps between neighbours, and a lone value on its size. It never falls with the lead."""
    between = mean_of(np.abs(np.diff(windows[:, -_SMOOTHED:], axis=1, prepend=np.nan)))
    seen = (~np.isnan(windows)).sum(axis=1)
    prior = (np.nan_to_num(between) * (seen - 1) + 0.3 * size) / seen
    trust = count / (count + 4 * (seen < 2 * _TRIALS)[:, None] + 0.1)
    steadied = trust * miss + (1 - trust) * prior[:, None]
    return np.maximum.accumulate(np.maximum(steadied, _LEAST_MISS * size[:, None]), axis=1)
