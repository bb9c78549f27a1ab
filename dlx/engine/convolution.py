"""A 3×3 convolution and its 2×2 max pool as a matrix product, on whole arrays.

Images lie row by row with the channels last, in a frame of zeros one pixel wide. Each output pixel has a patch of
nine pixels, and z = patches·W. A `Grid` says where the patches lie, for this file and for `kernels/convolution`.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy import maximum, where

from .arrays import Array, Value, transposed

TAPS = 9  # pixels in a patch
POOL = 4  # pixels that compete in a max pool


class Grid(NamedTuple):
    """The pixels of a convolution's input. Places are counted in pixels of the framed image."""

    height: int
    width: int
    pooled: bool = False

    @property
    def framed_pixels(self) -> int:
        return (self.height + 2) * (self.width + 2)

    def taps(self) -> np.ndarray:
        """(9,) from a patch's centre to each of its pixels."""
        steps = np.arange(-1, 2)
        return (steps[:, None] * (self.width + 2) + steps).ravel()

    def pixels(self) -> np.ndarray:
        """The place of every pixel, row by row."""
        return (np.arange(1, self.height + 1)[:, None] * (self.width + 2) + np.arange(1, self.width + 1)).ravel()

    def centres(self) -> np.ndarray:
        """The place of each patch that is needed. A pool leaves out the last line of an odd side.

        For a pool they come as four quarters: every pool's upper left pixel, then every upper right one, and so on.
        Pooling is then the maximum of four long rows.
        """
        if not self.pooled:
            return self.pixels()
        down, across = self.height // 2, self.width // 2
        whole_pools = self.pixels().reshape(self.height, self.width)[: 2 * down, : 2 * across]
        return whole_pools.reshape(down, 2, across, 2).transpose(1, 3, 0, 2).ravel()

    def sources(self, places: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """For each pixel of each patch, its number among `places`. One that is not among them comes after the last."""
        numbers = np.full(self.framed_pixels, len(places), np.int32)
        numbers[places] = np.arange(len(places))
        return numbers[centres[:, None] + self.taps()].ravel()


def pooled(first: Value, second: Value, third: Value, fourth: Value) -> Value:
    return maximum(maximum(first, second), maximum(third, fourth))


def winner(first: Value, second: Value, third: Value, top: Value) -> Value:
    """Of equals, the first wins."""
    return where(first == top, 0, where(second == top, 1, where(third == top, 2, 3)))


def unpooled(dz: Value, winner: Value, quarter: Value) -> Value:
    """Only a pool's winner has a gradient."""
    return where(winner == quarter, dz, 0.0)


def flipped(W: Array) -> Array:
    """The kernel (K, 3, 3, out, in) whose convolution of dz is dx."""
    return transposed(W[:, ::-1, ::-1])


class WholeArrays:
    """Patches are nine times the size of their images, so they are made for a block of images at a time."""

    def __init__(self, device: Any, grid: Grid, W: Array) -> None:
        """W is (K, 3, 3, in, out), on this `Device`."""
        self.device, self.grid, self.W = device, grid, W
        self.members, _, _, self.channels_in, self.channels_out = W.shape
        self.block = max(1, device.block_values // (grid.framed_pixels * max(self.channels_in, self.channels_out)))
        self.sources_of_x = device.xp.asarray(grid.sources(grid.pixels(), grid.centres()))
        self.sources_of_dz = device.xp.asarray(grid.sources(grid.centres(), grid.pixels()))
        self.quarter_numbers = device.xp.asarray(np.arange(POOL, dtype=np.uint8)[:, None])

    def forward(self, x: Array, z: Array, winners: Array | None) -> None:
        for at in self._blocks(x):
            patches = self._patches(x[:, at], self.channels_in, self.sources_of_x)
            product = self._room_for_quarters(z[:, at]) if self.grid.pooled else z[:, at]
            self.device.product(patches, self._as_matrix(self.W), self._as_matrix(product, self.channels_out))()
            if self.grid.pooled:
                quarters = tuple(product[:, :, number] for number in range(POOL))
                self.device.fused(_pool, quarters, z[:, at], None if winners is None else winners[:, at])()

    def backward(self, x: Array, dz: Array, winners: Array | None, dW: Array, dx: Array | None) -> None:
        for at in self._blocks(x):
            d_product = dz[:, at]
            if winners is not None:
                d_product = self._room_for_quarters(d_product)
                self.device.fused(_unpool, dz[:, at, None], winners[:, at, None], self.quarter_numbers, d_product)()
            self._weight_gradient(x[:, at], d_product, dW, adds=at.start > 0)
            if dx is not None:
                self._input_gradient(d_product, dx[:, at])

    def _weight_gradient(self, x: Array, d_product: Array, dW: Array, adds: bool) -> None:
        patches, share = self._patches(x, self.channels_in, self.sources_of_x), self._empty(*dW.shape) if adds else dW
        self.device.product(
            transposed(patches), self._as_matrix(d_product, self.channels_out), self._as_matrix(share)
        )()
        if adds:
            self.device.fused(_add, share, dW)()

    def _input_gradient(self, d_product: Array, dx: Array) -> None:
        patches, kernel = self._patches(d_product, self.channels_out, self.sources_of_dz), flipped(self.W)
        self.device.copy(kernel, turned := self._empty(*kernel.shape))()
        self.device.product(patches, self._as_matrix(turned), self._as_matrix(dx, self.channels_in))()

    def _patches(self, images: Array, channels: int, sources: Array) -> Array:
        """(K, images·centres, 9·channels), of images (K, images, ...)."""
        values = images.reshape(*images.shape[:2], -1)
        padded = self.device.xp.zeros((*values.shape[:2], values.shape[2] + channels), images.dtype)
        self.device.copy(values, padded[..., :-channels])()  # the last pixel stays zero, and stands for the frame
        pixels = padded.reshape(self.members * images.shape[1], -1, channels)
        self.device.gather(pixels, sources, 1, patches := self._empty(len(pixels), len(sources), channels))()
        return self._as_matrix(patches, TAPS * channels)

    def _room_for_quarters(self, z: Array) -> Array:
        return self._empty(*z.shape[:2], POOL, z.shape[2])

    def _empty(self, *shape: int) -> Array:
        return self.device.xp.empty(shape, self.W.dtype)

    def _as_matrix(self, array: Array, columns: int = 0) -> Array:
        return array.reshape(self.members, -1, columns or array.shape[-1])

    def _blocks(self, x: Array) -> Iterator[slice]:
        return (slice(first, first + self.block) for first in range(0, x.shape[1], self.block))


def _pool(quarters: tuple[Array, ...], z: Array, winners: Array | None) -> None:
    z[...] = pooled(*quarters)
    if winners is not None:
        winners[...] = winner(quarters[0], quarters[1], quarters[2], z)


def _unpool(dz: Array, winners: Array, quarter: Array, d_product: Array) -> None:
    d_product[...] = unpooled(dz, winners, quarter)


def _add(share: Array, total: Array) -> None:
    total += share
