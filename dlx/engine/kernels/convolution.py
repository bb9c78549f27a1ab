"""Convolution and max pooling as compiled loops, a few images at a time so that they stay in cache.

One product serves all three passes, and reads its patches from the framed images where they lie:

    z = patches(x)·W        dW = patches(x)ᵀ·dz        dx = patches(dz)·flipped(W)
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy import maximum, ndarray, where

from ..arrays import Operation, zeros
from ..convolution import POOL, TAPS, Grid, flipped
from . import jit
from .jit import copy_values, flat
from .team import Team
from .tiles import multiplying

_BLOCK_PIXELS = 256  # in a block of small images, and in one sum for dW


def convolve(
    team: Team, pieces: Sequence[slice], grid: Grid, x: ndarray, W: ndarray, z: ndarray, winners: ndarray | None
) -> Operation:
    """Each piece is some of the images."""
    channels_in, channels_out = W.shape[3:]
    loop, calls = _convolving(multiplying(channels_out, z.dtype)), []
    for at in pieces:
        inputs, product = _frames_for_x(grid, channels_in, z.dtype), _room_for_product(grid, channels_out, z.dtype)
        for k in range(len(x)):
            own = x[k, at], W[k].reshape(-1, channels_out), z[k, at], _winners_of(winners, k, at)
            calls.append(jit.bind(loop, z.dtype, *own, int(grid.pooled), product, *inputs))
    return _member_by_member(team, calls, len(x))


def convolve_back(
    team: Team,
    pieces: Sequence[slice],
    grid: Grid,
    x: ndarray,
    W: ndarray,
    dz: ndarray,
    winners: ndarray | None,
    dW: ndarray,
    dx: ndarray | None,
) -> Operation:
    members, dtype, (channels_in, channels_out) = len(x), dz.dtype, W.shape[3:]
    shares = zeros(np, (members, len(pieces), *W.shape[1:]), dtype)  # each piece's part of dW
    turned = zeros(np, flipped(W).shape, dtype)
    # A first layer has no dx, and its few input channels should not cost a loop of their own.
    for_dx = multiplying(channels_out if dx is None else channels_in, dtype)
    loop, calls = _convolving_back(multiplying(channels_out, dtype, adds=True), for_dx), []
    for number, at in enumerate(pieces):
        inputs, product = _frames_for_x(grid, channels_in, dtype), _room_for_product(grid, channels_out, dtype)
        outputs = _frames(grid, channels_out, dtype, places=grid.centres(), run=1, centres=grid.pixels())
        for k in range(members):
            given = x[k, at], turned[k].reshape(-1, channels_in), dz[k, at], _winners_of(winners, k, at)
            wanted = shares[k, number].reshape(-1, channels_out), x[k, :0] if dx is None else dx[k, at]
            calls.append(jit.bind(loop, dtype, *given, *wanted, int(grid.pooled), product, *inputs, *outputs))
    in_pieces = _member_by_member(team, calls, members)

    def convolve_back() -> None:
        if dx is not None:
            turned[...] = flipped(W)
        in_pieces()
        shares.sum(axis=1, out=dW)

    return convolve_back


def _member_by_member(team: Team, calls: Sequence[Operation], members: int) -> Operation:
    """The calls are listed piece by piece. Members take turns, since they share each piece's working memory."""
    turns = [team.sharing(calls[k::members]) for k in range(members)]
    return turns[0] if members == 1 else lambda: [turn() for turn in turns]


def _winners_of(winners: ndarray | None, member: int, at: slice) -> ndarray:
    """A loop takes an empty array for none."""
    return np.empty((0, 0), np.uint8) if winners is None else winners[member, at]


