"""A matrix that is mostly zeros. An exported model has no SciPy, so this is as much of one as predicting needs."""

from typing import Any, NamedTuple, Self

import numpy as np


class Sparse(NamedTuple):
    """Row by row, as SciPy's CSR arrays are."""

    values: np.ndarray
    columns: np.ndarray
    starts: np.ndarray  # of each row's entries, and then their end
    width: int

    @classmethod
    def from_scipy(cls, matrix: Any) -> Self:
        return cls(matrix.data, matrix.indices, matrix.indptr, matrix.shape[1])

    def in_scipy(self) -> Any:
        from scipy.sparse import csr_array

        starts = self.starts.astype(self.columns.dtype)  # or SciPy would widen every entry's column to match
        return csr_array((self.values, self.columns, starts), (self.height, self.width))

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    @property
    def rows(self) -> np.ndarray:
        """Each entry's."""
        return np.arange(self.height, dtype=np.uint32).repeat(np.diff(self.starts))
