"""A call of one of NumPy's ufuncs, as machine code can make it.

NumPy hands out the inner loop of each. So a matrix product goes to NumPy's own BLAS, and a cosine to its vector code,
with the results that a call from Python has.
"""

import ctypes
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Operation
from . import jit
from .native import address, call

_CAPSULE = b"numpy_1.24_ufunc_call_info"  # the name tells its layout, which is that of _CallInfo
_CORE_AXES: dict[Any, tuple[int, ...]] = {np.matmul: (2, 2, 2), np.vecdot: (1, 1, 0)}  # that the loop takes whole
_opened = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _CallInfo(ctypes.Structure):
    _fields_ = (
        ("loop", ctypes.c_int64),
        ("context", ctypes.c_int64),
        ("extra", ctypes.c_int64),
        ("needs_interpreter", ctypes.c_bool),
    )


class _Loop(NamedTuple):
    addresses: tuple[int, int, int]  # of the loop, its context, and its extra data
    capsule: object  # which owns those


def bound_ufunc(function: np.ufunc, *operands: np.ndarray) -> Operation:
    """The last operand is the output. It may be one of the others, but must not overlap them in any other way."""
    loop = _loop(function, tuple(operand.dtype for operand in operands))
    if loop is None:
        return partial(function, *operands[:-1], out=operands[-1])

    core_axes = _CORE_AXES.get(function, (0,) * len(operands))
    axes = _outer_axes(operands, core_axes)
    length, steps = axes.pop() if axes else (1, [0] * len(operands))
    starts = np.array([list(map(address, operands))], np.int64)  # a row for each call of the loop
    for size, strides in axes:
        starts = (starts[:, None] + np.arange(size)[:, None] * strides).reshape(-1, len(operands))

    sizes = [length]
    if function in _CORE_AXES:
        sizes += [*operands[0].shape[-2:], operands[1].shape[-1]] if function is np.matmul else operands[0].shape[-1:]
        for operand, count in zip(operands, core_axes, strict=True):
            steps += operand.strides[operand.ndim - count :]
    layout, pointers = np.array([*sizes, *steps], np.int64), starts[:1].flatten()
    places = address(pointers), address(layout), address(layout[len(sizes) :])
    operation = jit.bind(_call_from_each, np.dtype(float), starts, pointers, np.array([*loop.addresses, *places]))
    operation.alive = operation.alive, operands, layout, loop
    return operation


def _outer_axes(operands: tuple[np.ndarray, ...], core_axes: tuple[int, ...]) -> list[tuple[int, list[int]]]:
    """The size of each axis that is looped over, with the operands' strides. The last is the best to run along."""
    out, found = operands[-1], []
    for back in range(out.ndim - core_axes[-1], 0, -1):
        if (size := out.shape[-core_axes[-1] - back]) != 1:
            places = (operand.ndim - count - back for operand, count in zip(operands, core_axes, strict=True))
            pairs = zip(operands, places, strict=True)
            found.append((size, [each.strides[at] if at >= 0 and each.shape[at] > 1 else 0 for each, at in pairs]))

    merged: list[tuple[int, list[int]]] = []
    for size, strides in sorted(found, key=lambda axis: -abs(axis[1][-1])):
        follows_on = merged and merged[-1][1] == [size * stride for stride in strides]
        merged.append((size * merged.pop()[0] if follows_on else size, strides))
    return merged


@cache
def _loop(function: Any, dtypes: tuple[np.dtype, ...]) -> _Loop | None:
    """None if the operands would need casting, or if this NumPy, which calls the interface unstable, has changed it."""
    try:
        resolved, capsule = function._resolve_dtypes_and_context(dtypes)
        function._get_strided_loop(capsule)
        info = _CallInfo.from_address(_opened(capsule, _CAPSULE))
    except AttributeError, TypeError, ValueError:
        return None
    usable = resolved == dtypes and not info.needs_interpreter
    return _Loop((info.loop, info.context, info.extra), capsule) if usable else None


def _call_from_each(starts: np.ndarray, pointers: np.ndarray, addresses: np.ndarray) -> None:
    """The loop is given a copy of each start, since it may move its pointers along."""
    loop, context, extra, of_pointers, of_sizes, of_steps = addresses
    for n in range(len(starts)):
        for operand in range(len(pointers)):
            pointers[operand] = starts[n, operand]
        call(loop, (context, of_pointers, of_sizes, of_steps, extra))
