"""Operations that machine code can call. Each is a function's address, and its arguments as words in memory."""

import struct
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_WORD, _STATUS = ir.IntType(64), ir.IntType(32)


class Native(partial[object]):
    """Called from Python, it releases the interpreter until it is done."""

    addresses: tuple[int, int]  # of the function, and of the words
    alive: object  # what the words point to

    @classmethod
    def of(cls, entry: Callable[[int], object], function: int, arguments: Sequence[Any]) -> Native:
        """`entry` is the way into the function from Python."""
        words = np.array([word for argument in arguments for word in _words(argument)], np.int64)
        operation = cls(entry, start := address(words))
        operation.addresses, operation.alive = (function, start), (words, arguments)
        return operation


def address(array: np.ndarray) -> int:
    return array.ctypes.data


def _words(argument: Any) -> tuple[int, ...]:
    if isinstance(argument, np.ndarray):
        return address(argument), *argument.shape, *argument.strides
    return struct.unpack("q", struct.pack("d", argument)) if isinstance(argument, float) else (argument,)


def unpacking(signature: Any) -> Any:
    """For compiled code: from the address of such words back to a tuple of arguments, of this Numba type."""

    def generate(context: Any, builder: Any, _: Any, given: Any) -> Any:
        start, count = builder.inttoptr(given[0], _WORD.as_pointer()), 0

        def word() -> Any:
            nonlocal count
            count += 1
            return builder.load(builder.gep(start, [_WORD(count - 1)]))

        def argument(kind: Any) -> Any:
            if isinstance(kind, types.Float):
                return context.cast(builder, builder.bitcast(word(), ir.DoubleType()), types.float64, kind)
            if not isinstance(kind, types.Array):
                return word()
            array, value = context.make_array(kind)(context, builder), context.get_data_type(kind.dtype)
            data = builder.inttoptr(word(), value.as_pointer())
            shape, strides = ([word() for _ in range(kind.ndim)] for _ in range(2))
            itemsize = context.get_abi_sizeof(value)
            context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=itemsize, meminfo=None)
            return array._getvalue()

        return context.make_tuple(builder, signature, list(map(argument, signature)))

    return intrinsic(lambda typing_context, words: (signature(types.int64), generate))


@intrinsic
def _call(typing_context: Any, function: Any, words: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = cgutils.unpack_tuple(builder, arguments[1])
        pointer = builder.inttoptr(arguments[0], ir.FunctionType(_STATUS, [_WORD] * len(given)).as_pointer())
        return builder.call(pointer, given)

    return types.int32(types.int64, words), generate


call: Callable[[int, tuple[int, ...]], int] = _call  # the C function at this address, on these words
