"""The convolutional layer. Each of its rows is an image, line by line with the channels last."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, Graph, Operation, Value
from ..convolution import POOL, TAPS, Grid
from ..formulas.activations import ACTIVATIONS
from .layer import Idle, Layer, Parameter, Role, Workspace
from .units import Units, norm_parameters, scale_and_shift


@dataclass(frozen=True)
class Conv(Layer):
    """A 3×3 convolution padded with zeros, [a 2×2 max pool], [batch norm], the activation, and dropout.

    The pool comes first, so that all that follows has a quarter of the values to work on.
    """

    height: int  # of the input
    width: int
    pooled: bool = False
    normalised: bool = False
    activation: str = "linear"
    initializer: str = "xavier"

    @property
    def grid(self) -> Grid:
        return Grid(self.height, self.width, self.pooled)

    @property
    def positions(self) -> int:
        return (self.height // 2) * (self.width // 2) if self.pooled else self.height * self.width

    @property
    def channels_in(self) -> int:
        return self.inputs // (self.height * self.width)

    @property
    def channels_out(self) -> int:
        return self.outputs // self.positions

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (
            Parameter("W", (3, 3, self.channels_in, self.channels_out), Role.WEIGHT, self.initializer),
            Parameter("b", (self.channels_out,), Role.BIAS),
            *(norm_parameters(self.channels_out) if self.normalised else ()),
        )

    @property
    def cost(self) -> int:
        return TAPS * self.channels_in * self.outputs * (POOL if self.pooled else 1)

    def forward(self, work: Workspace, training: bool) -> Iterator[Operation]:
        units, winners = Units(work, self.activation), self._winners(work) if training else None
        yield work.device.convolve(self.grid, work.x, work.parameters["W"], units.z, winners)  # z = pool(x ∗ W)
        yield from units.forward(training)

    def backward(self, work: Workspace) -> Iterator[Operation]:
        units, W, dW = Units(work, self.activation), work.parameters["W"], work.gradients["W"]
        yield from units.backward()
        yield work.device.convolve_back(self.grid, work.x, W, units.dz, self._winners(work), dW, work.dx)

    def to_onnx(self, graph: Graph, x: Value, parameters: Mapping[str, np.ndarray]) -> Value:
        images = graph("Reshape", x, np.array([-1, self.height, self.width, self.channels_in], np.int64))
        kernel = parameters["W"].transpose(3, 2, 0, 1).astype(x.dtype)  # ONNX has the channels first
        z = graph("Conv", graph("Transpose", images, perm=[0, 3, 1, 2]), kernel, pads=[1, 1, 1, 1])
        if self.pooled:
            z = graph("MaxPool", z, kernel_shape=[2, 2], strides=[2, 2])
        z, shift = graph("Transpose", z, perm=[0, 2, 3, 1]), parameters["b"]
        if self.normalised:
            scale, shift = scale_and_shift(parameters)
            z = z * scale
        return graph("Flatten", ACTIVATIONS[self.activation].value(z + shift))

    def folded(self, parameters: Mapping[str, np.ndarray]) -> tuple[Layer, Mapping[str, np.ndarray]]:
        # Moved before the pool, a negative γ would turn its maximum into a minimum.
        if not self.normalised or (self.pooled and (parameters["gamma"] < 0).any()):
            return self, parameters
        scale, shift = scale_and_shift(parameters)
        return replace(self, normalised=False), {"W": parameters["W"] * scale[..., None, None, None, :], "b": shift}

    def sides(self, work: Workspace) -> Array:
        """A change of a pool's winner is a kink too."""
        sides, winners = Units(work, self.activation).sides(), self._winners(work)
        if winners is None:
            return sides
        return winners.copy() if sides is None else winners + POOL * sides

    def idle(self, work: Workspace) -> Idle:
        return Units(work, self.activation).idle()

    def adopt_statistics(self, work: Workspace) -> None:
        if self.normalised:
            Units(work, self.activation).adopt_statistics()

    def _winners(self, work: Workspace) -> Array | None:
        """Which of its four pixels won each pool."""
        return work.buffer("winners", like=work.a, dtype=np.uint8) if self.pooled else None
