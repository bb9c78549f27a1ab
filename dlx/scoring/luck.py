"""Telling what a model has learnt from what luck would give it."""

import numpy as np

from ..tasks.task import Task, Weights
from .intervals import variance_of

IN_COMMON = 0.5  # about how much of the noise that one fold's member fits, another's fits too
_USUAL_FREEDOM = 25.0  # about how many directions a regularised model fits to noise


def shared_luck(gain: float, variance: float) -> float:
    """The variance that an out-of-fold gain has beyond its rows' own, as a share of that.

    Two rows that are alike by chance help each other: each trains the model that scores the other. So luck counts
    twice in whatever part of a gain is fitted noise. That is all of a gain near zero, and little of a clear one.
    """
    return IN_COMMON * _USUAL_FREEDOM / (_USUAL_FREEDOM + gain**2 / variance) if variance > 0 else 0.0


def signal(task: Task, logits: np.ndarray, y: np.ndarray, weights: Weights, units: np.ndarray | None) -> float:
    """How clearly the predictions rank the rows as their labels do, in standard errors. With two classes, by AUC."""
    beliefs = task.beliefs(logits)
    labels = -task.misses(np.zeros(beliefs.shape), y)
    weights = np.ones(len(y)) if weights is None else weights
    agreement = weights * np.vecdot(
        _centred_ranks(beliefs[:, -labels.shape[1] :], weights), _centred_ranks(labels, weights)
    )
    variance = variance_of(agreement - weights * agreement.sum() / weights.sum(), units)
    return float(agreement.sum() / np.sqrt(variance)) if variance > 0 else 0.0


def _centred_ranks(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    ranks = np.empty(columns.shape)
    for index, column in enumerate(columns.T):
        place = np.unique(column, return_inverse=True)[1]
        shares = np.bincount(place, weights) / weights.sum()
        ranks[:, index] = (np.cumsum(shares) - shares / 2 - 0.5)[place]
    return ranks
