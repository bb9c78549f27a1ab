"""The columns in which two sets of rows differ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..data.columns import Column
from ..explaining.slices import show_value

_FALSE_ALARMS = 0.01  # over all columns together
_LEAST_DISTANCE = 0.1
_FEW_VALUES = 3


@dataclass(frozen=True)
class Shift:
    column: str
    distance: float  # the largest difference in the share of rows, for any cut or level (Kolmogorov's distance)
    description: str


def shifted_columns(columns: Sequence[Column], first: np.ndarray, second: np.ndarray) -> list[Shift]:
    """Largest first. The values are (rows, columns)."""
    if not len(first) or not len(second):
        return []
    chance = math.sqrt(math.log(2 * len(columns) / _FALSE_ALARMS) / 2 * (1 / len(first) + 1 / len(second)))
    shifts = [_shift(column, a, b) for column, a, b in zip(columns, first.T, second.T, strict=True)]
    return sorted((s for s in shifts if s.distance > max(chance, _LEAST_DISTANCE)), key=lambda shift: -shift.distance)


def image_summaries(pixels: np.ndarray) -> tuple[list[Column], np.ndarray]:
    """A few columns that stand for images (n, height, width, channels)."""
    grey = pixels.mean(axis=3, dtype=np.float32)
    names = ["brightness"] if pixels.shape[3] == 1 else ["red", "green", "blue"]
    figures = [*pixels.mean(axis=(1, 2), dtype=np.float32).T, grey.std(axis=(1, 2))]
    return [Column(name, "number") for name in (*names, "contrast")], np.column_stack(figures).astype(np.float64)


def _shift(column: Column, first: np.ndarray, second: np.ndarray) -> Shift:
    values, codes = np.unique(np.concatenate([first, second]), return_inverse=True)  # NaN sorts last
    shares = np.array([np.bincount(part, minlength=len(values)) / len(part) for part in np.split(codes, [len(first)])])
    by_value = column.kind == "category" or len(values) <= _FEW_VALUES
    if not by_value:
        shares = shares.cumsum(axis=1)
    at = int(np.abs(shares[0] - shares[1]).argmax())
    if np.isnan(values[at]) and by_value:
        which = "is empty"
    elif by_value:
        which = f"is {show_value(column, values[at])}"
    elif np.isnan(values[min(at + 1, len(values) - 1)]):
        which = "has a value"
    else:
        which = f"is {show_value(column, values[at])} or {'earlier' if column.kind == 'date' else 'less'}"
    before, after = shares[:, at]
    return Shift(
        column.name,
        float(abs(before - after)),
        f"it {which} in {before:.0%} of train's rows, and in {after:.0%} of dev's",
    )
