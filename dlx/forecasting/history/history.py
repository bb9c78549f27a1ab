"""Series side by side on one grid of times."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...data.parsing.cells import Text
from .schema import SeriesSchema


@dataclass(frozen=True, eq=False)
class History:
    """A *moment* is a column of `values`, counted from the first. NaN is a gap, or a time outside a series' life."""

    schema: SeriesSchema
    first_place: int  # on the grid, of moment 0
    values: np.ndarray  # (series, moments) of the target
    keys: dict[str, Text]  # each series' cell
    descriptors: dict[str, np.ndarray]  # (series,). Here and below, a category is its place in the schema's levels
    varying: dict[str, np.ndarray]  # (series, moments) of each past column. A known one may run on into the future
    zones: np.ndarray | None = None  # (series,) seconds ahead of UTC in the latest row, if the times say
    warnings: list[str] = field(default_factory=list)

    @property
    def count(self) -> int:
        """Of series."""
        return len(self.values)

    @property
    def length(self) -> int:
        return self.values.shape[1]

    @cached_property
    def observed(self) -> np.ndarray:
        return ~np.isnan(self.values)

    def until(self, length: int) -> History:
        """As it was when it had this many moments."""
        varying = {name: values[:, :length] for name, values in self.varying.items()}
        return replace(self, values=self.values[:, :length], varying=varying)

    def times(self, moments: np.ndarray) -> np.ndarray:
        return self.schema.grid.times(self.first_place + moments)

    def spelled(self, moment: int) -> str:
        return self.schema.grid.spelled(self.times(np.array([moment])))[0]

    def name(self, series: int) -> str:
        """A series' keys, or the target's name if there is only one."""
        return " / ".join(text.values[text.codes[series]] for text in self.keys.values()) or self.schema.target.name

    def running(self, origin: int, horizon: int) -> np.ndarray:
        """The series that have begun by this moment and have not ended.

        One has ended if it has been silent for longer than the horizon, and than twice any gap that it came back from.
        """
        observed = self.observed[:, : origin + 1]
        silence = observed[:, ::-1].argmax(axis=1)
        alive = observed.any(axis=1)
        for series in np.flatnonzero(silence > horizon):
            alive[series] = silence[series] <= 2 * (np.diff(np.flatnonzero(observed[series])).max(initial=1) - 1)
        return np.flatnonzero(alive)
