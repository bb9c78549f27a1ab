"""What the logits mean, and how wrong they are. One output is a number or a sigmoid; more are a softmax."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import exp, maximum, where

from .activations import linear, sigmoid
from .arrays import Array, Namespace, Value

# exp(−40) is lost beside 1 even in float64, and anything smaller would breed slow subnormal numbers.
NEGLIGIBLE_LOGIT = -40.0


def odds(z: Value, top: Value) -> Value:
    """Against the class with the top logit. Softmax is these over their sum."""
    return exp(maximum(z - top, NEGLIGIBLE_LOGIT))


def smoothed(t: Value, smoothing: Value, classes: Value) -> Value:
    return t * (1.0 - smoothing) + smoothing / classes


def matched_delta(a: Value, t: Value, overlap: Value) -> Value:
    """∂loss/∂z wherever the loss matches the output unit."""
    return a - t


def squared_delta(a: Value, t: Value, overlap: Value) -> Value:
    """∂loss/∂z for ½‖a − t‖² of probabilities. `overlap` is Σ a·(a − t) over the row."""
    return a * (a - t - overlap)


def absolute_delta(a: Value, t: Value, overlap: Value) -> Value:
    """∂loss/∂z for |a − t|, whose least lies at the median."""
    return where(a > t, 1.0, where(a < t, -1.0, a - t))


@dataclass(frozen=True)
class Objective:
    classes: int  # 0 for regression
    loss: str  # cross_entropy | squared_error | absolute_error

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1

    @property
    def unit(self) -> Callable[[Value], Value]:
        """The activation of a lone output."""
        return sigmoid if self.classes else linear

    @property
    def delta(self) -> Callable[[Value, Value, Value], Value]:
        if self.loss == "absolute_error":
            return absolute_delta
        return squared_delta if self.classes and self.loss == "squared_error" else matched_delta

    def targets(self, xp: Namespace, y: Array, smoothing: Value, dtype: np.dtype) -> Array:
        """t (..., outputs) for y (...): the number, or the class one-hot and smoothed."""
        t = y[..., None] == xp.arange(self.classes) if self.classes > 2 else y[..., None]
        return smoothed(t.astype(dtype), smoothing, max(1, self.classes))

    def activated(self, z: Array) -> Array:
        """The prediction a, for logits (..., outputs)."""
        if self.outputs == 1:
            return self.unit(z)
        each = odds(z, z.max(axis=-1, keepdims=True))
        return each / each.sum(axis=-1, keepdims=True)

    def losses(self, z: np.ndarray, y: np.ndarray, smoothing: float = 0.0) -> np.ndarray:
        """Each row's loss (...,): −Σ t·log a, from the logits; ½‖a − t‖²; or |a − t|."""
        if self.classes > 2 and self.loss == "cross_entropy" and not smoothing:
            # This runs every epoch, so it does without one-hot targets.
            shifted = z - z.max(axis=-1, keepdims=True)
            own = shifted[..., np.arange(len(y)), y]
            return np.log(np.exp(shifted, out=shifted).sum(axis=-1)) - own
        t = self.targets(np, y, smoothing, z.dtype)
        if self.loss == "absolute_error":
            return np.abs(z - t)[..., 0]
        if self.loss == "squared_error":
            return 0.5 * np.square(self.activated(z) - t).sum(axis=-1)
        if self.classes == 2:
            return (np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z))) - t * z)[..., 0]
        return -(t * self.log_probabilities(z)).sum(axis=-1)

    def decide(self, z: np.ndarray) -> np.ndarray:
        """The likeliest class, or the number, for each row of z (rows, outputs)."""
        if self.classes <= 2:
            return (z[:, 0] > 0).astype(np.intp) if self.classes else z[:, 0]
        if z.flags.c_contiguous or self.classes > 255:
            return z.argmax(axis=1)
        # For logits stored class by class, argmax would copy them. The first top class is furthest from the end.
        from_end = np.arange(self.classes, 0, -1, dtype=np.uint8)
        furthest = ((z == z.max(axis=1, keepdims=True)) * from_end).max(axis=1, initial=1)
        return self.classes - furthest.astype(np.intp)

    def log_probabilities(self, z: np.ndarray) -> np.ndarray:
        """(..., classes), also when two classes share one logit."""
        if self.classes == 2:
            z = np.concatenate([np.zeros_like(z), z], axis=-1)
        shifted = z - z.max(axis=-1, keepdims=True)
        return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))

    def average(self, logits: list[np.ndarray]) -> np.ndarray:
        """The logits of an ensemble's mean prediction."""
        if len(logits) == 1:
            return logits[0]
        if not self.classes:
            return np.mean(logits, axis=0)
        log_p = self.log_probabilities(np.stack(logits))
        top = log_p.max(axis=0)
        log_mean = top + np.log(np.exp(log_p - top).mean(axis=0))
        return log_mean if self.classes > 2 else log_mean[:, 1:] - log_mean[:, :1]
