"""Matrix products, straight from cuBLAS.

CuPy's own matmul first copies every view of θ and every transpose, and its wrappers of cuBLAS refuse to run while a
graph is being recorded.
"""

import ctypes
import threading
from ctypes import byref, c_int, c_longlong, c_size_t, c_void_p
from typing import Any

import numpy as np

from ..arrays import Array, Namespace, Operation

_AS_IT_IS, _TURNED = 0, 1
_TF32_MATH = 3
_LEAST_WORKSPACE, _MOST_WORKSPACE = 2**16, 2**25  # bytes
_LONG_SUM = 256  # terms. cuBLAS may cut such a sum into parts, if it is given room for each part's result
_PARTS = 64


def load_library() -> Any:
    from cuda.pathfinder import load_nvidia_dynamic_lib  # CuPy brings it

    return ctypes.CDLL(load_nvidia_dynamic_lib("cublas").abs_path)


class Cublas:
    def __init__(self, cupy: Namespace, tf32: bool) -> None:
        self.cupy, self.library, self.tf32 = cupy, load_library(), tf32
        self._of_thread = threading.local()

    def product(self, left: Array, right: Array, out: Array) -> Operation:
        """out = left·right, for each of the K members."""
        (members, rows, columns), terms = out.shape, left.shape[2]
        single = out.dtype == np.float32
        multiply = "cublasSgemmStridedBatched" if single else "cublasDgemmStridedBatched"
        one, zero = (byref((ctypes.c_float if single else ctypes.c_double)(factor)) for factor in (1, 0))
        # cuBLAS stores matrices column by column, so it sees each as its transpose: outᵀ = rightᵀ·leftᵀ.
        (turn_right, *first), (turn_left, *second), (_, *result) = map(_operand, (right, left, out))
        arguments = turn_right, turn_left, columns, rows, terms, one, *first, *second, zero, *result, members
        room = int(np.clip(_PARTS * out.nbytes * (terms >= _LONG_SUM), _LEAST_WORKSPACE, _MOST_WORKSPACE))

        def product(alive: object = (left, right, out)) -> None:  # cuBLAS is given bare addresses
            # Products that run side by side must not share a workspace. CuPy's pool keeps streams apart.
            handle, workspace = self._handle(), self.cupy.cuda.alloc(room)
            self._call("cublasSetStream_v2", handle, c_void_p(self.cupy.cuda.get_current_stream().ptr))
            self._call("cublasSetWorkspace_v2", handle, c_void_p(workspace.ptr), c_size_t(room))
            self._call(multiply, handle, *arguments)

        return product

    def _handle(self) -> c_void_p:
        if not hasattr(self._of_thread, "handle"):
            self._call("cublasCreate_v2", byref(handle := c_void_p()))
            if self.tf32:
                self._call("cublasSetMathMode", handle, _TF32_MATH)
            self._of_thread.handle = handle
        return self._of_thread.handle

    def _call(self, name: str, *arguments: Any) -> None:
        if status := getattr(self.library, name)(*arguments):
            raise RuntimeError(f"{name} failed with status {status}")


def _operand(matrices: Array) -> tuple[int, c_void_p, c_int, c_longlong]:
    """Whether cuBLAS must transpose them, their address, and the values between lines and between members."""
    _, rows, columns = matrices.shape
    turn, line = (_AS_IT_IS, columns) if matrices[0].flags.c_contiguous else (_TURNED, rows)
    return turn, c_void_p(matrices.data.ptr), c_int(line), c_longlong(matrices.strides[0] // matrices.itemsize)
