"""A formula of `channels` as a compiled loop.

A loop over one pixel's few channels is too short to become vector instructions. So the values are taken in strips of
many pixels, beside a strip of the channels' constants repeated.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy import ndarray

from ..arrays import Operation, zeros
from ..formulas.channels import Channel, Sweep
from ..formulas.dropout import Dropout, mask
from . import jit
from .chains import chained
from .helpers import Helpers
from .recording import copying
from .ufuncs import bound_ufunc

_STRIP = 512  # values, at least
_UNROLLED = 64  # values that a compiled loop takes at once


def sweep(helpers: Helpers, pieces: Sequence[slice], job: Sweep) -> Operation:
    """Each piece is some of the rows."""
    (fields, members, channels), (_, rows, width), dtype = job.constants.shape, job.z.shape, job.z.dtype
    repeats = min(_repeats(channels), rows * width // channels)
    constants = zeros(np, (fields, members, repeats, channels), dtype)
    sums = zeros(np, (2, members, len(pieces) * repeats, channels), dtype)
    dropout = job.dropout or Dropout(
        np.zeros(members, np.uint32), np.zeros(members, np.uint32), np.ones(members, dtype)
    )
    z, da, out = ((job.z if array is None else array).reshape(members, -1) for array in (job.z, job.da, job.out))
    shared = z, da, out, constants.reshape(fields, members, -1), sums.reshape(2, members, len(pieces), -1), *dropout

    loop = _sweeping(job.formula, writes=job.out is not None, adds=job.sums is not None)
    in_pieces = helpers.sharing(
        [jit.bind(loop, dtype, number, at.start * width, at.stop * width, *shared) for number, at in enumerate(pieces)]
    )
    operations = [copying(job.constants[:, :, None], constants), in_pieces]
    if job.sums is not None:
        operations.append(bound_ufunc(np.matmul, np.ones((1, sums.shape[2]), dtype), sums, job.sums[:, :, None]))
    return chained(operations)


def _repeats(channels: int) -> int:
    """Pixels to a strip, such that the loop has no remainder."""
    if channels >= _STRIP:
        return 1
    whole = math.lcm(channels, _UNROLLED)
    return math.ceil(_STRIP / whole) * whole // channels


@cache
def _sweeping(formula: Any, writes: bool, adds: bool) -> Callable[..., None]:
    def sweep(
        piece: int,
        start: int,
        stop: int,
        z: ndarray,
        da: ndarray,
        out: ndarray,
        constants: ndarray,
        sums: ndarray,
        keys: ndarray,
        cutoffs: ndarray,
        scales: ndarray,
    ) -> None:
        strip = constants.shape[2]
        for k in range(len(z)):
            key, cutoff, scale = keys[k], cutoffs[k], scales[k]
            firsts, seconds = sums[0, k, piece], sums[1, k, piece]
            for j in range(strip if adds else 0):
                firsts[j] = seconds[j] = 0.0
            for at in range(start, stop, strip):
                z_here, da_here, out_here = z[k, at:], da[k, at:], out[k, at:]
                for j in range(min(strip, stop - at)):
                    kept = mask(at + j, key, cutoff, scale) if scale > 1.0 else 1.0
                    channel = Channel(
                        constants[0, k, j],
                        constants[1, k, j],
                        constants[2, k, j],
                        constants[3, k, j],
                        constants[4, k, j],
                    )
                    result, first, second = formula(z_here[j], da_here[j], kept, channel)
                    if writes:
                        out_here[j] = result
                    if adds:
                        firsts[j] += first
                        seconds[j] += second

    return sweep
