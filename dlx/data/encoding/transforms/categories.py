"""Categories: an input for each of the commonest levels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from ....engine.arrays import Graph, Value
from ...columns import UNSEEN, Inputs, spellings
from ..passes import Passes
from ..statistics import TrainingRows
from .input_shape import InputShape
from .transform import Transform

if TYPE_CHECKING:
    from ....config.sections import Data


@dataclass(frozen=True, eq=False)
class Categories(Transform):
    """One-hot. A level that it does not know lights the pooled input, or none if training had nothing to pool."""

    columns: np.ndarray
    levels: Sequence[Sequence[str]]  # of each column, commonest first
    pooled: np.ndarray  # per column: whether a last input stands for all other levels
    constant: np.ndarray | bool = False  # per column: it had one level, which then stands for any other too

    @classmethod
    def fit(cls, rows: TrainingRows, settings: Data) -> Self | None:
        if not len(columns := rows.inputs.positions("category")):
            return None
        fitted = [commonest(rows, index, settings.max_levels) for index in columns]
        levels, pooled = [kept for kept, _ in fitted], np.array([pooled for _, pooled in fitted])
        return cls(columns, levels, pooled, (np.array(list(map(len, levels))) == 1) & ~pooled)

    @classmethod
    def rough_shape(cls, inputs: Inputs, settings: Data) -> InputShape:
        return InputShape(sum(min(len(column.levels), settings.max_levels) for column in inputs.columns))

    @cached_property
    def sources(self) -> np.ndarray:
        return np.repeat(self.columns, self._widths)

    def narrowed(self, inputs: Inputs) -> Inputs:
        columns = list(inputs.columns)
        for index, levels in zip(self.columns, self.levels, strict=True):
            columns[index] = replace(columns[index], levels=tuple(levels))
        return replace(inputs, columns=tuple(columns))

    def apply(self, values: np.ndarray, out: np.ndarray, passes: Passes) -> None:
        codes = values.take(self.columns, axis=1).astype(np.intp)
        # Another transform may know rarer levels, which come after these.
        known, ends = (codes != UNSEEN) & (codes < self._widths - self.pooled), np.cumsum(self._widths)
        slots = np.where(known, ends - self._widths + codes, ends - 1)
        out[...] = 0
        rows, columns = (known | self.pooled | self.constant).nonzero()
        out[rows, slots[rows, columns]] = 1

    def to_onnx(self, graph: Graph, cells: Sequence[Value]) -> Value:
        parts = []
        constant = np.broadcast_to(self.constant, len(self.columns))
        for index, levels, pooled, same in zip(self.columns, self.levels, self.pooled, constant, strict=True):
            if slots := [*range(len(levels)), *([UNSEEN] if pooled else [])]:
                known = {text: code for text, code in spellings(levels).items() if code != UNSEEN or not same}
                codes = graph.look_up(cells[index], known, 0 if same else UNSEEN)
                parts.append((codes == np.array(slots, np.int64)).astype(np.float64))
        return graph.join(parts)

    @cached_property
    def _widths(self) -> np.ndarray:
        return np.array(list(map(len, self.levels)), np.intp) + self.pooled


def commonest(rows: TrainingRows, index: int, most: int) -> tuple[tuple[str, ...], bool]:
    """The levels to keep, ties going to the one that train shows first; and whether any others are pooled."""
    column, codes = rows.inputs.columns[index], rows.codes(index)
    known, weights = codes != UNSEEN, rows.dataset.counting(rows.rows)
    seen, first, level, counts = np.unique(codes[known], return_index=True, return_inverse=True, return_counts=True)
    order = np.lexsort((first, -(counts if weights is None else np.bincount(level, weights[known]))))
    if len(order) > most or rows.inputs.rules.pools_lone_levels:
        # A level that one row holds teaches nothing, and may be someone's name.
        order = order[counts[order] > 1][:most]
    return tuple(column.levels[code] for code in seen[order]), len(order) < len(seen)
