"""What one forward and backward pass shows about each layer."""

from dataclasses import dataclass

import numpy as np

from .member import Member
from .network import Network

ROWS = 1024
_SATURATED_SLOPE = {"sigmoid": 0.01, "tanh": 0.04}  # 4% of the steepest


@dataclass(frozen=True)
class LayerHealth:
    layer: int
    units: int
    activation_spread: float  # standard deviation; of the logits in the last layer
    gradient_norm: float  # ‖dW‖
    signal: float  # root mean square of δ, the gradient that reaches the layer
    dead: float  # share of units that pass no gradient on any row
    saturated: float  # share of sigmoid or tanh outputs on the flat part of the curve


def layer_health(member: Member, theta: np.ndarray) -> list[LayerHealth]:
    """Measured in float64, where an exploding network's figures still fit."""
    layout, objective = member.plan.layout, member.plan.objective
    rows = member.sample_rows[:: -(-len(member.sample_rows) // ROWS)]
    x = np.empty((1, len(rows), layout.sizes[0]), member.plan.dtype)
    member.source.fill(rows, x[0])
    x, theta = x.astype(np.float64), theta.astype(np.float64)[None]
    network = Network(layout, theta, len(rows), np.zeros_like(theta))

    with np.errstate(all="ignore"):
        logits = network.forward(x)
        spreads = [a.std() for a in network.a]
        delta = objective.delta(np, logits, objective.targets(np, member.source.y[rows][None], None, x.dtype))
        delta /= len(rows)
        network.backward(delta)
        norms = [np.linalg.norm(dW) for dW in network.dW]
        signals = [len(rows) * np.sqrt(np.mean(delta**2)) for delta in network.a]
    dead = [(np.abs(slope[0]).max(axis=0) < 1e-6).mean() for slope in network.slope]
    flat = [_SATURATED_SLOPE.get(activation, -np.inf) for activation in layout.activations]
    saturated = [(slope < limit).mean() for slope, limit in zip(network.slope, flat, strict=True)]
    figures = np.nan_to_num([spreads, norms, signals, [*dead, 0], [*saturated, 0]], nan=1e100).clip(0, 1e100)
    return [LayerHealth(index + 1, units, *figures[:, index].tolist()) for index, units in enumerate(layout.sizes[1:])]
