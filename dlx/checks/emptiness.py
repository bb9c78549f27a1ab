"""Empty cells, and whether they give the target away."""

import numpy as np

from ..data.columns import Column
from ..data.parsing.cells import missing_levels
from ..tasks.task import Task

_LEAST_ROWS = 40
_NEARLY_ALL = 0.4  # of the error left


def empty_cells(column: Column, cells: np.ndarray) -> np.ndarray:
    if column.kind != "category":
        return np.isnan(cells)
    present = np.unique(cells.astype(int))
    # Of a great many levels only those at hand are looked at. The last entry is for a level that is not known.
    empty = np.zeros(len(column.levels) + 1, bool)
    empty[present] = missing_levels([column.levels[code] for code in present]) & (present >= 0)
    return empty[cells.astype(int)]


def emptiness_note(empty: np.ndarray, y: np.ndarray, task: Task) -> str:
    """A column that is filled in only after the outcome, as a lifeboat's number is, tells it by being filled."""
    if len(y) < _LEAST_ROWS or not empty.any():
        return ""
    left = task.error_left(1.0 * empty, True, y)
    note = f"which cells are empty nearly gives the target away: that alone removes {1 - left:.0%} of the error"
    return note if left < _NEARLY_ALL else ""
