"""Muon (Jordan and others, 2024): a hidden layer moves along its momentum, with all singular values set near 1.

Adam gives every weight a step of one size. Muon does that for every direction of the matrix, so that rare patterns
are learnt as quickly as common ones.
"""

import math
from collections.abc import Iterator

from .arrays import Array, Operation, transposed, zeros
from .device import Device
from .updates import EPSILON, flushed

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
    diagonal, flush = polynomial.reshape(members, -1)[:, :: few + 1], device.adapted(flushed)

    def look_ahead() -> None:
        """Nesterov's momentum, scaled so that no singular value is over 1."""
        momentum[...] = flush(MOMENTUM * momentum + gradient)
        gradient[...] += MOMENTUM * momentum
        size = xp.sqrt(xp.einsum("kij,kij->k", gradient, gradient))
        xp.divide(wide, size[:, None, None] + EPSILON, out=x)

    def combine() -> None:
        """From G² to a·I + b·G + c·G²."""
        polynomial[...] *= _C
        polynomial[...] += xp.multiply(gram, _B, out=gram)
        diagonal[...] += _A

    yield look_ahead
    before, after = x, moved
    for _ in range(ITERATIONS):  # Newton and Schulz's: X ← (a·I + b·G + c·G²)·X, with G = X·Xᵀ
        yield device.product(before, transposed(before), out=gram)
        yield device.product(gram, gram, out=polynomial)
        yield combine
        yield device.product(polynomial, before, out=after)
        before, after = after, before
    yield lambda: xp.multiply(before, _ADAM_SIZE * math.sqrt(many), out=wide)


def muon_cost(shape: tuple[int, ...]) -> int:
    """Multiplications in one step for a matrix."""
    few, many = sorted((math.prod(shape[:-1]), shape[-1]))
    return ITERATIONS * few * few * (few + 2 * many)
