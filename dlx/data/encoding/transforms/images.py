"""Images: their pixels, normalised per channel, or a pretrained model's features."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from ....engine.arrays import Graph, Value, usable_scale
from ....errors import InputError
from ...columns import Inputs
from ..passes import Passes, standardised
from ..statistics import TrainingRows
from .input_shape import InputShape
from .transform import Transform

if TYPE_CHECKING:
    from ....config.sections import Data


@dataclass(frozen=True, eq=False)
class Images(Transform):
    """(pixel − center)/scale, row by row with the channels last."""

    shape: Sequence[int]  # height, width, channels
    center: np.ndarray  # per channel
    scale: np.ndarray

    @classmethod
    def fit(cls, rows: TrainingRows, settings: Data) -> Self | None:
        if not (shape := rows.inputs.pixels):
            return None
        if settings.normalize == "none":
            return cls(shape, np.zeros(shape[2]), np.ones(shape[2]))
        return cls(shape, *rows.channel_center_and_scale())

    @classmethod
    def rough_shape(cls, inputs: Inputs, settings: Data) -> InputShape:
        return InputShape(math.prod(inputs.pixels or (0,)), inputs.pixels)

    @property
    def input_shape(self) -> InputShape:
        height, width, channels = self.shape
        return InputShape(len(self.sources), (height, width, channels))

    @cached_property
    def sources(self) -> np.ndarray:
        return np.zeros(math.prod(self.shape), np.intp)

    def apply(self, values: np.ndarray, out: np.ndarray, passes: Passes) -> None:
        passes.standardise(values.reshape(len(values), -1), *self._per_input, out)

    def to_onnx(self, graph: Graph, cells: Sequence[Value]) -> Value:
        return standardised(graph("Flatten", cells[0]), *self._per_input)

    def restore(self, inputs: np.ndarray) -> np.ndarray:
        """Pixels (..., height, width, channels) from inputs (..., width)."""
        return inputs.reshape(*inputs.shape[:-1], *self.shape) * self.scale + self.center

    @cached_property
    def _per_input(self) -> tuple[np.ndarray, np.ndarray]:
        # Broadcasting over three channels would run the inner loop three values at a time.
        pixels = math.prod(self.shape[:2])
        return np.tile(self.center, pixels).astype(np.float32), np.tile(1 / self.scale, pixels).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Features(Transform):
    """(feature − center)/scale, with one scale for all, since their sizes are part of what the model learnt."""

    center: np.ndarray
    factor: np.ndarray

    @classmethod
    def fit(cls, rows: TrainingRows, settings: Data) -> Self | None:
        if rows.dataset.features is None:
            return None
        features = rows.dataset.features[rows.rows]
        center = features.mean(axis=0)
        return cls(center, np.full_like(center, 1 / usable_scale(np.sqrt(features.var(axis=0).mean()), 1.0)))

    @classmethod
    def rough_shape(cls, inputs: Inputs, settings: Data) -> InputShape:
        return InputShape(inputs.pretrained.width if inputs.image and inputs.pretrained else 0)

    @property
    def sources(self) -> np.ndarray:
        return np.zeros(len(self.center), np.intp)

    def apply(self, values: np.ndarray, out: np.ndarray, passes: Passes) -> None:
        passes.standardise(values, self.center, self.factor, out)

    def to_onnx(self, graph: Graph, cells: Sequence[Value]) -> Value:
        raise InputError("The ONNX export cannot hold a pretrained image model. Export with --format numpy.")
