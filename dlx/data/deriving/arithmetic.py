"""What a formula's operations compute. They take arrays, or the nodes of an ONNX graph."""

import math
from collections.abc import Callable

import numpy as np

from ...config.formulas import Term
from ...engine.arrays import Value
from ..parsing.numerals import LARGEST

DAY = 86400.0  # seconds
_EARTH_RADIUS = 6371.0088  # km, on average
_RADIANS = math.pi / 180
_NEWTON_STEPS = 4


def distance(from_latitude: Value, from_longitude: Value, to_latitude: Value, to_longitude: Value) -> Value:
    """Great-circle kilometres between places given in degrees, by the haversine formula."""
    north = np.sin((to_latitude - from_latitude) * (_RADIANS / 2))
    east = np.sin((to_longitude - from_longitude) * (_RADIANS / 2))
    haversine = np.abs(
        north * north + _cosine(from_latitude * _RADIANS) * _cosine(to_latitude * _RADIANS) * east * east
    )
    # The sine of a quarter of the angle is at most 0.71, where its inverse is well behaved.
    return 4 * _EARTH_RADIUS * _arcsine(np.sqrt(haversine / (2 + 2 * np.sqrt(np.abs(1 - haversine)))))


def _cosine(angle: Value) -> Value:
    """In float64, ONNX's runtimes can be relied on only for the sine."""
    return np.sin(angle + math.pi / 2)


def _arcsine(sine: Value) -> Value:
    if isinstance(sine, np.ndarray):
        return np.arcsin(sine)
    angle = sine
    for _ in range(_NEWTON_STEPS):
        angle = angle - (np.sin(angle) - sine) / _cosine(angle)
    return angle


OPERATIONS: dict[str, Callable[..., Value]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "negative": np.negative,
    "log": np.log,
    "abs": np.abs,
    "distance": distance,
    "days": lambda later, earlier: (later - earlier) / DAY,  # what a minus between dates turns into
}


def evaluated(formula: Term, values_of: Callable[[str], Value]) -> Value:
    """A result that is not finite, or is too large for a cell to hold, is missing."""

    def value(term: Term) -> Value:
        if term.kind == "operation":
            return OPERATIONS[term.text](*map(value, term.operands))
        return values_of(term.text) if term.kind == "name" else float(term.text)

    with np.errstate(all="ignore"):
        result = value(formula)
        return np.where(np.abs(result) <= LARGEST, result, np.nan)
