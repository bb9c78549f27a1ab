"""How a row's loss changes with its logits z, given its prediction a and its target t."""

from numpy import exp, maximum, where

from ..arrays import Value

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
