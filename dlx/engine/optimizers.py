"""From a gradient to new weights: L2, clipping, weight decay, the update rule, and L1."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .arrays import Array, zeros
from .devices import Device
from .member import Plan, Settings, column
from .regularizers import add_l2_gradient, soft_threshold

EPSILON = 1e-8


class SGD:
    """θ −= α·g. Each rule gives a direction, and folds its constants into one factor on α."""

    moments = 0

    def __init__(self, plan: Plan, xp: Any) -> None:
        self.xp = xp
        self.beta1, self.beta2 = (np.array(beta, plan.dtype) if xp is np else beta for beta in plan.betas)
        self.betas = plan.betas

    def begin(self, t: int) -> tuple[float, float]:
        """The factors on α at step t (from 1): for the direction, and for L1's threshold."""
        return 1.0, 1.0

    def direction(self, tile: "Tile") -> Array:
        return tile.gradient

    def threshold(self, tile: "Tile") -> Array:
        return tile.l1_step


class Momentum(SGD):
    """v = β·v + g;  θ −= α·v. A steady gradient moves θ by α/(1 − β), so L1 must too."""

    moments = 1

    def begin(self, t: int) -> tuple[float, float]:
        return 1.0, 1 / (1 - self.betas[0])

    def direction(self, tile: "Tile") -> Array:
        (v,) = tile.moments
        v *= self.beta1
        v += tile.gradient
        return v


class Adam(SGD):
    """m = β₁·m + (1 − β₁)·g;  v = β₂·v + (1 − β₂)·g²;  θ −= α·m̂/(√v̂ + ε), with m̂ = m/(1 − β₁ᵗ) and v̂ alike.

    The moments are kept without their (1 − β) factors, which saves two passes over them.
    """

    moments = 2

    def begin(self, t: int) -> tuple[float, float]:
        beta1, beta2 = self.betas
        root = math.sqrt((1 - beta2**t) / (1 - beta2))
        self.root, self.epsilon = root, EPSILON * root
        return root * (1 - beta1) / (1 - beta1**t), root

    def direction(self, tile: "Tile") -> Array:
        xp, g, (m, v) = self.xp, tile.gradient, tile.moments
        m *= self.beta1
        m += g
        v *= self.beta2
        v += xp.square(g, out=g)
        denominator = xp.sqrt(v, out=tile.scratch)
        denominator += self.epsilon
        if tile.has_l1:  # or a weight that has had no gradient yet would be thresholded to zero in one step
            xp.maximum(tile.weight_scratch, tile.l1 * self.root, out=tile.weight_scratch)
        return xp.divide(m, denominator, out=g)

    def threshold(self, tile: "Tile") -> Array:
        return tile.l1_step / tile.weight_scratch


RULES = {"sgd": SGD, "momentum": Momentum, "adam": Adam}


