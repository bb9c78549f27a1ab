"""Muon (Jordan and others, 2024): a hidden layer moves along its momentum, with all singular values set near 1.

Adam gives every weight a step of one size. Muon does that for every direction of the matrix, so that rare patterns
are learnt as quickly as common ones.
"""

import math
from collections.abc import Iterator

from numpy import divide, multiply, sqrt

from .arrays import Array, Operation, transposed, zeros
from .device import Device
from .formulas.updates import EPSILON, flushed

MOMENTUM = 0.95
ITERATIONS = 5
_A, _B, _C = 3.4445, -4.7750, 2.0315  # of the quintic that lifts small singular values fastest
_ADAM_SIZE = 0.2  # the root mean square of Adam's steps. Matching it lets both share a rate (Liu and others, 2025)


def muon_step(device: Device, gradient: Array, momentum: Array) -> Iterator[Operation]:
    """Turns a gradient (K, fan_in, fan_out) into the step to take, and updates its momentum."""
    xp, (members, *fans) = device.xp, gradient.shape
    few, many = sorted(fans)
    x, moved = (zeros(xp, (members, few, many), gradient.dtype) for _ in range(2))
    gram, polynomial = (zeros(xp, (members, few, few), gradient.dtype) for _ in range(2))
    wide = gradient if fans[0] <= fans[1] else transposed(gradient)
    diagonal = polynomial.reshape(members, -1)[:, :: few + 1]
    flat, squares = gradient.reshape(members, -1), zeros(xp, (members,), gradient.dtype)

    yield device.fused(_look_ahead, gradient, momentum)
    yield device.dots(flat, flat, squares)
    yield device.fused(_normalise, wide, squares[:, None, None], x)
    before, after = x, moved
    for _ in range(ITERATIONS):  # Newton and Schulz's: X ← (a·I + b·G + c·G²)·X, with G = X·Xᵀ
        yield device.product(before, transposed(before), out=gram)
        yield device.product(gram, gram, out=polynomial)
        yield device.fused(_add_powers, gram, polynomial)
        yield device.fused(_add_identity, diagonal)
        yield device.product(polynomial, before, out=after)
        before, after = after, before
    yield device.fused(multiply, before, _ADAM_SIZE * math.sqrt(many), wide)


def _look_ahead(gradient: Array, momentum: Array) -> None:
    """Nesterov's momentum."""
    momentum[...] = flushed(MOMENTUM * momentum + gradient)
    gradient += MOMENTUM * momentum


def _normalise(matrix: Array, squares: Array, out: Array) -> None:
    """So that no singular value is over 1."""
    divide(matrix, sqrt(squares) + EPSILON, out=out)


def _add_powers(gram: Array, polynomial: Array) -> None:
    """From G² to b·G + c·G²."""
    polynomial *= _C
    polynomial += multiply(gram, _B, out=gram)


def _add_identity(diagonal: Array) -> None:
    diagonal += _A


def muon_cost(shape: tuple[int, ...]) -> int:
    """Multiplications in one step for a matrix."""
    few, many = sorted((math.prod(shape[:-1]), shape[-1]))
    return ITERATIONS * few * few * (few + 2 * many)
