"""What the loops of a convolution share: a few framed images that stay in cache, and the 2×2 max pool."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from ..arrays import zeros
from ..convolution import POOL, Grid, pooled, unpooled, winner
from .jit import copy_values

_BLOCK_PIXELS = 256  # small images are taken several at a time


class Frames(NamedTuple):
    """Room for a block of images in their frames of zeros, and tables of places in it, counted in values."""

    frames: ndarray  # (images, framed pixels·channels)
    runs: ndarray  # where each of an image's equal runs of values goes
    centres: ndarray  # of the patches of the whole block
    taps: ndarray  # from a centre to each value of its patch

    @classmethod
    def of(cls, grid: Grid, channels: int, dtype: np.dtype, runs: ndarray, centres: ndarray) -> Frames:
        """From places in one image, counted in pixels."""
        frames = zeros(np, (_block_images(grid), grid.framed_pixels * channels), dtype)
        centres = grid.framed_pixels * np.arange(len(frames))[:, None] + centres
        taps = channels * grid.taps()[:, None] + np.arange(channels)
        return cls(frames, channels * runs, channels * centres.ravel(), taps.ravel())


def room_for_quarters(grid: Grid, channels: int, dtype: np.dtype) -> ndarray:
    """For a block's convolution before it is pooled, or for the gradient of that."""
    return zeros(np, (_block_images(grid), len(grid.centres()) * channels), dtype)


def _block_images(grid: Grid) -> int:
    return max(1, _BLOCK_PIXELS // (grid.height * grid.width))


def put_in_frames(images: ndarray, runs: ndarray, frames: ndarray) -> None:
    length = images.shape[1] // len(runs)
    for image in range(len(images)):
        for run in range(len(runs)):
            copy_values(frames[image], runs[run], images[image], run * length, length)


def pool(quarters: ndarray, z: ndarray) -> None:
    size = len(z)
    first, second, third, fourth = quarters, quarters[size:], quarters[2 * size :], quarters[3 * size :]
    for i in range(size):
        z[i] = pooled(first[i], second[i], third[i], fourth[i])


def find_winners(quarters: ndarray, z: ndarray, winners: ndarray) -> None:
    size = len(z)
    first, second, third = quarters, quarters[size:], quarters[2 * size :]
    for i in range(size):
        winners[i] = winner(first[i], second[i], third[i], z[i])


def unpool(dz: ndarray, winners: ndarray, quarters: ndarray) -> None:
    for number in range(POOL):
        quarter = quarters[number * len(dz) :]
        for i in range(len(dz)):
            quarter[i] = unpooled(dz[i], winners[i], np.uint8(number))
