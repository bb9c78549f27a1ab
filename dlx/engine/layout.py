"""A network's shape, and where each tensor lies in its one flat vector of parameters."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from .arrays import Array, padded


@dataclass(frozen=True)
class Layout:
    """θ holds every W and then every b, so that a penalty covers one slice and an update one loop."""

    sizes: tuple[int, ...]  # inputs, hidden layers, outputs
    activations: tuple[str, ...]  # one per hidden layer
    scaling: float = 0.0  # if set, input i is multiplied by exp(scaling·s[i]), and s is learnt too

    @cached_property
    def fans(self) -> list[tuple[int, int]]:
        """(fan_in, fan_out) of each layer."""
        return list(pairwise(self.sizes))

    @cached_property
    def _starts(self) -> list[int]:
        lengths = [fan_in * fan_out for fan_in, fan_out in self.fans] + list(self.sizes[1:])
        lengths += [self.sizes[0]] if self.scaling else []
        return [0, *accumulate(map(padded, lengths))]

    @property
    def size(self) -> int:
        """P. It includes a few unused zeros, which align each tensor."""
        return self._starts[-1]

    @property
    def weights_end(self) -> int:
        return self._starts[len(self.fans)]

    @property
    def parameters(self) -> int:
        return sum((fan_in + 1) * fan_out for fan_in, fan_out in self.fans)

    @property
    def hidden(self) -> tuple[int, ...]:
        return self.sizes[1:-1]

    def weights(self, theta: Array) -> list[Array]:
        """Views (..., fan_in, fan_out) of theta (..., P)."""
        return [
            theta[..., start : start + fan_in * fan_out].reshape(*theta.shape[:-1], fan_in, fan_out)
            for start, (fan_in, fan_out) in zip(self._starts, self.fans, strict=False)
        ]

    def biases(self, theta: Array) -> list[Array]:
        """Views (..., fan_out) of theta (..., P)."""
        starts = self._starts[len(self.fans) :]
        return [theta[..., start : start + size] for start, size in zip(starts, self.sizes[1:], strict=False)]

    def input_scales(self, theta: Array) -> Array:
        """A view of s (..., inputs)."""
        return theta[..., self._starts[-2] : self._starts[-2] + self.sizes[0]]

    def folded(self, theta: np.ndarray) -> tuple["Layout", np.ndarray]:
        """The same network as a plain one, with the input scales multiplied into the first weights."""
        plain = replace(self, scaling=0.0)
        folded = theta[..., : plain.size].copy()
        if self.scaling:
            plain.weights(folded)[0] *= np.exp(self.scaling * self.input_scales(theta))[..., None]
        return plain, folded

    def tensors(self, theta: Array) -> dict[str, Array]:
        """The same views by name: W1, b1, W2, ..."""
        layers = enumerate(zip(self.weights(theta), self.biases(theta), strict=True), start=1)
        named = {name: view for number, (W, b) in layers for name, view in ((f"W{number}", W), (f"b{number}", b))}
        return {"s1": self.input_scales(theta)} | named if self.scaling else named
