"""Recognising a last line of column sums, which spreadsheets add and which is no example."""

import numpy as np

_LEAST_ROWS = 4
_ROUNDING = 1e-3


def could_be_total(last: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A quick look at some other rows (columns, rows), which spares nearly every table the adding up."""
    return np.abs(last) >= 2 * np.fmax.reduce(np.abs(others), axis=-1, initial=1e-300)


def is_total(last: np.ndarray, sums: np.ndarray, some_others: np.ndarray, rows: int) -> bool:
    """`sums` include the last row. Other columns may hold a mean or nothing there, so one that adds up is enough.

    Small numbers can add up by chance, so it must also stand out.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        adds_up = np.isfinite(sums) & (np.abs(2 * last - sums) <= _ROUNDING * np.abs(last))
    return rows > _LEAST_ROWS and bool((adds_up & could_be_total(last, some_others)).any())


def total_note(label: str, place: str) -> str:
    return f"Left out {label}, {place}: it holds the totals of the rows above it."
