"""What each level of a category does to the target, believed as far as its rows allow (empirical Bayes).

A level's mean is shrunk toward the overall one by n/(n + λ), where λ is the variance within levels over that
between them. `cells` number each row's level from 0, and `targets` are (rows, outputs), centred.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

LEAST_ROWS = 2  # a level seen once may be someone's name
_PASSES = 4
_LEAST_SHRINKAGE, _MOST_SHRINKAGE = 0.1, 1e4


class LevelVariance(NamedTuple):
    shrinkage: float  # λ
    evidence: float  # that the levels differ at all, in standard errors


def level_variance(cells: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> LevelVariance:
    """By an analysis of variance, over the levels that repeat."""
    weights = weights * (np.bincount(cells, weights > 0)[cells] >= LEAST_ROWS)
    counts, rows = np.bincount(cells, weights), np.count_nonzero(weights)
    if (levels := np.count_nonzero(counts)) < 2:
        return LevelVariance(_MOST_SHRINKAGE, 0.0)
    targets = targets - weights @ targets / counts.sum()
    between = np.sum(_sums(cells, targets, weights)[counts > 0] ** 2 / counts[counts > 0, None])
    within = max(1e-9, (weights @ np.square(targets).sum(axis=1) - between) / (rows - levels))
    excess = between - (levels - 1) * within
    variance = max(1e-12, excess / (counts.sum() - counts @ counts / counts.sum()))
    luck = within * np.sqrt(2 * (levels - 1) * (rows - 1) / (rows - levels))
    return LevelVariance(float(np.clip(within / variance, _LEAST_SHRINKAGE, _MOST_SHRINKAGE)), float(excess / luck))


def shrunk_means(cells: np.ndarray, targets: np.ndarray, weights: np.ndarray, shrinkage: float) -> np.ndarray:
    """(levels, outputs). It is 0 for a level with too few rows."""
    trusted = np.bincount(cells, weights > 0) >= LEAST_ROWS
    return _sums(cells, targets, weights) * (trusted / (np.bincount(cells, weights) + shrinkage))[:, None]


def joint_effects(
    terms: Sequence[np.ndarray], targets: np.ndarray, weights: np.ndarray, shrinkages: Sequence[float]
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each term's means once the others are allowed for, by fitting them in turn; and what is left of the targets."""
    effects, left = [np.zeros((cells.max() + 1, targets.shape[1])) for cells in terms], targets.copy()
    for _ in range(_PASSES):
        for cells, effect, shrinkage in zip(terms, effects, shrinkages, strict=True):
            left += effect[cells]
            effect[...] = shrunk_means(cells, left, weights, shrinkage)
            left -= effect[cells]
    return effects, left


def _sums(cells: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(cells, weights * target) for target in targets.T])
