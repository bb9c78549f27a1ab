"""A function of whole arrays as the list of its ufunc calls, found by running it on stand-ins that note them down.

It needs no compiling, and it gives the results that the function itself gives.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..arrays import Operation, mapped
from . import jit
from .chains import chained
from .ufuncs import bound_ufunc

_MOST_TEMPORARY_BYTES = 2**22  # These are kept for good. Beside passes over more, the interpreter's share is small.


class _NotRecordable(Exception):
    pass


def recorded(function: Callable[..., Any], *arguments: Any) -> Operation | None:
    """None if it takes a sum, or if its temporary arrays are large."""
    tape = _Tape()
    try:
        function(*mapped(lambda leaf: _Noting(tape, leaf) if isinstance(leaf, ndarray) else leaf, arguments))
    except _NotRecordable:
        return None
    return chained(tape.operations)


@dataclass
class _Tape:
    operations: list[Operation] = field(default_factory=list)
    temporary_bytes: int = 0

    def temporary(self, shape: tuple[int, ...], dtype: np.dtype) -> _Noting:
        array = np.empty(shape, dtype)
        self.temporary_bytes += array.nbytes
        if self.temporary_bytes > _MOST_TEMPORARY_BYTES:
            raise _NotRecordable
        return _Noting(self, array)


class _Noting(NDArrayOperatorsMixin):
    def __init__(self, tape: _Tape, array: ndarray) -> None:
        self.tape, self.array = tape, array

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name) if name.startswith("_") else _NotRecordable

    def __array_ufunc__(self, function: np.ufunc, method: str, *given: Any, out: Any = None) -> _Noting:
        operands = list(map(_unwrapped, given))
        kinds = [getattr(operand, "dtype", type(operand)) for operand in operands]
        *dtypes, result = function.resolve_dtypes((*kinds, None))
        pairs = zip(operands, dtypes, strict=True)
        arrays = [each if isinstance(each, ndarray) else np.array(each, dtype) for each, dtype in pairs]
        target = out[0] if out else self.tape.temporary(np.broadcast(*arrays).shape, result)
        self.tape.operations.append(bound_ufunc(function, *arrays, target.array))
        return target

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> _Noting:
        if function is not np.where:
            raise _NotRecordable
        given = list(map(_unwrapped, arguments))
        shape, dtype = np.broadcast(*given).shape, np.result_type(*given[1:])
        result = self.tape.temporary(shape, dtype)
        result[...] = arguments[2]
        condition, chosen = (self._whole(arguments[n], shape, kind) for n, kind in enumerate([np.dtype(bool), dtype]))
        self.tape.operations.append(jit.bind(_choose, dtype, condition, chosen, result.array.ravel()))
        return result

    def __setitem__(self, everywhere: Any, values: Any) -> None:
        self.tape.operations.append(copying(_unwrapped(values), self.array[everywhere]))

    def _whole(self, values: Any, shape: tuple[int, ...], dtype: np.dtype) -> ndarray:
        """As one flat array, with nothing left to broadcast."""
        array = _unwrapped(values)
        if not (
            isinstance(array, ndarray) and (array.shape, array.dtype, array.flags.c_contiguous) == (shape, dtype, 1)
        ):
            array = self.tape.temporary(shape, dtype).array
            self.tape.operations.append(copying(_unwrapped(values), array))
        return array.ravel()


def copying(values: ndarray | float, out: ndarray) -> Operation:
    values = values if isinstance(values, ndarray) else np.array(values, out.dtype)
    if values.dtype != out.dtype:
        return partial(out.__setitem__, ..., values)
    return bound_ufunc(np.absolute if out.dtype == bool else np.positive, values, out)  # no ufunc is named copy


def _unwrapped(value: Any) -> Any:
    return value.array if isinstance(value, _Noting) else value


def _choose(condition: ndarray, chosen: ndarray, out: ndarray) -> None:
    for n in range(len(out)):
        out[n] = chosen[n] if condition[n] else out[n]
