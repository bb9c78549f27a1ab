"""A 3×3 convolution and its 2×2 max pool as a matrix product, on whole arrays.

Images lie row by row with the channels last, in a frame of zeros one pixel wide. Each output pixel has a patch of
nine pixels, and z = patches·W. A `Grid` says where the patches lie, for this file and for `kernels/convolution`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .arrays import Array, Namespace, transposed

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


def flipped(W: Array) -> Array:
    """The kernel (K, 3, 3, out, in) whose convolution of dz is dx."""
    return transposed(W[:, ::-1, ::-1])


class WholeArrays:
    """Patches are nine times the size of their images, so they are made for a block of images at a time."""

    def __init__(self, xp: Namespace, grid: Grid, W: Array, block_values: int) -> None:
        """W is (K, 3, 3, in, out)."""
        self.xp, self.grid, self.W = xp, grid, W
        self.members, _, _, self.channels_in, self.channels_out = W.shape
        self.pixels, self.centres, self.taps = map(xp.asarray, (grid.pixels(), grid.centres(), grid.taps()))
        self.block = max(1, block_values // (grid.framed_pixels * max(self.channels_in, self.channels_out)))

    def forward(self, x: Array, z: Array, winners: Array | None) -> None:
        for at in self._blocks(x):
            product = self._patches(x[:, at], self.pixels, self.centres) @ self._as_matrix(self.W)
            if not self.grid.pooled:
                z[:, at] = product.reshape(z[:, at].shape)
                continue
            quarters = product.reshape(self.members, -1, POOL, z.shape[2])
            z[:, at] = quarters.max(axis=2)
            if winners is not None:
                winners[:, at] = quarters.argmax(axis=2)

    def backward(self, x: Array, dz: Array, winners: Array | None, dW: Array, dx: Array | None) -> None:
        dW[...] = 0
        for at in self._blocks(x):
            d_product = dz[:, at]
            if winners is not None:  # only a pool's winner has a gradient
                d_product = d_product[:, :, None] * (winners[:, at, None] == self.xp.arange(POOL)[:, None])
            patches = self._patches(x[:, at], self.pixels, self.centres)
            dW += (transposed(patches) @ d_product.reshape(self.members, -1, self.channels_out)).reshape(dW.shape)
            if dx is not None:
                patches = self._patches(d_product, self.centres, self.pixels)
                dx[:, at] = (patches @ self._as_matrix(flipped(self.W))).reshape(dx[:, at].shape)

    def _patches(self, images: Array, places: Array, centres: Array) -> Array:
        """(K, images·centres, 9·channels), of images (K, images, ...) whose pixels belong at these places."""
        pixels = images.reshape(*images.shape[:2], len(places), -1)
        channels = pixels.shape[3]
        framed = self.xp.zeros((*images.shape[:2], self.grid.framed_pixels, channels), images.dtype)
        framed[:, :, places] = pixels
        return framed.take(centres[:, None] + self.taps, axis=2).reshape(self.members, -1, TAPS * channels)

    def _as_matrix(self, kernel: Array) -> Array:
        return kernel.reshape(self.members, -1, kernel.shape[-1])

    def _blocks(self, x: Array) -> Iterator[slice]:
        return (slice(first, first + self.block) for first in range(0, x.shape[1], self.block))
