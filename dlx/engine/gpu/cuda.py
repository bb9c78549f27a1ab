"""The GPU, through CuPy. It runs the passes of `Device`, each as one kernel."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np

from ...errors import InputError, import_extra
from ..arrays import Array, Operation
from ..device import Device, Load
from ..formulas.channels import Channel, Sweep
from ..formulas.dropout import mask
from .cublas import Cublas
from .fusing import fused
from .graphs import Replayed, run_side_by_side

QUEUES = 16
_THIN = 2  # a product with a side this short leaves most of cuBLAS's tiles empty


class Cuda(Device):
    block_values = 2**23
    chunk_values = 2**22
    chunk_work = 2**34

    def __init__(self, tf32: bool = False) -> None:
        self.xp = import_extra("cupy", "gpu", "training.device: cuda")
        try:
            self._cublas = Cublas(self.xp, tf32)
            self._queues = cycle([self.xp.cuda.Stream() for _ in range(QUEUES)])
            self._try_libraries()
        except (RuntimeError, OSError, ImportError) as error:
            raise InputError(
                f"training.device is cuda, but CuPy cannot compute on a GPU here ({error}). "
                "It needs an NVIDIA driver, and CUDA's NVRTC and cuBLAS, which dlx's gpu extra installs. "
                "Or set training.device to cpu."
            ) from error

    def free_memory(self) -> int:
        """The driver counts all that CuPy's pool holds as used, though its idle blocks are there to take."""
        return self.xp.cuda.runtime.memGetInfo()[0] + self.xp.get_default_memory_pool().free_bytes()

    def to_host(self, array: Array) -> np.ndarray:
        return self.xp.asnumpy(array)

    def take(self, matrix: Array, rows: np.ndarray, out: Array) -> None:
        self.gather(matrix, self.xp.asarray(rows), 0, out)()

    def queue(self) -> AbstractContextManager[Any]:
        """CUDA's default stream waits for these streams, and they for it. A caller's own stream would not."""
        return next(self._queues) if self.xp.cuda.get_current_stream().ptr == 0 else nullcontext()

    def side_by_side(self, *branches: Sequence[Operation]) -> list[Operation]:
        return [partial(run_side_by_side, self.xp, branches)] if branches else []

    def stepping(self, loads: Sequence[Load], operations: Sequence[Operation]) -> Callable[[int], None]:
        """The graph keeps its own place in the chunk, so steps that follow each other need nothing from the host."""
        cursor, expected = self.xp.zeros(1, np.int32), 0
        loading = self.side_by_side(*([self.fused(_load, load.by_step, cursor, load.out)] for load in loads))
        replayed = Replayed(self.xp, [*loading, *operations, self.fused(_advance, cursor)])

        def take_step(number: int) -> None:
            nonlocal expected
            if number != expected:
                self.fused(_copy, float(number), cursor)()
            replayed()
            expected = number + 1

        return take_step

    def fused(self, function: Callable[..., Any], *arguments: Any) -> Operation:
        return fused(self.xp, function, *arguments)

    def copy(self, values: Array, out: Array) -> Operation:
        return self.fused(_copy, values, out) if out.size else lambda: None

    def gather(self, values: Array, indices: Array, axis: int, out: Array) -> Operation:
        return self.fused(_gather, values, indices.reshape(-1, *[1] * (out.ndim - axis - 1)), axis, out)

    def product(self, left: Array, right: Array, out: Array) -> Operation:
        if min(left.shape[2], *out.shape[1:]) <= _THIN:
            return self.thin_product(left, right, out)
        return self._cublas.product(left, right, out)

    def thin_product(self, left: Array, right: Array, out: Array) -> Operation:
        if left.strides[-1] == left.itemsize and left.shape[-1] > right.shape[-1]:  # read along left's rows
            return self.dots(left[..., :, None, :], right.swapaxes(-1, -2)[..., None, :, :], out)
        return self.fused(_dots, left[..., None], right[..., None, :, :], -2, out[..., None, :])

    def dots(self, left: Array, right: Array, out: Array) -> Operation:
        return self.fused(_dots, left, right, -1, out[..., None])

    def sweep(self, job: Sweep) -> Operation:
        formula, (_, members, channels) = job.formula, job.constants.shape

        def sweep(z: Array, da: Array, dropout: Any, channel: Channel, out: Array, sums: tuple[Array, ...]) -> None:
            result, *terms = formula(z, da, mask(*dropout) if dropout else 1.0, channel)
            if out is not None:
                out[...] = result
            for term, total in zip(terms, sums, strict=False):
                term.sum(axis=1, keepdims=True, out=total)

        z, da, out = (
            each if each is None else each.reshape(members, -1, channels) for each in (job.z, job.da, job.out)
        )
        dropout = self._mask_arguments(z, job.dropout) if job.dropout else None
        sums = () if job.sums is None else tuple(job.sums[:, :, None])
        return self.fused(sweep, z, da, dropout, Channel(*job.constants[:, :, None]), out, sums)

    def _try_libraries(self) -> None:
        """The driver answers even without the compiler, which CuPy loads only at its first use."""
        ones, out = self.xp.empty((2, 1, 4, 4), np.float32)
        self.fused(_copy, 1.0, ones)()
        self.product(ones, ones, out)()
        self.to_host(out)


def _copy(values: Array, out: Array) -> None:
    out[...] = values


def _gather(values: Array, indices: Array, axis: int, out: Array) -> None:
    out[...] = values[*out.indices[:axis], indices, *out.indices[axis + 1 :]]


def _load(by_step: Array, cursor: Array, out: Array) -> None:
    out[...] = by_step[cursor, *out.indices]


def _advance(cursor: Array) -> None:
    cursor += 1


def _dots(left: Array, right: Array, axis: int, out: Array) -> None:
    (left * right).sum(axis=axis, keepdims=True, out=out)
