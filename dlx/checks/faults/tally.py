"""A column's distinct values with their counts, which is all that the tests for broken cells look at."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

_MOST_DECIMALS = 7


@dataclass(frozen=True, eq=False)
class Tally:
    values: np.ndarray  # in order, with none missing
    counts: np.ndarray

    @classmethod
    def of(cls, cells: np.ndarray) -> Tally:
        return cls(*np.unique(cells[~np.isnan(cells)], return_counts=True))

    def __len__(self) -> int:
        return len(self.values)

    def where(self, chosen: np.ndarray) -> Tally:
        return Tally(self.values[chosen], self.counts[chosen])

    def scaled(self, factor: float) -> Tally:
        order = slice(None, None, 1 if factor > 0 else -1)
        return Tally(factor * self.values[order], self.counts[order])

    @property
    def rows(self) -> int:
        return int(self._below[-1])

    @property
    def step(self) -> float:
        """The usual distance from one value to the next."""
        return float(np.median(np.diff(self.values)))

    def quantile(self, share: float) -> float:
        return float(self.values[np.searchsorted(self._below[1:], share * self.rows)])

    def rows_up_to(self, values: np.ndarray | float) -> np.ndarray:
        return self._below[np.searchsorted(self.values, values, side="right")]

    def rows_between(self, low: float, high: float) -> int:
        """Above `low`, and up to `high`."""
        return int(self.rows_up_to(high) - self.rows_up_to(low))

    def unlikeness(self, other: Tally) -> float:
        """Kolmogorov and Smirnov's distance, less what luck would give. It is under 0 for two samples of one kind."""
        # Rounding must not part values that are meant to be equal.
        marks = np.concatenate([self.values, other.values])
        marks = marks + 1e-6 * np.abs(marks)
        distance = np.abs(self.rows_up_to(marks) / self.rows - other.rows_up_to(marks) / other.rows).max()
        return float(distance - 1.7 * np.sqrt(1 / self.rows + 1 / other.rows))

    @cached_property
    def decimals(self) -> np.ndarray:
        """How many each value needs, as far as float32 can tell."""
        needed = np.full(len(self), _MOST_DECIMALS)
        for places in reversed(range(_MOST_DECIMALS)):
            needed[np.abs(self.values.round(places) - self.values) <= 2e-7 * np.abs(self.values)] = places
        return needed

    @cached_property
    def _below(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.counts)])
