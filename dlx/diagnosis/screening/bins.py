"""How much of the misses some bins explain, when each row is predicted from the other rows of its bin."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...tasks.task import Task

_EDGE_ROWS = 512
_MOST_OUTPUTS = 4
_PRIOR_ROWS = 3.0  # of no miss, in each bin
_WILD = 0.005  # the share of a regression's misses that is clipped at each end


class Explained(NamedTuple):
    share: float  # of the squared misses
    evidence: float  # that it is not luck, as a normal deviate


def equal_bins(values: np.ndarray, count: int) -> np.ndarray:
    """Each value's bin, of about this many that are equally full. Missing values have the last."""
    some = values[:: 1 + len(values) // _EDGE_ROWS]
    if not len(some := np.sort(some[~np.isnan(some)])):
        return np.zeros(len(values), np.intp)
    edges = some[np.arange(1, count) * len(some) // count]
    # A value that fills a bin or more, as 0 often does, gets that bin to itself.
    tied = np.nextafter(edges[1:][edges[1:] == edges[:-1]], np.inf)
    return np.searchsorted(np.sort(np.concatenate([edges, tied, [np.inf]])), values, side="right")


@dataclass(frozen=True, eq=False)
class Misses:
    values: np.ndarray  # (outputs, rows)
    weights: np.ndarray  # they average 1
    units: np.ndarray | None  # numbered from 0, if some rows belong together
    total: float  # the weighted sum of squares, before any was explained

    @classmethod
    def of(
        cls, task: Task, beliefs: np.ndarray, y: np.ndarray, weights: np.ndarray | None, units: np.ndarray
    ) -> Misses:
        misses = np.nan_to_num(task.misses(beliefs, y), posinf=0, neginf=0)
        weights = np.ones(len(y)) if weights is None or not weights.any() else weights / weights.mean()
        if not task.counts_mistakes:
            misses = misses.clip(*np.quantile(misses, [_WILD, 1 - _WILD]))
        misses = misses - weights @ misses / len(y)
        if misses.shape[1] > 1:  # the classes' misses add up to 0, and their main directions are unrelated
            directions = np.linalg.svd(misses[:: 1 + misses.size // 2**17], full_matrices=False)[2]
            misses = misses @ directions[: min(_MOST_OUTPUTS, misses.shape[1] - 1)].T
        distinct, unit = np.unique(units, return_inverse=True)
        total = float(weights @ np.square(misses).sum(axis=1))
        return cls(np.ascontiguousarray(misses.T), weights, unit if len(distinct) < len(y) else None, total)

    def first(self, count: int) -> Misses:
        """Of the first rows only, each taken by itself."""
        return Misses(self.values[:, :count], self.weights[:count], None, self.total)

    @cached_property
    def weighted(self) -> np.ndarray:
        return self.values * self.weights

    def without(self, bins: np.ndarray) -> Misses:
        """Less each bin's mean."""
        sizes = np.bincount(bins, self.weights) + _PRIOR_ROWS
        means = np.array([np.bincount(bins, misses) / sizes for misses in self.weighted])
        return replace(self, values=self.values - means[:, bins])

    def roughly_explained_by(self, bins: np.ndarray) -> float:
        """Only for ranking: it takes all rows to be unrelated, and equally noisy."""
        sizes = np.bincount(bins, self.weights)
        squares = sum(np.bincount(bins, misses) ** 2 for misses in self.weighted)
        by_luck = self._luck_of_a_bin * np.sum(sizes / (sizes + _PRIOR_ROWS))
        return float(np.sum(squares / (sizes + _PRIOR_ROWS)) - by_luck)

    def explained_by(self, bins: np.ndarray) -> Explained:
        """Within each bin, it sums the products of different units' misses. By luck alone those average 0."""
        cell, bin_of_cell = np.arange(len(bins)), bins
        if self.units is not None:
            keys, cell = np.unique(bins * len(bins) + self.units, return_inverse=True)
            bin_of_cell = keys // len(bins)

        def by_bin(of_cells: np.ndarray) -> np.ndarray:
            return np.bincount(bin_of_cell, of_cells)

        sizes, products, variances = np.bincount(bins, self.weights) + _PRIOR_ROWS, 0.0, []
        for misses in self.weighted:
            sums, usual = np.bincount(cell, misses), np.bincount(cell, self.weights**2)
            usual *= (sums @ sums) / usual.sum()
            products += np.sum((by_bin(sums) ** 2 - by_bin(sums**2)) / sizes)
            # A bin with no row of a rare class has misses that are tiny and all of one sign, which shows nothing.
            spreads = (by_bin(squares) ** 2 - by_bin(squares**2) for squares in (sums**2, usual))
            variances.append(2 * np.maximum(0, np.maximum(*spreads)) / sizes**2)
        return Explained(float(products) / (self.total or 1), _evidence(products, np.concatenate(variances)))

    @cached_property
    def _luck_of_a_bin(self) -> float:
        return float(np.square(self.weighted).sum() / self.weights.sum())


def _evidence(total: float, variances: np.ndarray) -> float:
    """The total is a sum of centred χ² terms. It is matched to one χ² (Pearson), and that to a normal (Wilson)."""
    if not (variance := float(variances.sum())) > 0:
        return 0.0
    freedom = 1 / float(np.sum((variances / variance) ** 1.5)) ** 2
    ratio, spread = 1 + total * math.sqrt(2 / (variance * freedom)), 2 / (9 * freedom)
    return (math.cbrt(ratio) - 1 + spread) / math.sqrt(spread)
