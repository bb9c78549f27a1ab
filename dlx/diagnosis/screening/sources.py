"""The columns that a derived input can be made from, as they would be once their faults were mended."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...checks.faults.fault import Fault
from ...config.formulas import spelt
from ...config.sections import Data
from ...data.dataset import Dataset
from ...data.deriving.settings import with_settings
from .bins import equal_bins

_BINS_ALONE = 32  # finer than a candidate's, so that one which only repeats a column finds nothing left


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    kind: str  # number | date | category
    values: np.ndarray  # of the screened rows
    term: str  # how a formula takes it

    @cached_property
    def bins(self) -> np.ndarray:
        if self.kind == "category":
            return np.unique(self.values, return_inverse=True)[1]
        return equal_bins(self.values, _BINS_ALONE)

    @cached_property
    def distinct(self) -> int:
        return int(np.count_nonzero(np.bincount(self.bins)))

    @cached_property
    def known(self) -> np.ndarray:
        return self.values[~np.isnan(self.values)]

    @cached_property
    def mean(self) -> float:
        return float(self.known.mean())

    @cached_property
    def typical_size(self) -> float:
        return float(np.abs(self.known).mean())

    @cached_property
    def is_a_divisor(self) -> bool:
        return bool(max(np.mean(self.known > 0), np.mean(self.known < 0)) > 0.9)


def sources_of(dataset: Dataset, rows: np.ndarray, settings: Data, faults: Sequence[Fault], most: int) -> list[Source]:
    """`settings` say which cells are unknown. A column that has flipped signs is taken without its signs."""
    flipped = {name for fault in faults if fault.kind == "sign" for name in fault.columns}
    columns, sources = with_settings(dataset.inputs, settings).columns, []
    for place in dataset.inputs.positions("number", "date", "category")[:most].tolist():
        column = columns[place]
        values, term = dataset.column(rows, place, column.stand_ins), spelt(column.name)
        if column.kind == "category" and column.markers:
            values = column.renumbering(column)[values.astype(np.intp)]
        elif column.name in flipped:
            sign = -1 if 2 * np.sum(values < 0) > np.sum(~np.isnan(values)) else 1
            values, term = sign * np.abs(values), f"{'-' * (sign < 0)}abs({term})"
        if (source := Source(column.name, column.kind, values, term)).distinct > 1:
            sources.append(source)
    return sources
