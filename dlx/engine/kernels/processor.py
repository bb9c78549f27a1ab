"""The device that training uses by default: compiled loops around NumPy's matrix products."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from ..arrays import Array, Operation, padded
from ..convolution import Grid
from ..device import Labels, Span
from ..formulas.activations import Activation
from ..formulas.channels import Sweep
from ..formulas.dropout import Dropout
from ..formulas.updates import UpdateRule
from ..objectives import Objective
from . import jit, loops, sweeps
from .chains import chained
from .convolution import Convolution
from .forests import CompiledForests
from .helpers import Helpers
from .recording import copying, recorded
from .ufuncs import bound_ufunc

# The least that is worth handing to another thread: multiplications of a product, and values of any other pass.
_PIECE_WORK, _PIECE_VALUES = 2**21, 2**15


class Processor(CompiledForests):
    """Large products, updates and batches are cut into up to `threads` pieces.

    The cuts depend on sizes alone, so the result is the same whichever thread gets to a piece. BLAS itself should be
    held to one thread.
    """

    def __init__(self, threads: int = 1) -> None:
        self.helpers = Helpers(threads)

    def in_turn(self, operations: Sequence[Operation]) -> Operation:
        return chained(operations)

    def fused(self, function: Callable[..., Any], *arguments: Any) -> Operation:
        return recorded(function, *arguments) or super().fused(function, *arguments)

    def copy(self, values: Array, out: Array) -> Operation:
        return copying(values, out)

    def gather(self, values: Array, indices: Array, axis: int, out: Array) -> Operation:
        def in_words(array: Array, choices: int) -> Array:  # so that one loop serves all types
            return array.reshape(math.prod(values.shape[:axis]), choices, -1, copy=False).view(np.uint32)

        source, lines = in_words(values, values.shape[axis]), in_words(out, len(indices))
        pieces = self._cut(len(indices), out.size // _PIECE_VALUES if len(lines) == 1 else 1)
        real = np.dtype(float)
        return self.helpers.sharing([jit.bind(loops.gather, real, source, indices[at], lines[:, at]) for at in pieces])

    def thin_product(self, left: Array, right: Array, out: Array) -> Operation:
        return bound_ufunc(np.matmul, left, right, out)

    def dots(self, left: Array, right: Array, out: Array) -> Operation:
        return bound_ufunc(np.vecdot, left, right, out)

    def product(self, left: Array, right: Array, out: Array) -> Operation:
        members, rows, columns = out.shape
        if left.shape[2] == 1:
            flat = out.reshape(members, rows * columns)
            return jit.bind(loops.outer_product, out.dtype, left[:, :, 0], right[:, 0], flat)
        work = rows * columns * left.shape[2]
        # Each piece reads one factor whole, so that should be the smaller one.
        pieces = self._cut(max(rows, columns), work // _PIECE_WORK)
        if rows >= columns:
            return self.helpers.sharing([bound_ufunc(np.matmul, left[:, at], right, out[:, at]) for at in pieces])
        return self.helpers.sharing([bound_ufunc(np.matmul, left, right[..., at], out[..., at]) for at in pieces])

    def activate(self, activation: Activation, z: Array, b: Array) -> Operation:
        return jit.bind(loops.activating(activation), z.dtype, z, b)

    def activate_for_training(
        self, activation: Activation, z: Array, b: Array, dropout: Dropout, slope: Array
    ) -> Operation:
        return jit.bind(loops.activating_for_training(activation), z.dtype, z, b, slope, *dropout)

    def differentiate(self, da: Array, slope: Array, db: Array) -> Operation:
        return jit.bind(loops.differentiate, da.dtype, da, slope, db)

    def convolve(self, grid: Grid, x: Array, W: Array, z: Array, winners: Array | None) -> Operation:
        return Convolution(self.helpers, self._cut_images(grid, x, W), grid, W, winners).forward(x, z)

    def convolve_back(
        self, grid: Grid, x: Array, W: Array, dz: Array, winners: Array | None, dW: Array, dx: Array | None
    ) -> Operation:
        convolution = Convolution(self.helpers, self._cut_images(grid, x, W), grid, W, winners)
        passes = [convolution.weight_gradient(x, dz, dW), *([] if dx is None else [convolution.input_gradient(dz, dx)])]
        return chained(passes)

    def sweep(self, job: Sweep) -> Operation:
        return sweeps.sweep(self.helpers, self._cut(job.z.shape[1], job.z[0].size // _PIECE_VALUES, aligned=False), job)

    def output_delta(self, objective: Objective, z: Array, labels: Labels, out: Array) -> Operation:
        members, rows, outputs = z.shape
        given, out = (z.reshape(members, -1), *labels, 1 / rows), out.reshape(members, -1)
        if objective.unit:
            return jit.bind(loops.lone_output_delta(objective.unit, objective.delta), z.dtype, *given, out)
        return jit.bind(loops.softmax_delta(objective.delta), z.dtype, *given, float(outputs), out)

    def update(
        self, rule: UpdateRule, theta: Array, gradient: Array, moments: Array, spans: Sequence[Span], step: Array
    ) -> list[Operation]:
        tensors = (theta, gradient, *moments, gradient, gradient)[:4]  # a rule ignores the moments it does not keep
        pieces: list[Operation] = []
        for span in spans:
            size = span.at.stop - span.at.start
            for at in self._cut(size, size // _PIECE_VALUES):
                parts = (tensor[:, span.at][:, at] for tensor in tensors)
                pieces.append(jit.bind(loops.updating(rule), theta.dtype, *parts, span.strengths, step))
        return [self.helpers.sharing(pieces)] if len(pieces) > len(spans) else pieces

    def take(self, matrix: Array, rows: np.ndarray, out: Array) -> None:
        take = super().take
        self.helpers.run([partial(take, matrix, rows[at], out[at]) for at in self.cut_rows(out)])

    def cut_rows(self, out: Array) -> list[slice]:
        """Filling rows is not worth starting threads for, and comes out the same however it is cut."""
        return self._cut(len(out), out.size // _PIECE_VALUES if self.helpers.at_work else 1)

    def _cut_images(self, grid: Grid, x: Array, W: Array) -> list[slice]:
        images = x.shape[1]
        return self._cut(images, images * grid.height * grid.width * W[0].size // _PIECE_WORK, aligned=False)

    def _cut(self, length: int, most: int, aligned: bool = True) -> list[slice]:
        """About equal pieces. If they are `aligned`, each starts on a cache line."""
        if (count := min(self.helpers.threads, most)) < 2:
            return [slice(0, length)]
        edges = {length * piece // count for piece in range(count + 1)}
        if aligned:
            edges = {min(length, padded(edge)) for edge in edges}
        return [slice(start, stop) for start, stop in pairwise(sorted(edges))]
