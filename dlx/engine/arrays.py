"""The engine's types, and allocation that suits vector instructions."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

type Array = Any  # a NumPy or CuPy array
type Namespace = Any  # the numpy or cupy module
type Value = Any  # what a formula computes with: one number, a whole array, or a node of an ONNX graph
type Graph = Any  # an ONNX graph being built: see exporters/onnx_graph.py
type Operation = Callable[[], object]  # work on arrays that were chosen beforehand

_CACHE_LINE = 64
_FEW_CLASSES = 64


def run(operations: Iterable[Operation]) -> None:
    for operation in operations:
        operation()


def mapped(change: Callable[[Any], Any], value: Any) -> Any:
    """Nested tuples, named or not, with each of their leaves changed."""
    if not isinstance(value, tuple):
        return change(value)
    return getattr(type(value), "_make", tuple)([mapped(change, each) for each in value])


def zeros(xp: Namespace, shape: tuple[int, ...], dtype: Any) -> Array:
    """Zeros that start on a cache line. NumPy's own start anywhere, and then each wide load touches two lines."""
    if xp is not np:
        return xp.zeros(shape, dtype)
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.__array_interface__["data"][0] % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def empty_logits(members: int, rows: int, outputs: int, dtype: Any) -> np.ndarray:
    """(K, rows, outputs). A few classes are stored class by class, as NumPy is slow along short rows."""
    if outputs <= _FEW_CLASSES:
        return np.empty((members, outputs, rows), dtype).swapaxes(1, 2)
    return np.empty((members, rows, outputs), dtype)


def transposed(matrices: Array) -> Array:
    return matrices.swapaxes(-1, -2)


def padded(size: int) -> int:
    """The next count of float32 values that fills whole cache lines."""
    return size + -size % (_CACHE_LINE // 4)


def usable_scale(scale: np.ndarray | float, center: np.ndarray | float) -> np.ndarray:
    """A constant, or one that differs only by rounding, keeps scale 1."""
    return np.where(scale > 1e-14 * np.abs(center), scale, 1.0)
