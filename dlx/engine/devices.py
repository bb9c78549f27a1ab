"""The device that a config names."""

from functools import cache

from .device import Device
from .gpu.cuda import Cuda


def training_device(name: str, threads: int = 1) -> Device:
    return gpu() if name == "cuda" else processor(threads)


def processor(threads: int = 1) -> Device:
    from .kernels.processor import Processor  # Numba is slow to import, and only training needs it

    return Processor(threads)


def with_compiled_forests() -> Device:
    from .kernels.forests import CompiledForests

    return CompiledForests()


@cache
def gpu() -> Cuda:
    return Cuda()