def _block_images(grid: Grid) -> int:
    return max(1, _BLOCK_PIXELS // (grid.height * grid.width))


def _room_for_product(grid: Grid, channels: int, dtype: np.dtype) -> ndarray:
    """A block's convolution before it is pooled, or the gradient of that."""
    return zeros(np, (_block_images(grid), len(grid.centres()) * channels), dtype)


def _frames_for_x(grid: Grid, channels: int, dtype: np.dtype) -> tuple[ndarray, ...]:
    return _frames(grid, channels, dtype, places=grid.pixels(), run=grid.width, centres=grid.centres())


def _frames(
    grid: Grid, channels: int, dtype: np.dtype, places: ndarray, run: int, centres: ndarray
) -> tuple[ndarray, ...]:
    """Framed images for a block, and three tables of places in them, counted in values.

    They say where each run of an image's pixels goes, where each of the block's patches is centred, and how far each
    value of a patch is from there.
    """
    frames = zeros(np, (_block_images(grid), grid.framed_pixels * channels), dtype)
    block_centres = grid.framed_pixels * np.arange(len(frames))[:, None] + centres
    taps = (channels * grid.taps()[:, None] + np.arange(channels)).reshape(TAPS * channels)
    return frames, channels * places[::run], channels * block_centres.ravel(), taps


@cache
def _convolving(multiply: Any) -> Callable[..., None]:
    def convolve(
        x: ndarray,
        W: ndarray,
        z: ndarray,
        winners: ndarray,
        pooled: int,
        product: ndarray,
        frames: ndarray,
        runs: ndarray,
        centres: ndarray,
        taps: ndarray,
    ) -> None:
        patches_each = len(centres) // len(frames)
        for first in range(0, len(x), len(frames)):
            count = min(len(frames), len(x) - first)
            _frame(x[first : first + count], runs, frames)
            multiply(frames, centres[: count * patches_each], taps, W, product if pooled else z[first:], W.shape[1])
            for image in range(count if pooled else 0):
                _pool(product[image], z[first + image])
                if len(winners):
                    _find_winners(product[image], z[first + image], winners[first + image])

    return convolve


@cache
def _convolving_back(add_product: Any, multiply: Any) -> Callable[..., None]:
    def convolve_back(
        x: ndarray,
        turned: ndarray,
        dz: ndarray,
        winners: ndarray,
        dW: ndarray,
        dx: ndarray,
        pooled: int,
        product: ndarray,
        frames: ndarray,
        runs: ndarray,
        centres: ndarray,
        taps: ndarray,
        dz_frames: ndarray,
        dz_runs: ndarray,
        dz_centres: ndarray,
        dz_taps: ndarray,
    ) -> None:
        patches_each, pixels_each = len(centres) // len(frames), len(dz_centres) // len(frames)
        channels_in, channels_out = turned.shape[1], dW.shape[1]
        for row in range(len(dW)):
            for column in range(channels_out):
                dW[row, column] = 0.0
        for first in range(0, len(x), len(frames)):
            count = min(len(frames), len(x) - first)
            for image in range(count if pooled else 0):
                _unpool(dz[first + image], winners[first + image], product[image])
            d_product = product[:count] if pooled else dz[first : first + count]

            _frame(x[first : first + count], runs, frames)
            for start in range(0, count * patches_each, _BLOCK_PIXELS):
                some = centres[start : min(start + _BLOCK_PIXELS, count * patches_each)]
                add_product(frames, taps, some, flat(d_product)[start * channels_out :], dW, channels_out)
            if len(dx):
                _frame(d_product, dz_runs, dz_frames)
                multiply(dz_frames, dz_centres[: count * pixels_each], dz_taps, turned, dx[first:], channels_in)

    return convolve_back


def _frame(images: ndarray, runs: ndarray, frames: ndarray) -> None:
    length = images.shape[1] // len(runs)
    for image in range(len(images)):
        for run in range(len(runs)):
            copy_values(frames[image], runs[run], images[image], run * length, length)


def _pool(quarters: ndarray, z: ndarray) -> None:
    size = len(z)
    first, second, third, fourth = quarters, quarters[size:], quarters[2 * size :], quarters[3 * size :]
    for i in range(size):
        z[i] = maximum(maximum(first[i], second[i]), maximum(third[i], fourth[i]))


def _find_winners(quarters: ndarray, z: ndarray, winners: ndarray) -> None:
    """Of equals, the first wins."""
    size = len(z)
    first, second, third = quarters, quarters[size:], quarters[2 * size :]
    for i in range(size):
        winners[i] = where(first[i] == z[i], 0, where(second[i] == z[i], 1, where(third[i] == z[i], 2, 3)))


def _unpool(dz: ndarray, winners: ndarray, quarters: ndarray) -> None:
    for number in range(POOL):
        quarter = quarters[number * len(dz) :]
        for i in range(len(dz)):
            quarter[i] = where(winners[i] == np.uint8(number), dz[i], 0.0)
