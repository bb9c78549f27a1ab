"""Learnt embeddings of numbers (Gorishniy, Rubachev and Babenko, 2022). Either is a network's first layer.

A dense layer sees a number only along a straight line. An embedding gives each number a few learnt curves of its own,
so that a threshold or a bump is as easy to learn as it is for a tree.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise

import numpy as np

from ..arrays import Array, Graph, Operation, Value, transposed
from .layer import Layer, Normal, Parameter, Role, Workspace

TURN = 2 * math.pi
_COSINE_COST = 30  # in multiplications


@dataclass(frozen=True)
class BinEmbedding(Layer):
    """a = [the other inputs, each number's bins·E]. Rows of E belong to bins, so it has a block for each number."""

    start: int  # of the bins among the inputs
    bins: tuple[int, ...]  # of each number
    size: int  # outputs for each number

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (Parameter("E", (sum(self.bins), self.size), Role.WEIGHT, Normal(max(self.bins) ** -0.5)),)

    @property
    def cost(self) -> int:
        return sum(self.bins) * self.size

    def forward(self, work: Workspace, training: bool) -> Iterator[Operation]:
        device, stop = work.device, self.start + sum(self.bins)
        yield device.copy(work.x[..., : self.start], work.a[..., : self.start])
        yield device.copy(work.x[..., stop:], work.a[..., self.start : self._others])
        for x, E, a in self._stacks(work.x, work.parameters["E"], work.a):
            yield device.thin_product(x, E, out=a)

    def backward(self, work: Workspace) -> Iterator[Operation]:
        for x, dE, da in self._stacks(work.x, work.gradients["E"], work.da):
            yield work.device.thin_product(transposed(x), da, out=dE)

    def to_onnx(self, graph: Graph, x: Value, parameters: Mapping[str, np.ndarray]) -> Value:
        places = np.arange(self.inputs)
        others = graph("Gather", x, np.delete(places, slice(self.start, self.start + sum(self.bins))), axis=1)
        blocks = [graph("Gather", x, places[at], axis=1) @ parameters["E"][rows] for at, rows, _ in self._blocks()]
        return graph.join([others, *blocks])

    @property
    def _others(self) -> int:
        return self.inputs - sum(self.bins)

    def _blocks(self) -> Iterator[tuple[slice, slice, slice]]:
        """Where each number lies in x, in E and in a."""
        for number, (first, last) in enumerate(pairwise([0, *accumulate(self.bins)])):
            out = self._others + number * self.size
            yield slice(self.start + first, self.start + last), slice(first, last), slice(out, out + self.size)

    def _stacks(self, x: Array, E: Array, a: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Views (K, numbers, ·, ·) of x, E and a. Neighbours that have as many bins share one product."""
        for bins, alike in groupby(self._blocks(), lambda block: block[1].stop - block[1].start):
            in_x, in_E, in_a = (slice(run[0].start, run[-1].stop) for run in zip(*alike, strict=True))
            blocks = E[:, in_E].reshape(len(E), -1, bins, self.size)
            yield _by_number(x[..., in_x], bins), blocks, _by_number(a[..., in_a], self.size)


@dataclass(frozen=True)
class CosineEmbedding(Layer):
    """a = [x, each number's cos(2π·(frequency·x + phase))·E], with the frequencies and phases learnt too.

    The waves are kept as (K, numbers, waves, rows), so that each pass over them runs along the rows.
    """

    numbers: tuple[int, ...]  # their places among the inputs
    waves: int  # for each number
    size: int
    spread: float  # of the starting frequencies

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        shape = len(self.numbers), self.waves
        return (
            Parameter("frequency", shape, Role.BIAS, Normal(self.spread)),
            Parameter("phase", shape, Role.BIAS, Normal(1.0)),
            Parameter("E", (*shape, self.size), Role.WEIGHT, Normal(self.waves**-0.5)),
        )

    @property
    def cost(self) -> int:
        return len(self.numbers) * self.waves * (self.size + _COSINE_COST)

    def forward(self, work: Workspace, training: bool) -> Iterator[Operation]:
        device, parameters = work.device, work.parameters
        line, waves, angles, cosines = self._buffers(work)
        line[:, :, 1] = TURN
        numbers = work.buffer("numbers", like=work.x, shape=(*work.x.shape[:2], len(self.numbers)))

        yield device.copy(work.x, work.a[..., : self.inputs])
        yield device.gather(work.x, device.xp.asarray(np.array(self.numbers)), 2, out=numbers)
        yield device.fused(np.multiply, TURN, transposed(numbers), line[:, :, 0])
        yield device.copy(parameters["frequency"], waves[..., 0])
        yield device.copy(parameters["phase"], waves[..., 1])
        yield device.thin_product(waves, line, out=angles)
        yield device.fused(np.cos, angles, cosines)
        yield device.thin_product(transposed(cosines), parameters["E"], out=self._embedded(work.a))

    def backward(self, work: Workspace) -> Iterator[Operation]:
        device, E, gradients, da = work.device, work.parameters["E"], work.gradients, self._embedded(work.da)
        line, waves, angles, cosines = self._buffers(work)
        d_cosines, falls, both = cosines, angles, waves  # each takes the place of what it follows from

        yield device.thin_product(cosines, da, out=gradients["E"])
        yield device.thin_product(E, transposed(da), out=d_cosines)
        yield device.fused(_fall, d_cosines, angles)
        yield device.thin_product(falls, transposed(line), out=both)
        yield device.fused(np.negative, both[..., 0], gradients["frequency"])
        yield device.fused(np.negative, both[..., 1], gradients["phase"])

    def to_onnx(self, graph: Graph, x: Value, parameters: Mapping[str, np.ndarray]) -> Value:
        numbers = graph("Unsqueeze", graph("Transpose", graph("Gather", x, np.array(self.numbers), axis=1)), [2])
        cosines = np.cos(TURN * numbers * parameters["frequency"][:, None] + TURN * parameters["phase"][:, None])
        return graph.join([x, graph("Flatten", graph("Transpose", cosines @ parameters["E"], perm=[1, 0, 2]))])

    def _buffers(self, work: Workspace) -> tuple[Array, Array, Array, Array]:
        """The line, the waves, their product, which is the angles, and the angles' cosines.

        A line is a number's 2π·x above a row of 2π, and a wave is a frequency beside its phase.
        """
        (members, rows, _), count = work.x.shape, len(self.numbers)
        line = work.buffer("line", like=work.x, shape=(members, count, 2, rows))
        waves = work.buffer("waves", like=work.x, shape=(members, count, self.waves, 2))
        angles = work.buffer("angles", like=work.x, shape=(members, count, self.waves, rows))
        return line, waves, angles, work.buffer("cosines", like=angles)

    def _embedded(self, a: Array) -> Array:
        return _by_number(a[..., self.inputs :], self.size)


def _by_number(values: Array, each: int) -> Array:
    """A view (K, numbers, rows, each) of values (K, rows, numbers·each)."""
    return values.reshape(*values.shape[:2], -1, each).swapaxes(1, 2)


def _fall(d_cosines: Array, angles: Array) -> None:
    """The angles become minus their gradient, as cos′ = −sin."""
    np.multiply(d_cosines, np.sin(angles, out=angles), out=angles)
