"""Learnt embeddings of numbers (Gorishniy, Rubachev and Babenko, 2022). Either is a network's first layer.

A dense layer sees a number only along a straight line. An embedding gives each number a few learnt curves of its own,
so that a threshold or a bump is as easy to learn as it is for a tree.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise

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
        xp, stop = work.device.xp, self.start + sum(self.bins)
        blocks = [(work.x[..., x], work.parameters["E"][:, rows], work.a[..., a]) for x, rows, a in self._blocks()]

        def embed() -> None:
            work.a[..., : self.start] = work.x[..., : self.start]
            work.a[..., self.start : self._others] = work.x[..., stop:]
            for bins, E, a in blocks:
                xp.matmul(bins, E, out=a)

        yield embed

    def backward(self, work: Workspace) -> Iterator[Operation]:
        xp, dE = work.device.xp, work.gradients["E"]
        blocks = [(transposed(work.x[..., x]), work.da[..., a], dE[:, rows]) for x, rows, a in self._blocks()]

        def differentiate() -> None:
            for bins, da, block in blocks:
                xp.matmul(bins, da, out=block)

        yield differentiate

    def to_onnx(self, graph: Graph, x: Value, parameters: Mapping[str, np.ndarray]) -> Value:
        places = np.arange(self.inputs)
        others = graph("Gather", x, np.delete(places, slice(self.start, self.start + sum(self.bins))), axis=1)
        blocks = [graph("Gather", x, places[own], axis=1) @ parameters["E"][rows] for own, rows, _ in self._blocks()]
        return graph.join([others, *blocks])

    @property
    def _others(self) -> int:
        return self.inputs - sum(self.bins)

    def _blocks(self) -> Iterator[tuple[slice, slice, slice]]:
        """Where each number lies in x, in E and in a."""
        for number, (first, last) in enumerate(pairwise([0, *accumulate(self.bins)])):
            out = self._others + number * self.size
            yield slice(self.start + first, self.start + last), slice(first, last), slice(out, out + self.size)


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
        xp, own, places = work.device.xp, work.parameters, work.device.xp.asarray(self.numbers)
        line, angles, cosines = self._buffers(work)
        embedded = self._by_number(work.a)

        def embed() -> None:
            work.a[..., : self.inputs] = work.x
            line[:, :, 0], line[:, :, 1] = TURN * transposed(work.x[..., places]), TURN
            xp.matmul(xp.stack([own["frequency"], own["phase"]], axis=-1), line, out=angles)
            xp.cos(angles, out=cosines)
            xp.matmul(transposed(cosines), own["E"], out=embedded)

        yield embed

    def backward(self, work: Workspace) -> Iterator[Operation]:
        xp, E, gradients = work.device.xp, work.parameters["E"], work.gradients
        line, angles, cosines = self._buffers(work)
        da = self._by_number(work.da)

        def differentiate() -> None:
            xp.matmul(cosines, da, out=gradients["E"])
            d_cosines = xp.matmul(E, transposed(da), out=cosines)
            falls = xp.multiply(d_cosines, xp.sin(angles, out=angles), out=angles)  # cos′ = −sin
            both = -xp.matmul(falls, transposed(line))
            gradients["frequency"][...], gradients["phase"][...] = both[..., 0], both[..., 1]

        yield differentiate

    def to_onnx(self, graph: Graph, x: Value, parameters: Mapping[str, np.ndarray]) -> Value:
        numbers = graph("Unsqueeze", graph("Transpose", graph("Gather", x, np.array(self.numbers), axis=1)), [2])
        cosines = np.cos(TURN * numbers * parameters["frequency"][:, None] + TURN * parameters["phase"][:, None])
        return graph.join([x, graph("Flatten", graph("Transpose", cosines @ parameters["E"], perm=[1, 0, 2]))])

    def _buffers(self, work: Workspace) -> tuple[Array, Array, Array]:
        """Each number's 2π·x above a row of 2π, so that one product gives its angles; the angles; their cosines."""
        (members, rows, _), count = work.x.shape, len(self.numbers)
        line = work.buffer("line", like=work.x, shape=(members, count, 2, rows))
        angles = work.buffer("angles", like=work.x, shape=(members, count, self.waves, rows))
        return line, angles, work.buffer("cosines", like=angles)

    def _by_number(self, a: Array) -> Array:
        """A view (K, numbers, rows, size) of the embedded part of a."""
        return a[..., self.inputs :].reshape(*a.shape[:2], len(self.numbers), self.size).swapaxes(1, 2)
