"""Making probabilities mean what they say, by temperature scaling on dev."""

import numpy as np

from ..engine.losses import Objective
from ..model.head import Calibration

_BINS = 10


def fit_calibration(objective: Objective, logits: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> Calibration:
    """`weights` are the class weights that training used, which tilt the probabilities by just their own ratio."""
    if not objective.classes:
        return Calibration()
    offsets = np.zeros(objective.classes) if weights is None else -np.log(weights)
    step = max(1, len(y) * objective.classes // 2**20)
    log_p, y = objective.log_probabilities(logits[::step].astype(np.float64)).clip(-1e4), y[::step]
    # As in Platt's method, labels are doubted by one row's worth, so that a perfect dev set does not give certainty.
    doubt = 1 / (len(y) + 2)
    wanted = (1 - doubt) * log_p[np.arange(len(y)), y].mean() + doubt * log_p.mean()

    # The log loss is convex in 1/temperature, and its slope is E[log p] − wanted.
    low, high = np.log(1 / 100), np.log(20)
    for _ in range(16):
        middle = (low + high) / 2
        p = np.exp(np.exp(middle) * log_p + offsets)
        slope = (np.vecdot(p, log_p) / p.sum(axis=1)).mean() - wanted
        low, high = (low, middle) if slope > 0 else (middle, high)
    return Calibration(float(np.exp(-(low + high) / 2)), () if weights is None else tuple(offsets.tolist()))


def reliability(probabilities: np.ndarray, y: np.ndarray) -> list[tuple[float, float, int]]:
    """By bin: the mean stated probability, how often it came true, and the rows.

    With two classes it is the probability of the last; with more, that of the predicted class.
    """
    named = np.ones(len(y), np.intp) if probabilities.shape[1] == 2 else probabilities.argmax(axis=1)
    stated = probabilities[np.arange(len(y)), named]
    bins = np.minimum(stated * _BINS, _BINS - 1).astype(int)
    groups = [bins == index for index in np.unique(bins)]
    return [(float(stated[rows].mean()), float((named == y)[rows].mean()), int(rows.sum())) for rows in groups]
