"""L1, L2 and dropout. Strengths are λ/m, for m training rows, whatever the batch size."""

import numpy as np

from .arrays import Array, Namespace


def penalty(weights: Array, l1: float, l2: float) -> Array:
    """l1·Σ|W| + l2/2·ΣW² over the last axis."""
    total = 0.0
    if l1:
        total += l1 * abs(weights).sum(axis=-1)
    if l2:
        total += l2 / 2 * (weights * weights).sum(axis=-1)
    return total


def add_l2_gradient(xp: Namespace, weights: Array, gradient: Array, l2: Array, scratch: Array) -> None:
    """dW += l2·W."""
    gradient += xp.multiply(weights, l2, out=scratch)


def soft_threshold(xp: Namespace, weights: Array, threshold: Array) -> None:
    """L1's step: move each weight toward zero by `threshold`, and stop there. A step along sign(W) would overshoot."""
    weights -= xp.minimum(xp.maximum(weights, -threshold), threshold)


def dropout_cutoffs(keep_probs: np.ndarray, dither: np.ndarray) -> np.ndarray:
    """How many of a random byte's 256 values keep a unit.

    Bytes are the cheapest randomness there is, but give only 256ths. Rounding up or down by a `dither` drawn from
    [0, 1) makes the chance exactly keep_prob.
    """
    return np.floor(256 * keep_probs + dither)


def dropout_mask(kept: Array, scale: Array, out: Array) -> Array:
    """Inverted dropout: 0 for a dropped unit and scale = 1/keep_prob for a kept one, so the mean is unchanged."""
    out[...] = kept
    out *= scale
    return out
