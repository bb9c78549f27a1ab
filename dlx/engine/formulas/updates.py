"""From a gradient to a new weight, as formulas: L2, clipping, the update rule, weight decay and L1.

A rule takes the gradient g and its moments m and v. It returns how far the weight goes downhill and how far L1
pulls it toward zero, both per unit of learning rate, and then the new moments.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from numpy import maximum, minimum, sqrt, where

from ..arrays import Array, Value

EPSILON = 1e-8
# The product of two smaller numbers is subnormal in float32, and on those some processors are many times slower.
NEGLIGIBLE = 1e-19

Moved = tuple[Value, Value, Value, Value]


class Strengths(NamedTuple):
    """A member's own. For a bias, l1, l2 and decay are 0."""

    rate: Value
    l1: Value  # λ/m for m training rows, whatever the batch size
    l2: Value
    decay: Value
    clip: Value  # what clipping multiplies this step's gradient by


class Step(NamedTuple):
    """What all members share at step t."""

    schedule: Value  # share of the learning rate
    beta1: Value
    beta2: Value
    mean1: Value  # 1/(1 + β₁ + … + β₁ᵗ⁻¹), which turns the decaying sum m into a mean
    mean2: Value


def sgd(g: Value, m: Value, v: Value, l1: Value, step: Step) -> Moved:
    """θ −= α·g"""
    return g, l1, m, v


def momentum(g: Value, m: Value, v: Value, l1: Value, step: Step) -> Moved:
    """θ −= α·m. A steady gradient moves θ by α/(1 − β), so L1 must too."""
    m = step.beta1 * m + g
    return m, l1 / (1.0 - step.beta1), m, v


def adam(g: Value, m: Value, v: Value, l1: Value, step: Step) -> Moved:
    """θ −= α·m̂/(√v̂ + ε), where m̂ and v̂ are decaying means of g and g²."""
    m = step.beta1 * m + g
    v = step.beta2 * v + g * g
    # Kept at l1 or more, or a weight that has had no gradient yet would be pulled to zero in one step.
    scale = 1.0 / maximum(sqrt(v * step.mean2) + EPSILON, l1)
    return scale * m * step.mean1, scale * l1, m, v


class UpdateRule(NamedTuple):
    move: Callable[[Value, Value, Value, Value, Step], Moved]
    moments: int  # how many of m and v it keeps


# Under Muon, hidden layers take the steps of muon.py, and all other tensors Adam's.
UPDATE_RULES = {
    "adam": UpdateRule(adam, 2),
    "sgd": UpdateRule(sgd, 0),
    "momentum": UpdateRule(momentum, 1),
    "muon": UpdateRule(adam, 2),
}


@cache
def update_by(rule: UpdateRule) -> Callable[..., tuple[Value, Value, Value]]:
    """The whole update of one weight, which gives the new w, m and v."""
    move = rule.move

    def update(w: Value, g: Value, m: Value, v: Value, strengths: Strengths, step: Step) -> tuple[Value, Value, Value]:
        rate = strengths.rate * step.schedule
        downhill, l1_pull, m, v = move(strengths.clip * with_l2(g, w, strengths.l2), m, v, strengths.l1, step)
        w = w - rate * (downhill + strengths.decay * w)
        w = soft_threshold(w, rate * l1_pull)
        return flushed(w), flushed(m), flushed(v)

    return update


def with_l2(g: Value, w: Value, l2: Value) -> Value:
    return g + l2 * w


def soft_threshold(w: Value, threshold: Value) -> Value:
    """L1's step: move toward zero by `threshold`, and stop there. A step along sign(w) would overshoot."""
    return w - minimum(maximum(w, -threshold), threshold)


def flushed(value: Value) -> Value:
    return where(abs(value) < NEGLIGIBLE, 0.0, value)


def penalty(weights: Array, l1: float, l2: float) -> Array:
    """What the cost includes besides the loss: l1·Σ|W| + l2/2·ΣW², over the last axis."""
    total = 0.0
    if l1:
        total += l1 * abs(weights).sum(axis=-1)
    if l2:
        total += l2 / 2 * (weights * weights).sum(axis=-1)
    return total
