"""What the logits mean, and how wrong they are. One output is a number or a sigmoid; more are a softmax."""

from dataclasses import dataclass

import numpy as np

from .activations import logistic
from .arrays import Array, Namespace, output_zeros

# exp(−40) is lost beside 1 even in float64, and anything smaller would breed slow subnormal numbers.
_NEGLIGIBLE_LOGIT = -40.0


@dataclass(frozen=True)
class Objective:
    classes: int  # 0 for regression
    loss: str  # cross_entropy | squared_error

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1

    def targets(self, xp: Namespace, y: Array, smoothing: Array, dtype: np.dtype) -> Array:
        """t (K, rows, outputs) for y (K, rows): the number, or the class one-hot and smoothed by (K, 1, 1) or None."""
        if self.classes > 2:
            t = output_zeros(xp, len(y), y.shape[1], self.classes, dtype)
            t[xp.arange(len(y))[:, None], xp.arange(y.shape[1]), y] = 1
        else:
            t = y[..., None].astype(dtype)
        if self.classes and smoothing is not None:
            t *= 1 - smoothing
            t += smoothing / self.classes
        return t

    def activate(self, xp: Namespace, z: Array) -> Array:
        """Turn logits (..., outputs) into the prediction a, in place."""
        if self.classes == 2:
            logistic(xp, z)
        elif self.classes:
            z -= z.max(axis=-1, keepdims=True)
            xp.maximum(z, _NEGLIGIBLE_LOGIT, out=z)
            xp.exp(z, out=z)
            z /= z.sum(axis=-1, keepdims=True)
        return z

    def delta(self, xp: Namespace, z: Array, t: Array) -> Array:
        """Turn logits into each row's ∂loss/∂z, in place. It is a − t wherever the loss matches the output unit."""
        a = self.activate(xp, z)
        if self.loss == "cross_entropy" or not self.classes:
            a -= t
        elif self.classes == 2:
            a *= (1 - a) * (a - t)
        else:
            a *= (a - t) - ((a - t) * a).sum(axis=-1, keepdims=True)
        return a

    def losses(self, z: np.ndarray, t: np.ndarray) -> np.ndarray:
        """Each row's loss (...,): −Σ t·log a, from the logits, or ½‖a − t‖²."""
        if self.loss == "squared_error":
            return 0.5 * np.square(self.activate(np, z.copy()) - t).sum(axis=-1)
        if self.classes == 2:
            return (np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z))) - t * z)[..., 0]
        return -(t * self.log_probabilities(z)).sum(axis=-1)

    def score(self, z: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's loss, and its error: 1 for a wrong class, or the squared residual. z is (rows, outputs)."""
        if self.classes > 2 and self.loss == "cross_entropy":
            # This runs every epoch, so it does without one-hot targets, and without argmax unless classes tie.
            shifted = z - z.max(axis=1, keepdims=True)
            own = shifted[np.arange(len(y)), y]
            wrong = own < 0 if np.count_nonzero(shifted == 0) == len(y) else self.decide(z) != y
            return np.log(np.exp(shifted, out=shifted).sum(axis=1)) - own, wrong.astype(z.dtype)
        losses = self.losses(z, self.targets(np, y[None], None, z.dtype)[0])
        return losses, (self.decide(z) != y).astype(z.dtype) if self.classes else 2 * losses

    def decide(self, z: np.ndarray) -> np.ndarray:
        """The predicted class, or number, of each row."""
        if self.classes > 2:
            return z.argmax(axis=-1)
        return (z[..., 0] > 0).astype(np.intp) if self.classes else z[..., 0]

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
