"""The innermost loops of a convolution. Each sums a tile of its result, a few vectors, in the processor's registers.

Numba cannot be told to do so, so the tiles are written in LLVM's portable vector instructions, and LLVM picks the
processor's own. There are two:

- `tile` is part of a matrix product whose left factor is never stored: left[i, t] = values[starts[i] + steps[t]].
  That is what a convolution's patches are.
- `winning_patches` is part of dW behind a max pool.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic
from numpy import ndarray

from ..convolution import TAPS

_FUSED = ("contract",)  # lets a multiplication and an addition become one instruction


class Registers(NamedTuple):
    """The processor's vector registers."""

    number: int
    size: int  # in bytes


@cache
def registers() -> Registers:
    target, _, features = cpu_target.target_context.codegen().magic_tuple()
    if not target.startswith("x86"):
        return Registers(32, 16)
    return Registers(32, 64) if "+avx512f" in features else Registers(16, 32 if "+avx" in features else 16)


def lanes_for(columns: int, dtype: np.dtype) -> int:
    """The numbers in the widest vector that fits both a register and this many columns."""
    return min(registers().size // dtype.itemsize, 2 ** (columns.bit_length() - 1))


def multiplying(columns: int, dtype: np.dtype, adds: bool = False) -> Callable[..., None]:
    """The product for a right factor of this many columns. It overwrites `out`, unless it `adds` to it."""
    return _multiplying(lanes_for(columns, dtype), registers().number, adds)


@cache
def _multiplying(lanes: int, register_count: int, adds: bool) -> Callable[..., None]:
    # Beside the tile the registers must hold a row of the right factor, and a value of the left for every row, since
    # LLVM may load all those first. A tile that spills to memory runs at half the speed.
    rows, rows_of_wide = (8, 6) if register_count >= 32 else (4, 3)

    def multiply(values: ndarray, starts: ndarray, steps: ndarray, right: ndarray, out: ndarray, width: int) -> None:
        """out (starts, width) = left·right, for right (steps, width). Both are read as flat arrays."""
        column = 0
        while column < width:
            vectors = (width - column + lanes - 1) // lanes
            if vectors == 1:
                for row in range(0, len(starts), 8):
                    tile(values, starts, steps, right, out, width, row, column, 8, 1, lanes, adds)
                column += lanes
            elif vectors == 2 or vectors == 4:  # 3 and then 1 would be slower than 2 and 2
                for row in range(0, len(starts), rows):
                    tile(values, starts, steps, right, out, width, row, column, rows, 2, lanes, adds)
                column += 2 * lanes
            else:
                for row in range(0, len(starts), rows_of_wide):
                    tile(values, starts, steps, right, out, width, row, column, rows_of_wide, 3, lanes, adds)
                column += 3 * lanes

    return multiply


class _Instructions:
    """Writes LLVM's instructions for vectors of `lanes` numbers."""

    def __init__(self, builder: Any, number: Any, lanes: int) -> None:
        self.builder, self.lanes, self.vector = builder, lanes, ir.VectorType(number, lanes)
        self.zeros = self.vector(None)

    @contextmanager
    def loop(self, count: Any) -> Iterator[Any]:
        """It is marked as not to be unrolled, since two turns at once need more registers than there are."""
        with cgutils.for_range(self.builder, count) as turn:
            yield turn.index
            body = self.builder.block
        module = self.builder.module
        option = module.add_metadata(["llvm.loop.unroll.disable"])
        mark = ir.MDValue(module, [], name=str(len(module.metadata)))
        mark.operands = mark, option  # LLVM wants a loop's mark to start with itself
        body.terminator.set_metadata("llvm.loop", mark)

    def element(self, pointer: Any, index: Any) -> Any:
        return self.builder.load(self.builder.gep(pointer, [index]))

    def load(self, pointer: Any, index: Any) -> Any:
        return self.builder.load(self._address(pointer, index), align=1)

    def store(self, vector: Any, pointer: Any, index: Any) -> None:
        self.builder.store(vector, self._address(pointer, index), align=1)

    def add_to(self, pointer: Any, index: Any, vector: Any) -> None:
        self.store(self.builder.fadd(self.load(pointer, index), vector), pointer, index)

    def broadcast(self, value: Any) -> Any:
        kind, index = ir.VectorType(value.type, self.lanes), ir.IntType(32)
        first = self.builder.insert_element(kind(None), value, index(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(index, self.lanes)(None))

    def add_product(self, total: Any, left: Any, right: Any) -> None:
        product = self.builder.fmul(left, right, flags=_FUSED)
        self.builder.store(self.builder.fadd(self.builder.load(total), product, flags=_FUSED), total)

    def without_first(self, count: Any, vector: Any) -> Any:
        """With zeros in the first `count` lanes."""
        index = ir.IntType(32)
        numbers = ir.VectorType(index, self.lanes)(list(range(self.lanes)))
        kept = self.builder.icmp_signed(">=", numbers, self.broadcast(self.builder.trunc(count, index)))
        return self.builder.select(kept, vector, self.zeros)

    def at_most(self, value: Any, limit: Any) -> Any:
        return self.builder.select(self.builder.icmp_signed("<", value, limit), value, limit)

    def _address(self, pointer: Any, index: Any) -> Any:
        return self.builder.bitcast(self.builder.gep(pointer, [index]), self.vector.as_pointer())


def _write_tile(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """A tile that would overhang `out` repeats its last row, and moves its last vector back to end at the edge."""
    values, starts, steps, right, out = _arrays(context, builder, signature, arguments)
    width, first_row, first_column = arguments[5:8]
    height, vectors, lanes, adds = (kind.literal_value for kind in signature.args[8:])
    code, whole = _Instructions(builder, context.get_data_type(signature.args[0].dtype), lanes), first_row.type

    rows = [builder.add(first_row, whole(row)) for row in range(height)]
    last_row, last_column = builder.sub(starts.nitems, whole(1)), builder.sub(width, whole(lanes))
    lefts = [builder.gep(values.data, [code.element(starts.data, code.at_most(row, last_row))]) for row in rows]
    wanted_columns = [builder.add(first_column, whole(vector * lanes)) for vector in range(vectors)]
    columns = [*wanted_columns[:-1], code.at_most(wanted_columns[-1], last_column)]
    totals = [[cgutils.alloca_once_value(builder, code.zeros) for _ in columns] for _ in rows]

    with code.loop(steps.nitems) as term:
        step, line = code.element(steps.data, term), builder.gep(right.data, [builder.mul(term, width)])
        factors = [code.load(line, column) for column in columns]
        for left, row_totals in zip(lefts, totals, strict=True):
            value = code.broadcast(code.element(left, step))
            for total, factor in zip(row_totals, factors, strict=True):
                code.add_product(total, value, factor)

    repeated_lanes = builder.sub(wanted_columns[-1], columns[-1])
    for row, row_totals in zip(rows, totals, strict=True):
        with builder.if_then(builder.icmp_signed("<=", row, last_row), likely=True):
            line = builder.gep(out.data, [builder.mul(row, width)])
            for column, total in zip(columns, row_totals, strict=True):
                result = builder.load(total)
                if adds:
                    new = code.without_first(repeated_lanes, result) if column is columns[-1] else result
                    code.add_to(line, column, new)
                else:
                    code.store(result, line, column)


@intrinsic(prefer_literal=True)
def _tile(
    typing_context: Any,
    values: Any,
    starts: Any,
    steps: Any,
    right: Any,
    out: Any,
    width: Any,
    row: Any,
    column: Any,
    height: Any,
    vectors: Any,
    lanes: Any,
    adds: Any,
) -> Any:
    """The last four must be constants."""
    arrays = values, starts, steps, right, out
    return types.void(*arrays, types.intp, types.intp, types.intp, height, vectors, lanes, adds), _write_tile


def _write_winning_patches(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """The tile is one vector for each of the nine taps. A vector that would overhang moves back to end at the edge."""
    frames, pools, corners, taps, dz, winners, out = _arrays(context, builder, signature, arguments)
    (stride, wanted_column), lanes = arguments[7:9], signature.args[9].literal_value
    code, whole = _Instructions(builder, context.get_data_type(signature.args[0].dtype), lanes), stride.type
    channels = builder.sdiv(taps.nitems, whole(TAPS))
    column = code.at_most(wanted_column, builder.sub(channels, whole(lanes)))
    places = [builder.add(builder.mul(channels, whole(tap)), column) for tap in range(TAPS)]  # in a patch
    first_tap = code.element(taps.data, places[0])
    line_length = builder.sub(code.element(taps.data, places[3]), first_tap)
    totals = [cgutils.alloca_once_value(builder, code.zeros) for _ in places]

    with code.loop(pools.nitems) as pool:
        at = builder.mul(pool, stride)
        corner = code.element(corners.data, builder.zext(code.element(winners.data, at), whole))
        line = builder.gep(frames.data, [first_tap])
        line = builder.gep(line, [builder.add(code.element(pools.data, pool), corner)])
        gradient = code.broadcast(code.element(dz.data, at))
        for down in range(3):  # two steps need fewer registers than the nine in `taps`
            for across in range(3):
                pixel = code.load(line, builder.mul(channels, whole(across)))
                code.add_product(totals[3 * down + across], gradient, pixel)
            line = builder.gep(line, [line_length])

    for total, place in zip(totals, places, strict=True):
        code.add_to(out.data, place, code.without_first(builder.sub(wanted_column, column), builder.load(total)))


@intrinsic(prefer_literal=True)
def _winning_patches(
    typing_context: Any,
    frames: Any,
    pools: Any,
    corners: Any,
    taps: Any,
    dz: Any,
    winners: Any,
    out: Any,
    stride: Any,
    column: Any,
    lanes: Any,
) -> Any:
    """out (9, channels) += Σ dz·(the patch of the pool's winner), for one vector of channels from `column` on.

    A pool's dz and winner are `stride` after the last one's. `lanes` must be a constant.
    """
    arrays = frames, pools, corners, taps, dz, winners, out
    return types.void(*arrays, types.intp, types.intp, lanes), _write_winning_patches


def _arrays(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    pairs = zip(signature.args, arguments, strict=True)
    return [context.make_array(kind)(context, builder, value) for kind, value in pairs if isinstance(kind, types.Array)]


tile: Callable[..., None] = _tile
winning_patches: Callable[..., None] = _winning_patches
