"""The GPU, through CuPy. Each call costs a launch whatever its size, so the pieces are large."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import InputError, import_extra
from .arrays import Array, Operation
from .device import Device
from .formulas import with_stand_ins


class Cuda(Device):
    block_values = 2**23
    chunk_values = 2**22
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
        matrix.take(self.xp.asarray(rows), axis=0, out=out)

    def adapted(self, formula: Callable[..., Any]) -> Callable[..., Any]:
        return with_stand_ins(formula, self._stand_in)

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

    def _as_operand(self, matrices: Array) -> tuple[int, int, int, int]:
        """Whether cuBLAS must transpose them, their address, and the values between lines and between members."""
        cublas, (_, rows, columns) = self.xp.cuda.cublas, matrices.shape
        turn, line = (cublas.CUBLAS_OP_N, columns) if matrices[0].flags.c_contiguous else (cublas.CUBLAS_OP_T, rows)
        return turn, matrices.data.ptr, line, matrices.strides[0] // matrices.itemsize

    def _stand_in(self, value: Any) -> Any:
        """On the GPU, a formula calls CuPy's functions rather than NumPy's."""
        if isinstance(value, np.ufunc) or value is np.where:
            return getattr(self.xp, value.__name__)
        return self.xp if value is np else value

    def _try_libraries(self) -> None:
        """The driver answers even without the compiler and cuBLAS, which CuPy loads only at their first use."""
        ones = self.xp.ones((1, 2, 2), np.float32) + 1
        self.product(ones, ones, self.xp.empty_like(ones))()
        self.to_host(ones)
