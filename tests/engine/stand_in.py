"""NumPy dressed as CuPy, with CuPy's strictness: host and device arrays never mix, and none converts unasked."""

import ctypes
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


def cupy_module():
    cupy = ModuleType("cupy")
    vars(cupy).update({name: on_device(value) for name in np.__all__ if callable(value := getattr(np, name))})
    vars(cupy).update(
        asarray=lambda values: values if isinstance(values, DeviceArray) else DeviceArray(np.array(values)),
        asnumpy=lambda array: array.values.copy(),
        get_default_memory_pool=lambda: SimpleNamespace(free_bytes=lambda: 2**32),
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
