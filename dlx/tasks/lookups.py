"""A lookup table on one column, made from every other row and tried on the rest."""

from typing import NamedTuple, Self

import numpy as np

_BINS = 256


class Lookup(NamedTuple):
    entries: int
    fitting: np.ndarray  # the entry of each row that makes the table
    fitting_y: np.ndarray
    judged: np.ndarray
    judged_y: np.ndarray

    @classmethod
    def of(cls, cells: np.ndarray, ordered: bool, y: np.ndarray) -> Self:
        """Cells that are `ordered` are cut into bins, if they have many values."""
        values, codes, counts = np.unique(cells, return_inverse=True, return_counts=True)
        bins = min(_BINS, len(cells) // 10)
        if ordered and len(values) > bins:
            ranges = (np.cumsum(counts) - counts) * bins // len(cells)
            codes = np.where(np.isnan(values), bins, ranges)[codes]
        return cls(int(codes.max()) + 1, codes[::2], y[::2], codes[1::2], y[1::2])
