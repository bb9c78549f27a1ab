"""Giving batch norm its statistics back, when training starts from a saved model that had them folded away."""

import numpy as np

from .arrays import run
from .device import NUMPY
from .layers.layer import Role
from .network import Network
from .trainee import Trainee


def adopt_statistics(member: Trainee) -> None:
    """Its predictions stay as they are. Without this, the first batch would rescale every channel."""
    layout, rows = member.plan.layout, member.train_rows
    if not any(slot.parameter.role == Role.STATE for slot in layout.slots):
        return
    rows = rows[:: -(-len(rows) // layout.block_rows)]
    x = np.empty((1, len(rows), layout.inputs), member.plan.dtype)
    member.source.fill(rows, x[0])
    network = Network(layout, member.state.theta[None], x, NUMPY)
    with np.errstate(all="ignore"):
        run(network.forward(training=False))
        for layer, work in zip(layout.layers, network.workspaces, strict=True):
            layer.adopt_statistics(work)
