"""NumPy dressed as CuPy, with CuPy's strictness: host and device arrays never mix, and none converts unasked.

Kernels are compiled by the C compiler, and their threads take turns.
"""

import ctypes
import hashlib
import re
import subprocess
from functools import partial
from types import ModuleType, SimpleNamespace

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin


class DeviceArray(NDArrayOperatorsMixin):
    def __init__(self, values):
        self.values = values

    def __array__(self, *_, **__):
        raise TypeError("A device array does not convert to NumPy implicitly.")

    def __array_ufunc__(self, function, method, *arguments, **keywords):
        return on_device(getattr(function, method))(*arguments, **keywords)

    def __array_function__(self, function, types, arguments, keywords):
        return on_device(function)(*arguments, **keywords)

    def __getattr__(self, name):
        if name.startswith("__"):  # such as __array_interface__, through which NumPy would read it after all
            raise AttributeError(name)
        value = getattr(self.values, name)
        return on_device(value) if callable(value) else wrapped(value)

    def __getitem__(self, index):
        return wrapped(self.values[unwrapped(index)])

    def __setitem__(self, index, values):
        self.values[unwrapped(index)] = unwrapped(values)

    def __len__(self):
        return len(self.values)

    def __iter__(self):
        return map(wrapped, self.values)

    def __float__(self):
        return float(self.values)

    @property
    def data(self):
        return SimpleNamespace(ptr=self.values.ctypes.data)


def wrapped(value):
    return DeviceArray(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def unwrapped(value):
    if isinstance(value, np.ndarray):
        raise TypeError("A host array was mixed with device arrays.")
    if type(value) in (tuple, list):
        return type(value)(map(unwrapped, value))
    return value.values if isinstance(value, DeviceArray) else value


def on_device(function):
    def call(*arguments, **keywords):
        return wrapped(function(*unwrapped(arguments), **{name: unwrapped(own) for name, own in keywords.items()}))

    return call


def batched_gemm(real):
    """cuBLAS's own conventions: bare addresses, and matrices stored column by column."""

    def matrices(address, line, stride, count, rows, columns, turned=False):
        first = np.ctypeslib.as_array(ctypes.cast(address, ctypes.POINTER(real)), (1,))
        assert line >= (columns if turned else rows)
        steps = np.array([stride, line, 1] if turned else [stride, 1, line]) * ctypes.sizeof(real)
        return np.lib.stride_tricks.as_strided(first, (count, rows, columns), steps)

    def gemm(handle, turn_a, turn_b, m, n, k, alpha, a, lda, step_a, b, ldb, step_b, beta, c, ldc, step_c, count):
        assert (real.from_address(alpha).value, real.from_address(beta).value) == (1, 0)
        product = matrices(a, lda, step_a, count, m, k, turn_a) @ matrices(b, ldb, step_b, count, k, n, turn_b)
        matrices(c, ldc, step_c, count, m, n)[...] = product

    return gemm


# A block's threads run last to first, so the first lane of a sum finds the others' totals ready.
CUDA_IN_C = """
#include <tgmath.h>
#define auto __auto_type
#define __shared__ static
#define __syncthreads()
static struct {{ unsigned x, y; }} gridDim, blockIdx, threadIdx;
{source}
void launch(unsigned columns, unsigned rows, unsigned threads, {parameters}) {{
    gridDim.y = rows;
    for (blockIdx.y = 0; blockIdx.y < rows; blockIdx.y++)
        for (blockIdx.x = 0; blockIdx.x < columns; blockIdx.x++)
            for (threadIdx.x = threads; threadIdx.x--;) {name}({names});
}}
"""


class RawKernel:
    def __init__(self, folder, source, name):
        parameters = re.search(rf"{name}\((.*)\) {{", source)[1]
        names = ", ".join(parameter.split()[-1] for parameter in parameters.split(","))
        source = source.replace('extern "C" __global__', "static inline")
        text = CUDA_IN_C.format(source=source, name=name, parameters=parameters, names=names)
        path = folder / f"{hashlib.sha256(text.encode()).hexdigest()}.so"
        subprocess.run(
            ["cc", "-O1", "-shared", "-fPIC", "-xc", "-", "-o", path, "-lm"], input=text.encode(), check=True
        )
        self.function = ctypes.CDLL(str(path)).launch

    def __call__(self, grid, block, arguments):
        given = [
            ctypes.c_void_p(each.data.ptr)
            if isinstance(each, DeviceArray)
            else np.ctypeslib.as_ctypes_type(each.dtype)(each.item())
            for each in arguments
        ]
        self.function(*grid, *block, *given)


def to_device(values):
    return values if isinstance(values, DeviceArray) else DeviceArray(np.array(values, order="C"))


def cupy_module(folder):
    cupy = ModuleType("cupy")
    vars(cupy).update({name: on_device(value) for name in np.__all__ if callable(value := getattr(np, name))})
    vars(cupy).update(
        asarray=to_device,
        asnumpy=lambda array: array.values.copy(),
        empty=lambda shape, dtype: DeviceArray(np.full(shape, np.nan, dtype)),
        get_default_memory_pool=lambda: SimpleNamespace(free_bytes=lambda: 2**32),
        RawKernel=partial(RawKernel, folder),
        cuda=SimpleNamespace(
            runtime=SimpleNamespace(memGetInfo=lambda: (2**33, 2**34)),
            device=SimpleNamespace(get_cublas_handle=lambda: 0),
            cublas=SimpleNamespace(
                CUBLAS_OP_N=0,
                CUBLAS_OP_T=1,
                sgemmStridedBatched=batched_gemm(ctypes.c_float),
                dgemmStridedBatched=batched_gemm(ctypes.c_double),
            ),
        ),
    )
    return cupy
