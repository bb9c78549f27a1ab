"""The CUDA source of a traced formula.

Sizes and strides are arguments, so one kernel serves every network. A thread takes one place of the arrays. If the
formula sums along an axis, a few threads, its lanes, share that axis for each place on the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .tracing import C_TYPES, IN_C, Argument, Trace

THREADS = 256  # in a block
_BEFORE_ANY_TERM: dict[np.ufunc, str] = {np.add: "0", np.maximum: "-3e38"}


@dataclass(frozen=True, eq=False)
class KernelSource:
    """The kernel takes its numbers, each array and its strides, the shape, and then how many lanes it has."""

    name: str
    trace: Trace
    arrays: Sequence[Argument]
    numbers: Sequence[str]

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(*(array.shape for array in self.arrays if not array.is_table))

    @cached_property
    def real(self) -> np.dtype:
        return next((array.dtype for array in self.arrays if array.dtype.kind == "f"), np.dtype(np.float32))

    @cached_property
    def reduced_axis(self) -> int | None:
        return self.trace.reductions[0].axis % len(self.shape) if self.trace.reductions else None

    def text(self, place: str) -> str:
        """`place` is a C type that can count the values of the largest array."""
        parameters = [f"real {name}" for name in self.numbers]
        for array in self.arrays:
            parameters.append(f"{C_TYPES[array.dtype.name]}* {array.pointer}")
            parameters += [f"place {array.stride(axis)}" for axis in range(len(array.shape))]
        parameters += [*(f"place size{axis}" for axis in range(len(self.shape))), "place lanes"]
        body = self._mapping() if self.reduced_axis is None else self._reducing(self.reduced_axis)
        return "\n".join(
            [
                f"typedef {C_TYPES[self.real.name]} real;",
                f"typedef {place} place;",
                f"typedef unsigned {place} count;",
                f'extern "C" __global__ void {self.name}({", ".join(parameters)}) {{',
                *body,
                "}",
            ]
        )

    def _mapping(self) -> list[str]:
        finding = self._finding(f"(count)blockIdx.x * {THREADS} + threadIdx.x", range(len(self.shape)))
        return [*finding, "if (inside) {", *self._at_one_place(), "}"]

    def _reducing(self, axis: int) -> list[str]:
        """Each row of the grid takes a part of the axis, and writes its own totals."""
        lines = [f"int slots = {THREADS} / lanes;"]
        if axis == len(self.shape) - 1:  # either way, neighbouring threads read neighbouring values
            lines += ["int lane = threadIdx.x % lanes, slot = threadIdx.x / lanes, apart = 1;"]
        else:
            lines += ["int lane = threadIdx.x / slots, slot = threadIdx.x % slots, apart = slots;"]
        lines += self._finding("(count)blockIdx.x * slots + slot", [n for n in range(len(self.shape)) if n != axis])

        starting, adding, sharing, joining, storing = [], [], [], [], []
        for number, reduction in enumerate(self.trace.reductions):
            total, shared, combined = f"total{number}", f"shared{number}", IN_C[reduction.combine].format
            starting += [f"real {total} = {_BEFORE_ANY_TERM[reduction.combine]};"]
            adding += [f"{total} = {combined(total, reduction.term)};"]
            sharing += [f"__shared__ real {shared}[{THREADS}];", f"{shared}[threadIdx.x] = {total};"]
            joining += [f"{total} = {combined(total, f'{shared}[threadIdx.x + other * apart]')};"]
            storing += [f"{self._element(reduction.out, also=axis)} = {total};"]
        index = f"i{axis}"
        return [
            *lines,
            *starting,
            f"for (place {index} = blockIdx.y * lanes + lane; inside && {index} < size{axis}; "
            f"{index} += gridDim.y * lanes) {{",
            *self._at_one_place(),
            *adding,
            "}",
            *sharing,
            "__syncthreads();",
            "if (inside && lane == 0) {",
            "for (int other = 1; other < lanes; other++) {",
            *joining,
            "}",
            f"place {index} = blockIdx.y;",
            *storing,
            "}",
        ]

    def _finding(self, number: str, axes: Sequence[int]) -> list[str]:
        """From a thread's number to its index along each of these axes."""
        lines = [f"count rest = {number};"]
        for axis in reversed(axes[1:]):
            lines += [f"place i{axis} = rest % size{axis};", f"rest /= size{axis};"]
        return [*lines, f"place i{axes[0]} = rest;", f"int inside = rest < size{axes[0]};"]

    def _at_one_place(self) -> list[str]:
        """The compiler drops the loads that nothing uses."""
        totals = {reduction.out.number for reduction in self.trace.reductions}
        arrays = [array for array in self.arrays if not array.is_table and array.number not in totals]
        loads = [f"auto {array.loaded} = {self._element(array)};" for array in arrays]
        stores = [f"{self._element(array)} = {array.name};" for array in arrays if array.written]
        return [*loads, *self.trace.lines, *stores]

    def _element(self, array: Argument, also: int | None = None) -> str:
        """An axis along which the array is broadcast plays no part, unless it is `also`."""
        first = len(self.shape) - len(array.shape)
        terms = [
            f"i{axis} * {array.stride(axis - first)}"
            for axis, size in enumerate(array.shape, first)
            if size == self.shape[axis] or axis == also
        ]
        return f"{array.pointer}[{' + '.join(terms) or 0}]"
