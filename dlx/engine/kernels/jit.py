"""From a plain Python loop to machine code, compiled once and then kept on disk."""

import contextlib
import copy
import hashlib
import inspect
import logging
import threading
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.caching import FunctionCache, NullCache
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from ...errors import InputError
from ..rewriting import closed_over, outside_names, rebuilt
from .native import Native, unpacking
from .scalars import replacements

# As a parameter's annotation: an array whose rows are contiguous, but may lie apart. Read them through `contiguous`.
type Rows = np.ndarray
type Kernel = Callable[[tuple[Any, ...]], Any]  # takes its arguments as one tuple

# Of fastmath, only fused multiply-adds: the rest would let NaN and infinity, which show divergence, be optimised
# away. Loops allocate nothing, and without Numba's runtime (_nrt) a call costs half as much.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"contract"}, "error_model": "numpy", "_nrt": False}
_compiling = threading.Lock()


def bind(loop: Any, real: np.dtype, *arguments: Any) -> Native:
    """The loop on these arguments, as an operation. Its floats, and those of its formulas, are of type `real`."""
    return Native.of(*_code_for(loop, real, arguments, _entry_by_words), arguments)


def kernel(loop: Any, real: np.dtype, *examples: Any) -> Kernel:
    """For arguments of the same types as the examples. Calls are not checked, which makes them quick."""
    return _code_for(loop, real, examples, _entry).from_python


class _Code(NamedTuple):
    from_python: Callable[[Any], Any]
    from_c: int  # an address


def _code_for(loop: Any, real: np.dtype, examples: tuple[Any, ...], way_in: Any) -> _Code:
    if numba.config.DISABLE_JIT:
        raise InputError(
            "NUMBA_DISABLE_JIT is set, and dlx cannot train without Numba's compiler. Unset it, and try again."
        )
    kinds = []
    for name, example in zip(loop.__code__.co_varnames, examples, strict=False):
        if not isinstance(example, np.ndarray):
            kinds.append(_Kind(real if isinstance(example, float) else np.dtype(np.intp)))
            continue
        apart = loop.__annotations__.get(name) is Rows
        line = example[(slice(1),) * (example.ndim - 1)] if apart else example
        assert line.flags.c_contiguous, f"{loop.__name__}: {name} is not contiguous"
        kinds.append(_Kind(example.dtype, example.ndim, contiguous=not apart))
    with _compiling:
        return _machine_code(loop, real, tuple(kinds), way_in)


class _Kind(NamedTuple):
    dtype: np.dtype
    axes: int = 0
    contiguous: bool = True

    def numba_type(self) -> Any:
        number = numba.from_dtype(self.dtype)
        return types.Array(number, self.axes, "C" if self.contiguous else "A") if self.axes else number


@intrinsic
def _as_contiguous(typing_context: Any, row: Any) -> Any:
    return row.copy(layout="C")(row), lambda context, builder, signature, arguments: arguments[0]


