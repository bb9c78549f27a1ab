"""Recognising a last line of column sums, which spreadsheets add and which is no example."""

from typing import Self

import numpy as np

_LEAST_ROWS = 4
_ROUNDING = 1e-3


def could_be_total(last: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A quick look at some other rows (columns, rows), which spares nearly every table the adding up."""
    return np.abs(last) >= 2 * np.fmax.reduce(np.abs(others), axis=-1, initial=1e-300)


class ColumnSums:
    """Of some columns, as their rows go by."""

    def __init__(self) -> None:
        self.rows, self._sums, self._latest = 0, np.zeros(1), np.zeros((1, 1))

    def add(self, numbers: np.ndarray) -> Self:
        """(columns, rows)."""
        self.rows, self._latest = self.rows + numbers.shape[1], numbers
        self._sums = self._sums + np.nansum(numbers, axis=1)
        return self

    @property
    def end_in_totals(self) -> bool:
        """Other columns may hold a mean or nothing in that row, so one that adds up is enough.

        Small numbers can add up by chance, so it must also stand out.
        """
        last = self._latest[:, -1]
        with np.errstate(invalid="ignore", over="ignore"):
            adds_up = np.isfinite(self._sums) & (np.abs(2 * last - self._sums) <= _ROUNDING * np.abs(last))
        return self.rows > _LEAST_ROWS and bool((adds_up & could_be_total(last, self._latest[:, :-1])).any())


def total_note(label: str, place: str) -> str:
    return f"Left out {label}, {place}: it holds the totals of the rows above it."
