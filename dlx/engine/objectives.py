"""What the logits mean, and how wrong they are: a number, a sigmoid for two classes, or a softmax for more."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from .arrays import Value
from .formulas.activations import linear, sigmoid
from .formulas.losses import absolute_delta, matched_delta, odds, smoothed, squared_delta

Delta = Callable[[Value, Value, Value], Value]


@dataclass(frozen=True)
class Objective(ABC):
    """Logits z are (..., outputs). y is each row's class number, or its standardised target."""

    loss: str  # cross_entropy | squared_error | absolute_error

    @property
    def outputs(self) -> int:
        return 1

    @property
    @abstractmethod
    def unit(self) -> Callable[[Value], Value] | None:
        """The activation of an output that stands alone. None under a softmax."""

    @property
    @abstractmethod
    def delta(self) -> Delta:
        """The formula of ∂loss/∂z."""

    @abstractmethod
    def losses(self, z: np.ndarray, y: np.ndarray, smoothing: float = 0.0) -> np.ndarray:
        """Each row's."""

    @abstractmethod
    def decide(self, z: np.ndarray) -> np.ndarray:
        """The likeliest class, or the number, for each row of z (rows, outputs)."""

    def average(self, logits: Sequence[np.ndarray], weights: Sequence[float] = ()) -> np.ndarray:
        """The logits of several members' weighted mean prediction. With no weights, they count alike."""
        if 0 in weights:
            logits, weights = list(compress(logits, weights)), list(filter(None, weights))
        if len(logits) == 1:
            return logits[0]
        stacked = np.stack(logits)
        return self._average(stacked, np.array(weights, stacked.dtype) if len(set(weights)) > 1 else None)

    @abstractmethod
    def _average(self, logits: np.ndarray, weights: np.ndarray | None) -> np.ndarray: ...


class LinearOutput(Objective):
    @property
    def unit(self) -> Callable[[Value], Value]:
        return linear

    @property
    def delta(self) -> Delta:
        return absolute_delta if self.loss == "absolute_error" else matched_delta

    def losses(self, z: np.ndarray, y: np.ndarray, smoothing: float = 0.0) -> np.ndarray:
        """|z − y|, or ½(z − y)²."""
        misses = z[..., 0] - y.astype(z.dtype)
        return np.abs(misses) if self.loss == "absolute_error" else 0.5 * np.square(misses)

    def decide(self, z: np.ndarray) -> np.ndarray:
        return z[:, 0]

    def _average(self, logits: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        return np.average(logits, axis=0, weights=weights)


@dataclass(frozen=True)
class ClassOutputs(Objective):
    classes: int

    @property
    def delta(self) -> Delta:
        return squared_delta if self.loss == "squared_error" else matched_delta

    def log_probabilities(self, z: np.ndarray) -> np.ndarray:
        """(..., classes)."""
        scores = self.scores_of(z)
        shifted = scores - scores.max(axis=-1, keepdims=True)
        return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))

    def scores_of(self, z: np.ndarray) -> np.ndarray:
        """A score for each class, whose softmax is the prediction."""
        return z

    def logits_of(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def _average(self, logits: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        log_p = self.log_probabilities(logits)
        top = log_p.max(axis=0)
        return self.logits_of(top + np.log(np.average(np.exp(log_p - top), axis=0, weights=weights)))


class SigmoidOutput(ClassOutputs):
    """Two classes share one logit, which is the log odds of the second."""

    @property
    def unit(self) -> Callable[[Value], Value]:
        return sigmoid

    def losses(self, z: np.ndarray, y: np.ndarray, smoothing: float = 0.0) -> np.ndarray:
        """½(a − t)², or −t·log a − (1 − t)·log(1 − a) in a form that cannot overflow."""
        z, t = z[..., 0], smoothed(y.astype(z.dtype), smoothing, 2)
        if self.loss == "squared_error":
            return 0.5 * np.square(sigmoid(z) - t)
        return np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z))) - t * z

    def decide(self, z: np.ndarray) -> np.ndarray:
        return (z[:, 0] > 0).astype(np.intp)

    def scores_of(self, z: np.ndarray) -> np.ndarray:
        return np.concatenate([np.zeros_like(z), z], axis=-1)

    def logits_of(self, scores: np.ndarray) -> np.ndarray:
        return scores[..., 1:] - scores[..., :1]


class SoftmaxOutputs(ClassOutputs):
    @property
    def outputs(self) -> int:
        return self.classes

    @property
    def unit(self) -> None:
        return None

    def losses(self, z: np.ndarray, y: np.ndarray, smoothing: float = 0.0) -> np.ndarray:
        """½‖a − t‖², or −Σ t·log a."""
        if self.loss == "cross_entropy" and not smoothing:  # this runs every epoch, so it does without one-hot targets
            shifted = z - z.max(axis=-1, keepdims=True)
            of_true_class = shifted[..., np.arange(len(y)), y.astype(np.intp, copy=False)]
            return np.log(np.exp(shifted, out=shifted).sum(axis=-1)) - of_true_class
        t = smoothed((y[..., None] == np.arange(self.classes)).astype(z.dtype), smoothing, self.classes)
        if self.loss == "cross_entropy":
            return -(t * self.log_probabilities(z)).sum(axis=-1)
        each = odds(z, z.max(axis=-1, keepdims=True))
        return 0.5 * np.square(each / each.sum(axis=-1, keepdims=True) - t).sum(axis=-1)

    def decide(self, z: np.ndarray) -> np.ndarray:
        if z.flags.c_contiguous or self.classes > 255:
            return z.argmax(axis=1)
        # For logits stored class by class, argmax would copy them. The first top class is furthest from the end.
        from_end = np.arange(self.classes, 0, -1, dtype=np.uint8)
        furthest = ((z == z.max(axis=1, keepdims=True)) * from_end).max(axis=1, initial=1)
        return self.classes - furthest.astype(np.intp)
