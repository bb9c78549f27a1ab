"""NumPy's functions for one number, written so that a loop over them becomes vector instructions.

The C library's exp and tanh take one number at a time, and are several times slower than NumPy's.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

# ln 2 in two parts. The first has so few digits that multiplying it by a whole number is exact.
_LN2_HIGH, _LN2_LOW = 0.693359375, -2.1219444005469057e-4
_LOG2_E = math.log2(math.e)
_TANH_IS_ONE = 20.0


def maximum(a: Any, b: Any) -> Any:
    """NaN in `a` gets through, since that is how divergence is found."""
    return b if a < b else a


def minimum(a: Any, b: Any) -> Any:
    return b if a > b else a


def where(condition: Any, a: Any, b: Any) -> Any:
    return a if condition else b


@cache
def replacements(real: Any) -> dict[Any, Callable[..., Any]]:
    """By the NumPy function that each stands for, at the precision of np.float32 or np.float64."""
    info, whole = np.finfo(real), np.int32 if real is np.float32 else np.int64
    digits, exponent_of_one = int(info.nmant), int(info.maxexp) - 1
    lowest, highest = math.log(2) * (1 - exponent_of_one), math.log(2) * exponent_of_one
    rounder = 1.5 * 2**digits  # adding it leaves a whole number, in the lowest bits
    taylor = tuple(real(1 / math.factorial(power)) for power in range(7 if real is np.float32 else 13, 0, -1))

    def parts(x: Any) -> tuple[Any, Any]:
        """2ⁿ and eʳ − 1, for x = n·ln 2 + r with n whole and r small."""
        x = minimum(maximum(real(x), lowest), highest)
        shifted = real(x * _LOG2_E + rounder)
        n = shifted - rounder
        r = x - n * _LN2_HIGH - n * _LN2_LOW
        series = 0.0
        for coefficient in taylor:
            series = (series + coefficient) * r
        return whole((shifted.view(whole) + exponent_of_one) << digits).view(real), series

    def exp(x: Any) -> Any:
        power, rest = parts(x)
        return where(x > highest, real(math.inf), where(x < lowest, 0.0, power * rest + power))

    def expm1(x: Any) -> Any:
        power, rest = parts(x)
        return where(x > highest, real(math.inf), power * rest + (power - 1.0))

    def tanh(x: Any) -> Any:
        grown = expm1(2.0 * minimum(x, _TANH_IS_ONE))
        return grown / (grown + 2.0)

    return {np.maximum: maximum, np.minimum: minimum, np.where: where, np.exp: exp, np.expm1: expm1, np.tanh: tanh}
