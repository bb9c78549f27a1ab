"""What one forward and backward pass shows about each layer."""

from dataclasses import dataclass

import numpy as np

from .arrays import run
from .device import NUMPY, Labels
from .layers.layer import Role
from .layout import Layout
from .network import Network
from .trainee import Trainee

ROWS = 1024
_CONVOLVED_VALUES = 2**20  # in all the rows. An image shows each channel many patches, so a few dozen are plenty.
_LEAST_IMAGES = 8
_LARGEST = 1e100


@dataclass(frozen=True)
class LayerHealth:
    layer: int
    units: int  # a convolution's are its channels
    activation_spread: float  # standard deviation; of the logits in the last layer
    gradient_norm: float  # ‖dW‖
    signal: float  # root mean square of δ, the gradient that reaches a unit; a channel's is its norm over the image
    dead: float  # share of units that pass no gradient on any row
    saturated: float  # share of sigmoid or tanh outputs on the flat part of the curve


def layer_health(member: Trainee, theta: np.ndarray, rows: np.ndarray) -> list[LayerHealth]:
    """Of the layers that have weights. It is measured in float64, where an exploding network's figures still fit."""
    layout = member.plan.layout
    rows = rows[:: -(-len(rows) // _most_rows(layout))]
    x = np.empty((1, len(rows), layout.inputs), member.plan.dtype)
    member.source.fill(rows, x[0])
    network = Network(layout, theta.astype(np.float64)[None], x.astype(np.float64), NUMPY)
    labels = Labels(member.source.y[rows][None], weight=np.ones((1, len(rows))), smoothing=np.zeros(1))
    delta = np.zeros_like(network.logits)

    found = []
    with np.errstate(all="ignore"):
        run(network.forward(training=True))
        NUMPY.output_delta(member.plan.objective, network.logits, labels, out=delta)()
        run(network.backward(delta, np.zeros((1, layout.size))))
        for number, (layer, work) in enumerate(zip(layout.layers, network.workspaces, strict=True), 1):
            if norms := [np.linalg.norm(work.gradients[p.name]) for p in layer.parameters if p.role == Role.WEIGHT]:
                signal = len(rows) * np.sqrt(layer.positions * np.mean(work.da**2))
                figures = np.nan_to_num([work.a.std(), np.linalg.norm(norms), signal, *layer.idle(work)], nan=_LARGEST)
                units = layer.outputs // layer.positions
                found.append(LayerHealth(number, units, *figures.clip(0, _LARGEST).tolist()))
    return found


def _most_rows(layout: Layout) -> int:
    convolved = sum(layer.outputs for layer in layout.layers if layer.positions > 1)
    return int(np.clip(_CONVOLVED_VALUES // max(1, convolved), _LEAST_IMAGES, ROWS))