@intrinsic
def _fetch_add(typing_context: Any, counters: Any, index: Any, amount: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(counters)(context, builder, arguments[0]).data
        return builder.atomic_rmw("add", builder.gep(data, [arguments[1]]), arguments[2], "seq_cst")

    return types.int64(counters, types.intp, types.int64), generate


@intrinsic
def _copy_values(typing_context: Any, out: Any, at: Any, values: Any, start: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        to = builder.gep(context.make_array(out)(context, builder, arguments[0]).data, [arguments[1]])
        source = builder.gep(context.make_array(values)(context, builder, arguments[2]).data, [arguments[3]])
        cgutils.raw_memcpy(builder, to, source, arguments[4], out.dtype.bitwidth // 8)

    return types.void(out, types.intp, values, types.intp, types.intp), generate


@intrinsic
def _flat(typing_context: Any, matrix: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = context.make_array(matrix)(context, builder, arguments[0])
        row = context.make_array(signature.return_type)(context, builder)
        sizes = {"shape": [given.nitems], "strides": [given.itemsize], "itemsize": given.itemsize}
        context.populate_array(row, data=given.data, meminfo=None, **sizes)
        return row._getvalue()

    return matrix.copy(ndim=1)(matrix), generate


copy_values: Callable[..., None] = _copy_values  # out[at : at + count] = values[start : start + count], unchecked
flat: Callable[[np.ndarray], np.ndarray] = _flat  # of a contiguous array. Numba's own ravel needs its runtime.
contiguous: Callable[[np.ndarray], np.ndarray] = _as_contiguous  # tells the compiler so, of one row of Rows
fetch_add: Callable[[np.ndarray, int, int], int] = _fetch_add  # counters[index] += amount atomically; the old value


@cache
def _machine_code(loop: Any, precision: np.dtype, kinds: tuple[_Kind, ...], way_in: Any) -> _Code:
    real: Any = precision.type
    arguments = types.Tuple([kind.numba_type() for kind in kinds])
    signature = (arguments if way_in is _entry else types.int64,)
    names = {"_loop": _translated(loop, real), "_unpacked": unpacking(arguments)}
    entry = FunctionType(way_in.__code__, globals() | names)
    # Numba's cache would not notice a changed formula in another file, so the name tells all that went in.
    # That includes the processor: after a flush, two kinds of machine that share a cache would write the same file.
    processor = _loader().codegen().magic_tuple()
    described = [_description(part, real) for part in (loop, way_in, names["_unpacked"])]
    digest = hashlib.sha256(repr((processor, real, kinds, described)).encode()).hexdigest()
    entry.__qualname__ = f"{loop.__name__}_{digest[:16]}"
    try:
        stored = FunctionCache(entry)  # beside this file, or in the user's cache folder if the install is read-only
    except RuntimeError:  # no folder can be written to, so each process compiles for itself
        stored = NullCache()

    with contextlib.suppress(Exception):  # a damaged file is simply made again
        if found := stored.load_overload(signature, _loader()):
            return _ways_into(found)
    _announce(kept=isinstance(stored, FunctionCache))
    compiled = numba.njit(signature, **_OPTIONS)(entry).overloads[signature]
    with contextlib.suppress(OSError):  # a full disk
        stored.flush()
        stored.save_overload(signature, compiled)
    return _ways_into(compiled)


def _ways_into(compiled: Any) -> _Code:
    in_c = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_cfunc_wrapper_name)
    assert in_c, "Numba made no wrapper for C"
    return _Code(compiled.entry_point, in_c)


@cache
def _announce(kept: bool) -> None:
    """Once in a process."""
    afterwards = "is kept for next time" if kept else "could be kept if NUMBA_CACHE_DIR named a writable folder"
    logging.getLogger(__name__).info(f"Compiling the engine. This takes a few seconds, and {afterwards}.")


@cache
def _loader() -> Any:
    """Numba's context, less the step that imports its whole compiler. That takes far longer than loading does."""
    context = copy.copy(cpu_target.target_context)
    context.refresh = lambda: None
    return context


_loop: Any = None
_unpacked: Any = None


def _entry(arguments: tuple[Any, ...]) -> Any:
    """What is cached. Unlike a loop made for some formula it is no closure, which Numba could not recognise again."""
    return _loop(*arguments)


def _entry_by_words(words: int) -> int:
    """The same for a `Native`. Every loop is then a C function of one type."""
    _loop(*_unpacked(words))
    return np.int32(0)  # type: ignore[return-value]


@cache
def _compiled(function: Any, real: Any) -> Any:
    translated = rebuilt(function, partial(_translated, real=real))
    return numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)(translated)


def _translated(value: Any, real: Any) -> Any:
    value = _replaced(value, real)
    if isinstance(value, FunctionType):
        return _compiled(value, real)
    return real(value) if type(value) is float else value


def _replaced(value: Any, real: Any) -> Any:
    return replacements(real).get(value, value) if callable(value) else value


def _description(value: Any, real: Any) -> Any:
    """All that decides a function's machine code, as values whose repr is the same in every process."""
    value = _replaced(value, real)
    if isinstance(value, FunctionType):
        code, used = value.__code__, [*outside_names(value).values(), *closed_over(value)]
        return code.co_code, code.co_consts, code.co_names, [_description(other, real) for other in used]
    if isinstance(value, type(_flat)):  # an intrinsic, whose instructions any part of its file may write
        return value.__name__, Path(inspect.getfile(value.__wrapped__)).read_bytes()
    if isinstance(value, ModuleType) or callable(value):
        return value.__name__, getattr(value, "_fields", None)
    return value
