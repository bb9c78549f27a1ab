"""The fully connected layer. Rows are examples, so the lecture's W·x reads x·W here."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, Graph, Operation, Value, transposed
from ..formulas.activations import ACTIVATIONS
from .layer import Idle, Layer, Parameter, Role, Workspace


@dataclass(frozen=True)
class Dense(Layer):
    """a = f(x·W + b), with dropout while training."""

    activation: str = "linear"
    initializer: str = "xavier"

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (
            Parameter("W", (self.inputs, self.outputs), Role.WEIGHT, self.initializer),
            Parameter("b", (self.outputs,), Role.BIAS),
        )

    @property
    def cost(self) -> int:
        return self.inputs * self.outputs

    def forward(self, work: Workspace, training: bool) -> Iterator[Operation]:
        device, f = work.device, ACTIVATIONS[self.activation]
        W, b, z = work.parameters["W"], work.parameters["b"], work.a  # a takes z's place

        yield device.product(work.x, W, out=z)  # z = x·W
        if training:
            slope = work.buffer("slope", like=z)
            yield device.activate_for_training(f, z, b, work.dropout, slope)  # a = mask ⊙ f(z + b)
        else:
            yield device.activate(f, z, b)  # a = f(z + b)

    def backward(self, work: Workspace) -> Iterator[Operation]:
        slope, db, dz = work.buffer("slope", like=work.a), work.gradients["b"], work.da  # dz takes da's place

        yield work.device.differentiate(work.da, slope, db)  # dz = da ⊙ mask ⊙ f′(z + b), and db = Σ dz
        yield from self._through_product(work, dz)

    def _through_product(self, work: Workspace, dz: Array) -> Iterator[Operation]:
        device, W, dW = work.device, work.parameters["W"], work.gradients["W"]

        yield device.product(transposed(work.x), dz, out=dW)  # dW = xᵀ·dz
        if work.dx is not None:
            yield device.product(dz, transposed(W), out=work.dx)  # dx = dz·Wᵀ

    def to_onnx(self, graph: Graph, x: Value, parameters: Mapping[str, np.ndarray]) -> Value:
        return ACTIVATIONS[self.activation].value(x @ parameters["W"] + parameters["b"])

    def sides(self, work: Workspace) -> Array:
        return work.a > 0 if ACTIVATIONS[self.activation].kinked else None

    def idle(self, work: Workspace) -> Idle:
        return Idle.of(work.buffer("slope", like=work.a), ACTIVATIONS[self.activation])


@dataclass(frozen=True)
class ScaledDense(Dense):
    """A layer that also learns how much each input matters: input i is multiplied by exp(speed·s[i])."""

    speed: float = 1.0

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return Parameter("s", (self.inputs,), Role.BIAS), *super().parameters

    def forward(self, work: Workspace, training: bool) -> Iterator[Operation]:
        s, scaled = work.parameters["s"][:, None], self._scaled(work)
        yield work.device.fused(_scale, work.x, self.speed, s, scaled.x)
        yield from super().forward(scaled, training)

    def backward(self, work: Workspace) -> Iterator[Operation]:
        device, W, dW, ds = work.device, work.parameters["W"], work.gradients["W"], work.gradients["s"]
        yield from super().backward(self._scaled(work))
        # Scaling an input is scaling its row of W, so ds needs no product of its own.
        yield device.dots(dW, W, out=ds)
        yield device.fused(np.multiply, self.speed, ds, ds)
        if work.dx is not None:  # so far it is the gradient of the scaled inputs
            yield device.fused(_scale, work.dx, self.speed, work.parameters["s"][:, None], work.dx)

    def folded(self, parameters: Mapping[str, np.ndarray]) -> tuple[Layer, Mapping[str, np.ndarray]]:
        W = parameters["W"] * np.exp(self.speed * parameters["s"])[..., None]
        return Dense(self.inputs, self.outputs, self.activation, self.initializer), {"W": W, "b": parameters["b"]}

    def _scaled(self, work: Workspace) -> Workspace:
        return replace(work, x=work.buffer("scaled", like=work.x))


def _scale(x: Array, speed: float, s: Array, out: Array) -> None:
    np.multiply(x, np.exp(speed * s), out=out)
