"""A list of layers bound to arrays: the forward and backward pass, for K networks of one shape at once."""

import numpy as np

from .arrays import Array, Operation, zeros
from .device import Device
from .formulas.dropout import Dropout, cutoffs
from .layers.layer import Workspace
from .layout import Layout


class Network:
    """Reads theta (K, P) and x (K, rows, inputs). All memory is allocated up front, so a step is arithmetic alone."""

    def __init__(self, layout: Layout, theta: Array, x: Array, device: Device, keep_probs: Array = 1.0) -> None:
        """`keep_probs` is (layers, K)."""
        xp, (members, rows, _) = device.xp, x.shape
        keep_probs = np.broadcast_to(keep_probs, (len(layout.layers), members))
        self.layout, self.xp = layout, xp
        self.dropout_keys = zeros(xp, keep_probs.shape, np.uint32)
        self.workspaces: list[Workspace] = []
        for parameters, layer, key, keep_prob in zip(
            layout.by_layer(theta), layout.layers, self.dropout_keys, keep_probs, strict=True
        ):
            dropout = Dropout(key, xp.asarray(cutoffs(keep_prob)), xp.asarray((1 / keep_prob).astype(theta.dtype)))
            a = zeros(xp, (members, rows, layer.outputs), theta.dtype)
            self.workspaces.append(Workspace(device, parameters, x, a, dropout))
            x = a
        self.logits = x

    def forward(self, training: bool) -> list[Operation]:
        """From x to the logits."""
        pairs = zip(self.layout.layers, self.workspaces, strict=True)
        return [operation for layer, work in pairs for operation in layer.forward(work, training)]

    def backward(self, delta: Array, gradient: Array) -> list[Operation]:
        """From delta = ∂J/∂logits to the gradient (K, P), after a forward pass for training."""
        operations: list[Operation] = []
        stages = list(zip(self.layout.layers, self.workspaces, self.layout.by_layer(gradient), strict=True))
        for layer, work, gradients in reversed(stages):
            work.gradients, work.da = gradients, delta
            if work is not self.workspaces[0]:
                work.dx = delta = zeros(self.xp, work.x.shape, work.x.dtype)
            operations += layer.backward(work)
        return operations
