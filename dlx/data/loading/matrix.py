"""One growing matrix for a table's values, so that reading takes little more memory than the result."""

import numpy as np

from ... import limits

_EXACT_CELLS = 4_000_000


class Matrix:
    """float64 while it is small. Beyond that float32, less an offset for each column that lies far from zero."""

    def __init__(self, columns: int, always_exact: bool) -> None:
        self.values = np.zeros((0, columns))
        self.offsets = np.zeros(columns)
        self.rows = 0
        self.may_compact = not always_exact

    @classmethod
    def with_room(cls, values: np.ndarray, offsets: np.ndarray | None, place: int, columns: int) -> Matrix:
        """A copy of a finished one, with this many more columns from `place` on."""
        matrix, places = cls(0, always_exact=True), np.full(columns, place)
        matrix.values, matrix.rows = np.insert(np.asarray(values), places, 0, axis=1), len(values)
        matrix.offsets = np.insert(np.zeros(values.shape[1]) if offsets is None else offsets, places, 0)
        return matrix

    def append(self, block: np.ndarray) -> None:
        """Add float64 rows."""
        end = self.rows + len(block)
        if self.may_compact and end * block.shape[1] > _EXACT_CELLS:
            known = self.values[: self.rows] if self.rows else block
            self.offsets = _offsets(known)
            self.values = (self.values[: self.rows] - self.offsets).astype(np.float32)
            self.may_compact = False
        if end > len(self.values):
            grown = max(end, len(self.values) * 9 // 8)
            more = (grown - len(self.values)) * self.values.shape[1] * self.values.itemsize
            if more > 2**23:
                limits.require_memory(4 * more, f"A table of over {self.rows:,} rows", "Use fewer rows or columns.")
            self.values.resize((grown, block.shape[1]), refcheck=False)  # in place: the system remaps the pages
        np.subtract(block, self.offsets, out=self.values[self.rows : end], casting="same_kind")
        self.rows = end

    def set_column(self, index: int, values: np.ndarray, exact: bool) -> None:
        """`exact` values, such as category codes, take no offset."""
        compact = self.values.dtype == np.float32
        self.offsets[index] = _offsets(values[:, None])[0] if compact and not exact else 0
        self.values[: self.rows, index] = values - self.offsets[index]

    def widen(self, width: int, exact: np.ndarray) -> None:
        """With columns that take no offset. Nor do the `exact` ones."""
        if width == len(self.offsets):
            return
        known = self.values[: self.rows]
        if self.may_compact and self.rows * width > _EXACT_CELLS:
            self.offsets, self.may_compact = _offsets(known), False
            self.offsets[exact] = 0
            known = (known - self.offsets).astype(np.float32)
        limits.require_memory(3 * self.rows * width * known.itemsize, "The texts", "Use fewer rows, or shorter texts.")
        added = width - len(self.offsets)
        self.values, self.offsets = np.pad(known, [(0, 0), (0, added)]), np.pad(self.offsets, (0, added))

    def finish(self) -> np.ndarray:
        self.values.resize((self.rows, self.values.shape[1]), refcheck=False)
        return self.values


def _offsets(values: np.ndarray) -> np.ndarray:
    """Zero, unless float32 would spend most of its digits on what the column's values have in common."""
    sample = np.sort(values[:: max(1, len(values) // 1000)], axis=0)  # NaN sorts last
    counts = np.maximum(1, np.isfinite(sample).sum(axis=0))
    low, middle, high = (sample[counts * tenths // 10, np.arange(len(counts))] for tenths in (1, 5, 9))
    return np.where(np.abs(middle) > 4 * (high - low), middle, 0)
