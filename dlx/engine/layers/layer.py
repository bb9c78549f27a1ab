"""What every layer declares, and what it is given to work with."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, Graph, Operation, Value, zeros
from ..device import Device
from ..formulas.activations import Activation
from ..formulas.dropout import Dropout

_NO_GRADIENT = 1e-6  # as a slope


class Role(IntEnum):
    """How training treats a tensor. θ holds them in this order."""

    WEIGHT = 0  # learnt and penalised
    BIAS = 1  # learnt, and never penalised
    STATE = 2  # kept by the layer itself, such as a running mean


class Normal(NamedTuple):
    """Starting values of this spread, whatever the config's initializer."""

    deviation: float


class Parameter(NamedTuple):
    name: str  # the layer's number is added to it: W becomes W1
    shape: tuple[int, ...]  # a weight's last axis is its fan_out
    role: Role
    initializer: str | Normal | float = 0.0  # the rule that suits a weight matrix, or else the starting values


class Idle(NamedTuple):
    dead: float = 0.0  # share of units that pass no gradient on any row
    saturated: float = 0.0  # share of outputs on a flat end of the curve

    @classmethod
    def of(cls, slope: np.ndarray, activation: Activation) -> Idle:
        """From the activation's slope (K, rows, units)."""
        dead = np.abs(slope).max(axis=1) < _NO_GRADIENT
        return cls(float(dead.mean()), float((slope < activation.saturated_below).mean()))


@dataclass
class Workspace:
    """One layer's arrays, for K networks on batches of one size. They never move, so operations are bound to them."""

    device: Device
    parameters: Mapping[str, Array]  # views (K, ...) of θ
    x: Array  # (K, rows, inputs), which is the layer before's `a`
    a: Array  # (K, rows, outputs)
    dropout: Dropout
    gradients: Mapping[str, Array] = field(default_factory=dict)
    da: Array = None  # ∂J/∂a. `backward` may overwrite it
    dx: Array = None  # ∂J/∂x, which the first layer has no use for
    _buffers: dict[str, Array] = field(default_factory=dict)

    def buffer(self, name: str, like: Array, shape: tuple[int, ...] = (), dtype: Any = None) -> Array:
        """Working memory, the same each time it is asked for."""
        if name not in self._buffers:
            self._buffers[name] = zeros(self.device.xp, shape or like.shape, dtype or like.dtype)
        return self._buffers[name]


@dataclass(frozen=True)
class Layer(ABC):
    """A description, with no arrays of its own: its fields are saved with the model.

    `forward` and `backward` are called once, and list the operations that then run at every step.
    """

    inputs: int
    outputs: int

    @property
    @abstractmethod
    def parameters(self) -> tuple[Parameter, ...]: ...

    @property
    @abstractmethod
    def cost(self) -> int:
        """Multiplications in one row's forward pass."""

    @property
    def positions(self) -> int:
        """At how many places in a row each unit is applied: a convolution's channels are its units."""
        return 1

    @abstractmethod
    def forward(self, work: Workspace, training: bool) -> Iterator[Operation]:
        """From work.x to work.a."""

    @abstractmethod
    def backward(self, work: Workspace) -> Iterator[Operation]:
        """From work.da to work.gradients, and to work.dx if there is one."""

    @abstractmethod
    def to_onnx(self, graph: Graph, x: Value, parameters: Mapping[str, np.ndarray]) -> Value:
        """The forward pass of one network, for x (rows, inputs)."""

    def folded(self, parameters: Mapping[str, np.ndarray]) -> tuple[Layer, Mapping[str, np.ndarray]]:
        """The simplest layer that predicts the same, with its parameters. It is what a model saves."""
        return self, parameters

    def sides(self, work: Workspace) -> Array:
        """After a forward pass: which side of a kink each value (K, ...) is on, or None if the layer is smooth."""
        return None

    def idle(self, work: Workspace) -> Idle:
        """After a training pass."""
        return Idle()

    def adopt_statistics(self, work: Workspace) -> None:
        """After a forward pass for predicting: make a training pass on these rows give the same outputs."""
        return
