"""Convolution and max pooling as compiled loops. Each piece of the work is some of the batch's images.

One product serves all three passes, and reads its patches from the framed images where they lie:

    z = patches(x)·W        dW = patches(x)ᵀ·dz        dx = patches(dz)·flipped(W)

Behind a pool three quarters of dz is zero, and dW is quicker as a sum of the winners' patches alone.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy import ndarray

from ..arrays import Operation, zeros
from ..convolution import POOL, TAPS, Grid, flipped
from . import jit
from .chains import chained
from .frames import Frames, find_winners, pool, put_in_frames, room_for_quarters, unpool
from .helpers import Helpers
from .jit import flat
from .recording import copying
from .tiles import lanes_for, multiplying, winning_patches
from .ufuncs import bound_ufunc

Loop = Callable[..., None]

_PIXELS_AT_ONCE, _POOLS_AT_ONCE = 256, 32  # in one sum for dW, so that what it reads stays in cache
_FEW_CHANNELS = 8  # fewer leave a vector along the input channels mostly empty
_NO_POOL = np.empty((0, 0), np.uint8)  # as winners


class Convolution:
    """Binds the passes of one layer. W is (K, 3, 3, in, out), and the other arrays are (K, images, values)."""

    def __init__(
        self, helpers: Helpers, pieces: Sequence[slice], grid: Grid, W: ndarray, winners: ndarray | None
    ) -> None:
        self.helpers, self.pieces, self.grid, self.W, self.winners = helpers, pieces, grid, W, winners
        self.members, _, _, self.channels_in, self.channels_out = W.shape
        self.dtype = W.dtype

    def forward(self, x: ndarray, z: ndarray) -> Operation:
        def arguments(k: int, at: slice) -> tuple[Any, ...]:
            W = self.W[k].reshape(-1, self.channels_out)
            return x[k, at], _NO_POOL, W, z[k, at], int(self.grid.pooled), self._winners(k, at)

        loop = _convolving(multiplying(self.channels_out, self.dtype))
        return self._in_pieces(loop, arguments, lambda: (self._quarters(), *self._x_frames(self.grid.centres())))

    def input_gradient(self, dz: ndarray, dx: ndarray) -> Operation:
        grid, turned = self.grid, zeros(np, flipped(self.W).shape, self.dtype)

        def arguments(k: int, at: slice) -> tuple[Any, ...]:
            return dz[k, at], self._winners(k, at), turned[k].reshape(-1, self.channels_in), dx[k, at], 0, _NO_POOL

        def room() -> tuple[ndarray, ...]:
            runs = grid.centres() if grid.pooled else grid.pixels()[:: grid.width]
            return self._quarters(), *Frames.of(grid, self.channels_out, self.dtype, runs, grid.pixels())

        in_pieces = self._in_pieces(_convolving(multiplying(self.channels_in, self.dtype)), arguments, room)
        return chained([copying(flipped(self.W), turned), in_pieces])

    def weight_gradient(self, x: ndarray, dz: ndarray, dW: ndarray) -> Operation:
        by_winners = self.grid.pooled and self.channels_in >= _FEW_CHANNELS
        # Winners' patches are summed an output channel at a time, so that axis comes first.
        ordered = dW.transpose(0, 4, 1, 2, 3) if by_winners else dW
        shares = zeros(np, (len(self.pieces), *ordered.shape), self.dtype)  # each piece's part of dW

        def arguments(k: int, at: slice) -> tuple[Any, ...]:
            return x[k, at], dz[k, at], self._winners(k, at), shares[self.pieces.index(at), k].ravel()

        if by_winners:
            centres = self.grid.centres().reshape(POOL, -1)
            corners = self.channels_in * (centres[:, 0] - centres[0, 0])
            loop = _summing_winners(lanes_for(self.channels_in, self.dtype))
            in_pieces = self._in_pieces(loop, arguments, lambda: (corners, *self._x_frames(centres[0])))
        else:
            loop = _summing_patches(multiplying(self.channels_out, self.dtype, adds=True))
            in_pieces = self._in_pieces(
                loop, arguments, lambda: (self._quarters(), *self._x_frames(self.grid.centres()))
            )

        adding = [bound_ufunc(np.add, shares[0], share, shares[0]) for share in shares[1:]]
        return chained([in_pieces, *adding, copying(shares[0], ordered)])

    def _in_pieces(
        self, loop: Loop, arguments: Callable[[int, slice], tuple[Any, ...]], room: Callable[[], tuple[ndarray, ...]]
    ) -> Operation:
        """The loop takes a member's arguments for a piece, then the piece's working memory. Members take turns."""
        rooms = [(at, room()) for at in self.pieces]
        turns = [
            self.helpers.sharing([jit.bind(loop, self.dtype, *arguments(k, at), *room) for at, room in rooms])
            for k in range(self.members)
        ]
        return chained(turns)

    def _winners(self, member: int, at: slice) -> ndarray:
        return _NO_POOL if self.winners is None else self.winners[member, at]

    def _quarters(self) -> ndarray:
        return room_for_quarters(self.grid, self.channels_out, self.dtype)

    def _x_frames(self, centres: ndarray) -> Frames:
        return Frames.of(self.grid, self.channels_in, self.dtype, self.grid.pixels()[:: self.grid.width], centres)


@cache
def _convolving(multiply: Any) -> Loop:
    def convolve(
        x: ndarray,
        x_winners: ndarray,
        W: ndarray,
        z: ndarray,
        pooled: int,
        z_winners: ndarray,
        quarters: ndarray,
        frames: ndarray,
        runs: ndarray,
        centres: ndarray,
        taps: ndarray,
    ) -> None:
        """Going forward it may pool z, and going back it may unpool x."""
        patches_each = len(centres) // len(frames)
        for first in range(0, len(x), len(frames)):
            count = min(len(frames), len(x) - first)
            for image in range(count if len(x_winners) else 0):
                unpool(x[first + image], x_winners[first + image], quarters[image])
            put_in_frames(quarters[:count] if len(x_winners) else x[first : first + count], runs, frames)
            multiply(frames, centres[: count * patches_each], taps, W, quarters if pooled else z[first:], W.shape[1])
            for image in range(count if pooled else 0):
                pool(quarters[image], z[first + image])
                if len(z_winners):
                    find_winners(quarters[image], z[first + image], z_winners[first + image])

    return convolve


@cache
def _summing_patches(add_product: Any) -> Loop:
    def sum_patches(
        x: ndarray,
        dz: ndarray,
        winners: ndarray,
        dW: ndarray,
        quarters: ndarray,
        frames: ndarray,
        runs: ndarray,
        centres: ndarray,
        taps: ndarray,
    ) -> None:
        """dW is (3, 3, in, out), flat."""
        patches_each, channels_out = len(centres) // len(frames), len(dW) // len(taps)
        _clear(dW)
        for first in range(0, len(x), len(frames)):
            count = min(len(frames), len(x) - first)
            put_in_frames(x[first : first + count], runs, frames)
            for image in range(count if len(winners) else 0):
                unpool(dz[first + image], winners[first + image], quarters[image])
            gradients = flat(quarters if len(winners) else dz[first:])
            for start in range(0, count * patches_each, _PIXELS_AT_ONCE):
                some = centres[start : min(start + _PIXELS_AT_ONCE, count * patches_each)]
                add_product(frames, taps, some, gradients[start * channels_out :], dW, channels_out)

    return sum_patches


@cache
def _summing_winners(lanes: int) -> Loop:
    def sum_winners(
        x: ndarray,
        dz: ndarray,
        winners: ndarray,
        dW: ndarray,
        corners: ndarray,
        frames: ndarray,
        runs: ndarray,
        pools: ndarray,
        taps: ndarray,
    ) -> None:
        """dW is (out, 3, 3, in), flat. `pools` has each pool's first pixel, and `corners` the way to all four."""
        pools_each, channels_in, channels_out = len(pools) // len(frames), len(taps) // TAPS, len(dW) // len(taps)
        _clear(dW)
        for first in range(0, len(x), len(frames)):
            count = min(len(frames), len(x) - first)
            put_in_frames(x[first : first + count], runs, frames)
            gradients, won = flat(dz[first:]), flat(winners[first:])
            for start in range(0, count * pools_each, _POOLS_AT_ONCE):
                some = pools[start : min(start + _POOLS_AT_ONCE, count * pools_each)]
                for channel in range(channels_out):
                    at, out = start * channels_out + channel, dW[channel * len(taps) :]
                    for column in range(0, channels_in, lanes):
                        winning_patches(
                            frames, some, corners, taps, gradients[at:], won[at:], out, channels_out, column, lanes
                        )

    return sum_winners


def _clear(values: ndarray) -> None:
    for i in range(len(values)):
        values[i] = 0.0
