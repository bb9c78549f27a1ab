"""Numbers: scaled, flagged where they are missing, and cut into bins. A date counts as a number too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy import maximum, minimum, sqrt

from ....engine.arrays import Graph, Value
from ....engine.formulas.activations import linear
from ...columns import Inputs
from ..passes import Passes, imputed, rescaled
from ..statistics import TrainingRows, quantiles
from .input_shape import InputShape
from .transform import Transform

if TYPE_CHECKING:
    from ....config.sections import Data

SOFT_CLIP = 3.0
_MEAN_FILL_ROWS = 2000
_LEAST_WIDTH = 1e-150


def soft_clipped(z: Value) -> Value:
    """About z near zero, and never past ±SOFT_CLIP."""
    share = z / SOFT_CLIP
    return z / sqrt(1.0 + share * share)


def filled(z: Value) -> Value:
    return minimum(maximum(z, 0.0), 1.0)


@dataclass(frozen=True, eq=False)
class Numbers(Transform):
    """(x − center)/scale for each column, then a flag for each that has missing values in training."""

    columns: np.ndarray
    impute: np.ndarray
    center: np.ndarray
    scale: np.ndarray
    soft_clip: bool
    flagged: np.ndarray
    seen: np.ndarray | None = None  # (2, columns): the least and the greatest value
    offset: np.ndarray | float = 0.0
    graded: np.ndarray | bool = True  # per column: whether it took more than two values
    held: int | None = None  # the place among `columns` of a time, of which any later value counts as the latest seen

    @classmethod
    def fit(cls, rows: TrainingRows, settings: Data) -> Self | None:
        if not len(columns := rows.inputs.positions("number", "date")):
            return None
        impute, scale = (figure[columns] for figure in rows.center_and_scale(settings.normalize == "robust"))
        # Seconds since 1970 are never what a user means by raw.
        raw = np.isin(columns, rows.inputs.positions("number")) & (settings.normalize == "none")
        flagged = columns[rows.moments.present[columns] < len(rows.rows)]
        center, scale = np.where(raw, 0, impute), np.where(raw, 1, scale)
        seen = np.array([rows.moments.low[columns], rows.moments.high[columns]])
        # Nothing was learnt about a column that never varied. An infinite scale holds it at its one value.
        constant = seen[0] == seen[1]
        scale, offset = np.where(constant, np.inf, scale), np.where(constant, center - impute, 0)
        # Only values that are all at the two ends reach this variance (Bhatia and Davis, 2000).
        mean, deviation = rows.moments.mean[columns], rows.moments.deviation[columns]
        graded = deviation**2 < 0.999 * (mean - seen[0]) * (seen[1] - mean)
        return cls(columns, impute, center, scale, settings.normalize == "robust", flagged, seen, offset, graded)

    @classmethod
    def rough_shape(cls, inputs: Inputs, settings: Data) -> InputShape:
        count = len(inputs.positions("number", "date"))
        return InputShape(count, numbers=tuple(range(count)))

    @property
    def input_shape(self) -> InputShape:
        graded = np.flatnonzero(np.broadcast_to(self.graded, len(self.columns)))
        return InputShape(len(self.sources), numbers=tuple(graded.tolist()))

    @cached_property
    def sources(self) -> np.ndarray:
        return np.concatenate([self.columns, self.flagged])

    def narrowed(self, inputs: Inputs) -> Inputs:
        columns = list(inputs.columns)
        for index, (low, high) in zip(self.columns, () if self.seen is None else self.seen.T.tolist(), strict=False):
            columns[index] = replace(columns[index], seen=(low, high))
        return replace(inputs, columns=tuple(columns))

    def apply(self, values: np.ndarray, out: np.ndarray, passes: Passes) -> None:
        if self.held is not None:
            values, column = values.copy(), self.columns[self.held]
            values[:, column] = minimum(values[:, column], self._ceilings[self.held])
        passes.rescale(self._curve, values, self.columns, self._constants, out[:, : len(self.columns)])
        if len(self.flagged):
            out[:, len(self.columns) :] = np.isnan(values[:, self.flagged])

    def to_onnx(self, graph: Graph, cells: Sequence[Value]) -> Value:
        x = imputed(graph.gather(cells, self.columns), self.impute)
        scaled = self._curve(rescaled(x if self.held is None else minimum(x, self._ceilings), self.center, self.scale))
        flags = [np.isnan(graph.gather(cells, self.flagged)).astype(np.float64)] if len(self.flagged) else []
        return graph.join([scaled - self.offset, *flags])

    def holding(self, column: int) -> Self:
        return replace(self, held=int(np.searchsorted(self.columns, column))) if column in self.columns else self

    @cached_property
    def _ceilings(self) -> np.ndarray:
        assert self.seen is not None
        return np.where(np.arange(len(self.columns)) == self.held, self.seen[1], np.inf)

    @property
    def _curve(self) -> Callable[[Value], Value]:
        return soft_clipped if self.soft_clip else linear

    @cached_property
    def _constants(self) -> np.ndarray:
        return np.array([self.impute, self.center, self.scale, np.zeros(len(self.columns)) + self.offset], np.float64)


@dataclass(frozen=True, eq=False)
class Bins(Transform):
    """How far a value reaches into each bin, from 0 to 1 (Gorishniy, Rubachev and Babenko, 2022), less the mean."""

    columns: np.ndarray  # of each bin
    impute: np.ndarray
    low: np.ndarray
    width: np.ndarray
    mean_fill: np.ndarray

    @classmethod
    def fit(cls, rows: TrainingRows, settings: Data) -> Self | None:
        if not settings.bins:
            return None
        bins = []
        for column, ordered in rows.sorted_values(rows.inputs.positions("number", "date")):
            if len(edges := _edges(ordered, settings.bins)) > 2:
                low, width = edges[:-1], np.diff(edges)
                evenly = ordered[:: max(1, len(ordered) // _MEAN_FILL_ROWS), None]
                bins.append((np.full(len(low), column), low, width, filled((evenly - low) / width).mean(axis=0)))
        if not bins:
            return None
        columns, low, width, mean_fill = map(np.concatenate, zip(*bins, strict=True))
        impute, _ = rows.center_and_scale(settings.normalize == "robust")
        return cls(columns, impute[columns], low, width, mean_fill)

    @classmethod
    def rough_shape(cls, inputs: Inputs, settings: Data) -> InputShape:
        bins = (settings.bins,) * len(inputs.positions("number", "date")) if settings.bins else ()
        return InputShape(sum(bins), bins=bins)

    @property
    def input_shape(self) -> InputShape:
        return InputShape(len(self.sources), bins=tuple(np.unique(self.columns, return_counts=True)[1].tolist()))

    @property
    def sources(self) -> np.ndarray:
        return self.columns

    def apply(self, values: np.ndarray, out: np.ndarray, passes: Passes) -> None:
        passes.rescale(filled, values, self.columns, self._constants, out)

    def to_onnx(self, graph: Graph, cells: Sequence[Value]) -> Value:
        x = imputed(graph.gather(cells, self.columns), self.impute)
        return filled(rescaled(x, self.low, self.width)) - self.mean_fill

    @cached_property
    def _constants(self) -> np.ndarray:
        return np.array([self.impute, self.low, self.width, self.mean_fill], np.float64)


def _edges(ordered: np.ndarray, count: int) -> np.ndarray:
    ordered = np.where(np.abs(ordered) < _LEAST_WIDTH, 0.0, ordered)  # or a division by a bin's width could overflow
    edges = np.unique(quantiles(ordered, count))
    if len(edges) > count // 2:
        return edges
    distinct = np.unique(ordered)  # the column is mostly one value, often zero
    return distinct if len(distinct) <= count else np.unique(quantiles(distinct, count))
