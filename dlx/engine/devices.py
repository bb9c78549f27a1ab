"""The few things that differ between a processor and a GPU. The arithmetic is the same code on both."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from ..errors import InputError, import_extra
from .arrays import Array, Namespace


class Device:
    """The processor, where work is cut into pieces that stay in cache."""

    xp: Namespace = np
    tile_values = 3 * 2**14  # parameters per pass of the optimizer
    block_values = 2**16  # activations of one layer per block of predictions
    chunk_values = 2**17  # inputs, units and targets per member in a chunk of batches

    def to_host(self, array: Array) -> np.ndarray:
        return array

    def take(self, matrix: Array, rows: np.ndarray, out: Array) -> None:
        matrix.take(rows, axis=0, out=out, mode="clip")  # the default mode copies through a buffer

    def random_bytes(self, streams: Sequence[np.random.Generator], count: int) -> Array:
        """(K, at least count), each member's from its own stream."""
        words = [stream.bit_generator.random_raw(-(-count // 8)) for stream in streams]
        return (words[0][None] if len(words) == 1 else np.stack(words)).view(np.uint8)


class Cuda(Device):
    """A GPU, where each call costs a launch whatever its size, so the pieces are large."""

    tile_values = 2**30
    block_values = 2**23
    chunk_values = 2**22

    def __init__(self) -> None:
        self.xp = import_extra("cupy", "gpu", "training.device: cuda")
        try:
            self.free_memory()
        except RuntimeError as error:
            raise InputError(f"training.device is cuda, but CuPy finds no GPU ({error}). Set it to cpu.") from error

    def free_memory(self) -> int:
        return self.xp.cuda.runtime.memGetInfo()[0]

    def to_host(self, array: Array) -> np.ndarray:
        return self.xp.asnumpy(array)

    def take(self, matrix: Array, rows: np.ndarray, out: Array) -> None:
        matrix.take(self.xp.asarray(rows), axis=0, out=out)

    def random_bytes(self, streams: Sequence[np.random.Generator], count: int) -> Array:
        """SplitMix64 (Steele, Lea and Flood, 2014) from one key per member: a few launches for the whole cohort."""
        keys = self.xp.asarray(np.stack([stream.bit_generator.random_raw(1) for stream in streams]))
        words = keys + self.xp.arange(-(-count // 8), dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            words ^= words >> np.uint64(shift)
            words *= np.uint64(multiplier)
        return words.view(np.uint8)


CPU = Device()


@cache
def device_named(name: str) -> Device:
    return Cuda() if name == "cuda" else CPU
