"""Times that are written in parts, such as a year beside a month."""

import re
from collections.abc import Sequence

import numpy as np

from ..parsing.cells import fold
from ..parsing.dates import MONTH_NAMES

_NUMBERED = re.compile(r"\D*(\d{1,9})\D*")


def period_numbers(names: Sequence[str]) -> np.ndarray:
    """3 for March, Q3, 03 or "week 3". NaN for any other name."""
    numbers = np.full(len(names), np.nan)
    for index, name in enumerate(map(fold, names)):
        numbered = _NUMBERED.fullmatch(name)
        numbers[index] = int(numbered[1]) if numbered else MONTH_NAMES.get(name.rstrip("."), np.nan)
    return numbers


def in_time_order(parts: Sequence[np.ndarray]) -> np.ndarray:
    """From each row's parts, the largest first: its place among the distinct times, or NaN if it lacks a part."""
    if len(parts) == 1:
        return parts[0]
    places = np.zeros(len(parts[0]), np.int64)
    for part in parts:
        distinct, ranks = np.unique(part, return_inverse=True)
        places = np.unique(places * len(distinct) + ranks, return_inverse=True)[1]
    return np.where(np.isnan(parts).any(axis=0), np.nan, places)
