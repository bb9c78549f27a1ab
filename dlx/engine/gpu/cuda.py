"""The GPU, through CuPy. It runs the passes of `Device`, each as one kernel."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...errors import InputError, import_extra
from ..arrays import Array, Operation
from ..device import Device
from ..formulas.channels import Channel, Sweep
from ..formulas.dropout import mask
from .fusing import fused


class Cuda(Device):
    block_values = 2**23
    chunk_values = augmented_values = 2**22
    chunk_work = 2**34

    def __init__(self) -> None:
        self.xp = import_extra("cupy", "gpu", "training.device: cuda")
        try:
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

    def fused(self, function: Callable[..., Any], *arguments: Any) -> Operation:
        return fused(self.xp, function, *arguments)

    def copy(self, values: Array, out: Array) -> Operation:
        return self.fused(_copy, values, out) if out.size else lambda: None

    def gather(self, values: Array, indices: Array, axis: int, out: Array) -> Operation:
        return self.fused(_gather, values, indices.reshape(-1, *[1] * (out.ndim - axis - 1)), axis, out)

    def product(self, left: Array, right: Array, out: Array) -> Operation:
        """Straight to cuBLAS, since CuPy's batched matmul first copies every view of θ and every transpose."""
        cublas, (members, rows, columns) = self.xp.cuda.cublas, out.shape
        multiply = cublas.sgemmStridedBatched if out.dtype == np.float32 else cublas.dgemmStridedBatched
        factors = np.array([1, 0], out.dtype)  # out = 1·left·right + 0·out
        # cuBLAS stores matrices column by column, so it sees each as its transpose: outᵀ = rightᵀ·leftᵀ.
        (turn_right, *first), (turn_left, *second), (_, *result) = map(self._as_operand, (right, left, out))
        sizes = turn_right, turn_left, columns, rows, left.shape[2]

        def product(alive: object = (left, right, out)) -> None:  # cuBLAS is given bare addresses
            one, zero = factors.ctypes.data, factors.ctypes.data + factors.itemsize
            multiply(self.xp.cuda.device.get_cublas_handle(), *sizes, one, *first, *second, zero, *result, members)

        return product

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

    def _as_operand(self, matrices: Array) -> tuple[int, int, int, int]:
        """Whether cuBLAS must transpose them, their address, and the values between lines and between members."""
        cublas, (_, rows, columns) = self.xp.cuda.cublas, matrices.shape
        turn, line = (cublas.CUBLAS_OP_N, columns) if matrices[0].flags.c_contiguous else (cublas.CUBLAS_OP_T, rows)
        return turn, matrices.data.ptr, line, matrices.strides[0] // matrices.itemsize

    def _try_libraries(self) -> None:
        """The driver answers even without the compiler and cuBLAS, which CuPy loads only at their first use."""
        ones, out = self.xp.empty((2, 1, 4, 4), np.float32)
        self.fused(_copy, 1.0, ones)()
        self.product(ones, ones, out)()
        self.to_host(out)


def _copy(values: Array, out: Array) -> None:
    out[...] = values


def _gather(values: Array, indices: Array, axis: int, out: Array) -> None:
    out[...] = values[*out.indices[:axis], indices, *out.indices[axis + 1 :]]


def _dots(left: Array, right: Array, axis: int, out: Array) -> None:
    (left * right).sum(axis=axis, keepdims=True, out=out)
