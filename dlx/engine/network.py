"""The forward and backward pass, for K networks of one shape at once."""

import numpy as np

from .activations import ACTIVATIONS
from .arrays import Array, Namespace, output_zeros, zeros
from .layout import Layout


class Network:
    """Views of theta (K, P) and of its gradient, with working memory for batches of `rows` rows.

    Everything is allocated here, so that a step is arithmetic alone. Lists are indexed by layer, from 0.
    """

    def __init__(self, layout: Layout, theta: Array, rows: int, gradient: Array = None, xp: Namespace = np) -> None:
        self.xp, self.rows = xp, rows
        self.activations = [ACTIVATIONS[name] for name in layout.activations]
        self.W = layout.weights(theta)  # (K, fan_in, fan_out)
        self.b = [b[:, None] for b in layout.biases(theta)]  # (K, 1, fan_out)
        self.a = [zeros(xp, (len(theta), rows, units), theta.dtype) for units in layout.hidden]
        self.slope = [zeros(xp, a.shape, theta.dtype) for a in self.a]  # ∂a/∂z, dropout included
        self.a.append(output_zeros(xp, len(theta), rows, layout.sizes[-1], theta.dtype))
        self.scaling = layout.scaling
        if self.scaling:
            self.s = layout.input_scales(theta)[:, None]  # (K, 1, inputs)
            self.scaled = zeros(xp, (len(theta), rows, layout.sizes[0]), theta.dtype)
        if gradient is not None:
            self.ds: Array = layout.input_scales(gradient) if self.scaling else None
            self.dW = layout.weights(gradient)
            self.db = [db[:, None] for db in layout.biases(gradient)]
            self.W_T = [W.swapaxes(1, 2) for W in self.W]
            self.a_T = [a.swapaxes(1, 2) for a in self.a]
            self.ones = xp.ones((1, rows), theta.dtype)

    def forward(self, x: Array, dropout: list[Array] | None = None) -> Array:
        """Logits (K, rows, outputs) for x (K, rows, inputs).

        `dropout` holds a mask (K, rows, units) per hidden layer: 1/keep_prob where a unit is kept, and 0 elsewhere.
        """
        xp = self.xp
        a = self.x = xp.multiply(x, xp.exp(self.scaling * self.s), out=self.scaled) if self.scaling else x
        for layer, activate in enumerate(self.activations):
            a = xp.matmul(a, self.W[layer], out=self.a[layer])  # z = a·W + b
            a += self.b[layer]
            activate(xp, a, self.slope[layer])  # a = f(z)
            if dropout:
                a *= dropout[layer]
                self.slope[layer] *= dropout[layer]
        logits = xp.matmul(a, self.W[-1], out=self.a[-1])
        logits += self.b[-1]
        return logits

    def backward(self, delta: Array) -> None:
        """Fill the gradient, given delta = ∂J/∂logits from the last forward pass.

        Each layer's δ takes the place of its activations, which are no longer needed by then.
        """
        for layer in range(len(self.W) - 1, -1, -1):
            self._product(self.a_T[layer - 1] if layer else self.x.swapaxes(1, 2), delta, self.dW[layer])  # dW = aᵀ·δ
            self._product(self.ones, delta, self.db[layer])  # db = Σδ
            if layer:
                delta = self._product(delta, self.W_T[layer], self.a[layer - 1])  # δ = (δ·Wᵀ) ⊙ f′(z)
                delta *= self.slope[layer - 1]
        if self.scaling:  # scaling an input is scaling its row of W
            self.ds[...] = self.scaling * self.xp.einsum("kij,kij->ki", self.dW[0], self.W[0])

    def _product(self, left: Array, right: Array, out: Array) -> Array:
        # With one output unit or one row this is an outer product, for which matmul has only a slow loop.
        return (self.xp.multiply if left.shape[-1] == 1 else self.xp.matmul)(left, right, out=out)
