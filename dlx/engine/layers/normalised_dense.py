"""The fully connected layer with batch norm. The normalising itself is in `units`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ..arrays import Graph, Operation, Value
from .dense import Dense, ScaledDense
from .layer import Idle, Layer, Parameter, Workspace
from .units import Units, norm_parameters, scale_and_shift


@dataclass(frozen=True)
class NormalisedDense(Dense):
    """a = f(γ·normalised(x·W) + b), with dropout while training."""

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return *super().parameters, *norm_parameters(self.outputs)

    def forward(self, work: Workspace, training: bool) -> Iterator[Operation]:
        units = Units(work, self.activation)
        yield work.device.product(work.x, work.parameters["W"], out=units.z)
        yield from units.forward(training)

    def backward(self, work: Workspace) -> Iterator[Operation]:
        units = Units(work, self.activation)
        yield from units.backward()
        yield from self._through_product(work, units.dz)

    def to_onnx(self, graph: Graph, x: Value, parameters: Mapping[str, np.ndarray]) -> Value:
        plain, folded = self.folded(parameters)
        return plain.to_onnx(graph, x, folded)

    def folded(self, parameters: Mapping[str, np.ndarray]) -> tuple[Layer, Mapping[str, np.ndarray]]:
        scale, shift = scale_and_shift(parameters)
        plain = Dense(self.inputs, self.outputs, self.activation, self.initializer)
        return plain, {"W": parameters["W"] * scale[..., None, :], "b": shift}

    def idle(self, work: Workspace) -> Idle:
        return Units(work, self.activation).idle()

    def adopt_statistics(self, work: Workspace) -> None:
        Units(work, self.activation).adopt_statistics()


@dataclass(frozen=True)
class ScaledNormalisedDense(ScaledDense, NormalisedDense):
    """Input scaling before the product, and batch norm after it."""

    def folded(self, parameters: Mapping[str, np.ndarray]) -> tuple[Layer, Mapping[str, np.ndarray]]:
        _, scaled = ScaledDense.folded(self, parameters)
        return NormalisedDense.folded(self, {**parameters, **scaled})
