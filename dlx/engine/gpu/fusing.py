"""A function of whole arrays as one kernel, bound to those arrays."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from ..arrays import Array, Namespace, Operation, mapped, run
from .source import THREADS, KernelSource
from .tracing import Argument, Trace, Traced

_MOST_LANES = 32
_TERMS_A_LANE = 8
_LONG_SUM = 1024  # terms. A longer one is cut into parts, whose totals a second kernel adds up
_TERMS_A_PART = 512
_MOST_PARTS = 4096


@dataclass(frozen=True)
class _ArrayLike:
    shape: tuple[int, ...]
    dtype: np.dtype


def fused(cupy: Namespace, function: Callable[..., Any], *arguments: Any) -> Operation:
    """Arguments are arrays, floats, or tuples of those. Anything else, such as an axis, is written into the kernel.

    How a sum is cut up depends on its length alone, so a member's totals do not depend on its companions.
    """
    source, leaves = _traced(function, _described(arguments)), list(_leaves(arguments))
    numbers = [source.real.type(leaf) for leaf in leaves if isinstance(leaf, float)]
    arrays = [leaf for leaf in leaves if not isinstance(leaf, float)]
    shape, axis = source.shape, source.reduced_axis
    terms = 1 if axis is None else shape[axis]
    lanes = min(_MOST_LANES, 1 << (max(1, terms // _TERMS_A_LANE).bit_length() - 1))
    parts = min(_MOST_PARTS, math.ceil(terms / _TERMS_A_PART)) if terms > _LONG_SUM else 1

    finishing = []
    for reduction in source.trace.reductions if parts > 1 else ():
        out = arrays[reduction.out.number]
        by_part = cupy.empty([parts if n == axis else size for n, size in enumerate(out.shape)], out.dtype)
        arrays[reduction.out.number] = by_part
        finishing.append(fused(cupy, _total if reduction.combine is np.add else _top, by_part, axis, out))

    places = math.prod(shape) // terms
    strides = [[stride // array.itemsize for stride in array.strides] for array in arrays]
    reach = max(
        sum(abs(step) * (size - 1) for step, size in zip(steps, array.shape, strict=True))
        for array, steps in zip(arrays, strides, strict=True)
    )
    whole = np.int32 if max(reach, places, terms) < 2**30 else np.int64  # indices of 32 bits are quicker
    given = [each for array, steps in zip(arrays, strides, strict=True) for each in (array, *map(whole, steps))]
    launch = partial(
        _kernel(cupy, source, "int" if whole is np.int32 else "long long"),
        (math.ceil(places * lanes / THREADS), parts),
        (THREADS,),
        (*numbers, *given, *map(whole, (*shape, lanes))),
    )
    return partial(run, [launch, *finishing]) if finishing else launch


def _total(values: Array, axis: int, out: Array) -> None:
    values.sum(axis=axis, keepdims=True, out=out)


def _top(values: Array, axis: int, out: Array) -> None:
    values.max(axis=axis, keepdims=True, out=out)


@lru_cache(maxsize=1024)
def _traced(function: Callable[..., Any], described: tuple[Any, ...]) -> KernelSource:
    trace, arrays, numbers = Trace(), list[Argument](), list[str]()

    def stand_in(leaf: Any) -> Any:
        if isinstance(leaf, _ArrayLike):
            arrays.append(Argument(trace, len(arrays), leaf.shape, leaf.dtype))
            return arrays[-1]
        if leaf is float:
            numbers.append(f"number{len(numbers)}")
            return Traced(trace, numbers[-1])
        return leaf

    function(*mapped(stand_in, described))
    return KernelSource(f"dlx_{function.__name__.strip('_')}", trace, arrays, numbers)


@lru_cache(maxsize=1024)
def _kernel(cupy: Namespace, source: KernelSource, place: str) -> Any:
    return _compiled(cupy, source.text(place), source.name)


@cache
def _compiled(cupy: Namespace, text: str, name: str) -> Any:
    """CuPy compiles it at its first launch, and keeps the result on disk."""
    return cupy.RawKernel(text, name)


def _described(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """All about them that decides the kernel."""

    def described(leaf: Any) -> Any:
        if isinstance(leaf, float):
            return float
        return _ArrayLike(leaf.shape, leaf.dtype) if hasattr(leaf, "strides") else leaf

    return mapped(described, arguments)


def _leaves(value: Any) -> Iterator[Any]:
    """The arrays and floats."""
    if isinstance(value, tuple):
        for each in value:
            yield from _leaves(each)
    elif isinstance(value, float) or hasattr(value, "strides"):
        yield value
