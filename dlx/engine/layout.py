"""A network's layers, and where each of their tensors lies in its one flat vector of parameters."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .arrays import Array, padded
from .layers.layer import Layer, Parameter, Role

_BLOCK_ROWS, _BLOCK_VALUES = 256, 2**21


class Slot(NamedTuple):
    layer: int  # from 1
    parameter: Parameter
    start: int

    @property
    def name(self) -> str:
        return f"{self.parameter.name}{self.layer}"

    @property
    def size(self) -> int:
        return math.prod(self.parameter.shape)

    def view(self, theta: Array) -> Array:
        """(..., *shape) of theta (..., P)."""
        return theta[..., self.start : self.start + self.size].reshape(*theta.shape[:-1], *self.parameter.shape)


@dataclass(frozen=True)
class Layout:
    """θ holds all tensors of one role together, so that a penalty covers one slice and an update two."""

    layers: tuple[Layer, ...]

    @cached_property
    def slots(self) -> list[Slot]:
        """In the order of the layers."""
        declared = [
            (number, parameter) for number, layer in enumerate(self.layers, 1) for parameter in layer.parameters
        ]
        starts, slots = list(self._role_starts), []
        for number, parameter in declared:
            slots.append(Slot(number, parameter, starts[parameter.role]))
            starts[parameter.role] += padded(slots[-1].size)
        return slots

    @cached_property
    def _role_starts(self) -> list[int]:
        """And, last, the end."""
        sizes = [
            (parameter.role, padded(math.prod(parameter.shape)))
            for layer in self.layers
            for parameter in layer.parameters
        ]
        return [sum(size for role, size in sizes if role < before) for before in range(len(Role) + 1)]

    @property
    def size(self) -> int:
        """P. It includes a few unused zeros, which align each tensor."""
        return self._role_starts[-1]

    @property
    def penalised(self) -> slice:
        return slice(0, self._role_starts[Role.BIAS])

    @property
    def unpenalised(self) -> slice:
        return slice(self._role_starts[Role.BIAS], self._role_starts[Role.STATE])

    @property
    def inputs(self) -> int:
        return self.layers[0].inputs

    @property
    def outputs(self) -> int:
        return self.layers[-1].outputs

    @cached_property
    def units(self) -> int:
        """Values in one row's inputs and in all its activations."""
        return self.inputs + sum(layer.outputs for layer in self.layers)

    @cached_property
    def widest(self) -> int:
        """Values in one row's largest activation."""
        return max(layer.outputs for layer in self.layers)

    @property
    def block_rows(self) -> int:
        """Rows to predict at once: enough for quick products, unless each is as large as a convolved photograph."""
        return max(1, min(_BLOCK_ROWS, _BLOCK_VALUES // self.widest))

    @cached_property
    def cost(self) -> int:
        """Multiplications in one row's forward pass."""
        return sum(layer.cost for layer in self.layers)

    @cached_property
    def parameters(self) -> int:
        """How many are learnt."""
        return sum(slot.size for slot in self.slots if slot.parameter.role != Role.STATE)

    @property
    def hidden_matrices(self) -> list[Slot]:
        """The W of each hidden layer and convolution. They lie side by side in θ."""
        return [slot for slot in self.slots if slot.parameter.name == "W" and slot.layer < len(self.layers)]

    def tensors(self, theta: Array) -> dict[str, Array]:
        """Views of theta (..., P) by name: W1, b1, W2, ..."""
        return {slot.name: slot.view(theta) for slot in self.slots}

    def weights(self, theta: Array) -> list[Array]:
        """Views of the penalised tensors."""
        return [slot.view(theta) for slot in self.slots if slot.parameter.role == Role.WEIGHT]

    def by_layer(self, theta: Array) -> list[dict[str, Array]]:
        """Each layer's views, by the names that it gave them."""
        views: list[dict[str, Array]] = [{} for _ in self.layers]
        for slot in self.slots:
            views[slot.layer - 1][slot.parameter.name] = slot.view(theta)
        return views

    def folded(self, theta: np.ndarray) -> tuple[Layout, np.ndarray]:
        """The same network in the simplest layers that predict alike."""
        pairs = [layer.folded(tensors) for layer, tensors in zip(self.layers, self.by_layer(theta), strict=True)]
        plain = Layout(tuple(layer for layer, _ in pairs))
        folded = np.zeros((*theta.shape[:-1], plain.size), theta.dtype)
        for slot in plain.slots:
            _, values = pairs[slot.layer - 1]
            slot.view(folded)[...] = values[slot.parameter.name]
        return plain, folded
