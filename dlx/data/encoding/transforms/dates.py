"""Dates: where each lies in the year, the week and the day."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from ....engine.arrays import Graph, Value
from ...columns import Inputs
from ..passes import Passes
from ..statistics import TrainingRows
from .input_shape import InputShape
from .transform import Transform

if TYPE_CHECKING:
    from ....config.sections import Data

PERIODS = {"year": 365.2425 * 86400, "week": 7 * 86400.0, "day": 86400.0}
_PHASES = (0.0, 0.25)  # a sine and a cosine
_LEAST_SPAN = 0.9  # of a period
_LEAST_SPREAD = 300  # seconds within a period. Dates that all fall at midnight have no time of day


@dataclass(frozen=True, eq=False)
class Dates(Transform):
    """Two waves for each period that the training rows span. A missing date gives 0."""

    columns: np.ndarray  # of each wave
    period: np.ndarray
    phase: np.ndarray

    @classmethod
    def fit(cls, rows: TrainingRows, settings: Data) -> Self | None:
        waves = [
            (column, period, phase)
            for column, times in rows.sorted_values(rows.inputs.positions("date"))
            for period in PERIODS.values()
            if rows.moments.high[column] - rows.moments.low[column] >= _LEAST_SPAN * period
            and np.std(times % period) > _LEAST_SPREAD
            for phase in _PHASES
        ]
        return cls(*map(np.array, zip(*waves, strict=True))) if waves else None

    @classmethod
    def rough_shape(cls, inputs: Inputs, settings: Data) -> InputShape:
        return InputShape(len(_PHASES) * len(inputs.positions("date")))

    @property
    def sources(self) -> np.ndarray:
        return self.columns

    def apply(self, values: np.ndarray, out: np.ndarray, passes: Passes) -> None:
        out[...] = self._waves(values[:, self.columns])

    def to_onnx(self, graph: Graph, cells: Sequence[Value]) -> Value:
        return self._waves(graph.gather(cells, self.columns))

    def _waves(self, times: Value) -> Value:
        return np.where(np.isnan(times), 0.0, np.sin(2 * math.pi * (times / self.period + self.phase)))