class Optimizer:
    def __init__(self, plan: Plan, settings: Sequence[Settings], theta: Array, device: Device) -> None:
        xp, dtype = device.xp, plan.dtype
        self.xp, self.rule, self.theta = xp, RULES[plan.optimizer](plan, xp), theta
        self.gradient = zeros(xp, theta.shape, dtype)
        self.moments = zeros(xp, (self.rule.moments, *theta.shape), dtype)

        self.rate = column(xp, [s.learning_rate for s in settings], dtype)
        self.l2 = column(xp, [s.l2 / plan.rows for s in settings], dtype)
        self.l1 = column(xp, [s.l1 / plan.rows for s in settings], dtype)
        self.decay_rate = column(xp, [s.learning_rate * s.weight_decay for s in settings], dtype)
        self.clip_norm = column(xp, [s.clip_norm or math.inf for s in settings], dtype)
        self.step_size, self.l1_step, self.shrink = (xp.zeros_like(self.rate) for _ in range(3))
        self.uses = {name for s in settings for name in ("l1", "l2", "weight_decay", "clip_norm") if getattr(s, name)}

        self.scratch = zeros(xp, (min(theta.size, device.tile_values),), dtype)
        self.tiles = [Tile(self, *at, plan.layout.weights_end) for at in _tiling(theta.shape, device.tile_values)]
        # Steps in which a moment that gets no gradient decays by 1e-18, from the flush's limit to about subnormal.
        self.flush_every = int(np.clip(math.log(1e-18) / math.log(max(min(plan.betas), 1e-3)), 16, 256))

    def step(self, t: int, schedule: float) -> None:
        """Apply the gradient as step t (from 1), at this share of the learning rate."""
        xp, rule, uses = self.xp, self.rule, self.uses
        if "clip_norm" in uses:
            self.add_l2_gradient()
            norm = xp.sqrt(self.gradient[:, None] @ self.gradient[:, :, None])[:, 0]
            self.gradient *= xp.minimum(1, self.clip_norm / (norm + 1e-6))
        direction_factor, threshold_factor = rule.begin(t)
        xp.multiply(self.rate, schedule * direction_factor, out=self.step_size)
        if "weight_decay" in uses:
            xp.subtract(1, self.decay_rate * schedule, out=self.shrink)
        if "l1" in uses:
            xp.multiply(self.rate * self.l1, schedule * threshold_factor, out=self.l1_step)

        for tile in self.tiles:
            if "l2" in uses and "clip_norm" not in uses:
                tile.add_l2_gradient()
            if "weight_decay" in uses:
                tile.weights *= tile.shrink
            tile.theta -= xp.multiply(rule.direction(tile), tile.step_size, out=tile.gradient)
            if "l1" in uses:
                soft_threshold(xp, tile.weights, rule.threshold(tile))
        if t % self.flush_every == 0:
            self.flush()

    def add_l2_gradient(self) -> None:
        for tile in self.tiles if "l2" in self.uses else ():
            tile.add_l2_gradient()

    def flush(self) -> None:
        """Zero what has decayed toward subnormal numbers, on which some processors are many times slower."""
        negligible = math.sqrt(np.finfo(self.theta.dtype).tiny)
        for tile in self.tiles:
            for values in (tile.theta, *tile.moments):
                values *= abs(values) > negligible


class Tile:
    """Views of a piece of the parameters, small enough to stay in cache through all the passes of a step."""

    def __init__(self, optimizer: Optimizer, members: slice, span: slice, weights_end: int) -> None:
        self.xp, self.has_l1 = optimizer.xp, "l1" in optimizer.uses
        self.theta, self.gradient = optimizer.theta[members, span], optimizer.gradient[members, span]
        self.moments = [moment[members, span] for moment in optimizer.moments]
        self.scratch = optimizer.scratch[: self.theta.size].reshape(self.theta.shape)
        weights = slice(max(0, weights_end - span.start))  # biases are never penalised
        self.weights, self.weight_gradient = self.theta[:, weights], self.gradient[:, weights]
        self.weight_scratch = self.scratch[:, weights]
        # A lone member's values are viewed as scalars, for which NumPy skips broadcasting.
        self.step_size, self.l1_step, self.shrink, self.l1, self.l2 = (
            values[members].reshape(() if len(self.theta) == 1 else (-1, 1))
            for values in (optimizer.step_size, optimizer.l1_step, optimizer.shrink, optimizer.l1, optimizer.l2)
        )

    def add_l2_gradient(self) -> None:
        add_l2_gradient(self.xp, self.weights, self.weight_gradient, self.l2, self.weight_scratch)


def _tiling(shape: tuple[int, int], most: int) -> Iterator[tuple[slice, slice]]:
    """Several whole members to a tile, or several tiles to a member."""
    members, size = shape
    together = max(1, most // size)
    for member in range(0, members, together):
        for start in range(0, size, most):
            yield slice(member, member + together), slice(start, start + most)
