"""The fitted preprocessing: transforms side by side, from a block of values or pixels to a network's inputs."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from ..engine.device import NUMPY, Device
from .columns import Inputs
from .transforms import Transform


@dataclass(frozen=True)
class InputShape:
    """What a network's first layers must know of their inputs."""

    width: int
    image: tuple[int, int, int] | None = None  # if the inputs are pixels, row by row with the channels last


@dataclass(frozen=True, eq=False)
class Encoder:
    inputs: Inputs  # values are read as these, whose categories have only the levels that were kept
    transforms: tuple[Transform, ...]

    @classmethod
    def of(cls, inputs: Inputs, transforms: list[Transform]) -> "Encoder":
        for transform in transforms:
            inputs = transform.narrowed(inputs)
        return cls(inputs, tuple(transforms))

    @cached_property
    def sources(self) -> np.ndarray:
        """The column that each input comes from."""
        return np.concatenate([np.zeros(0, np.intp), *(transform.sources for transform in self.transforms)])

    @property
    def width(self) -> int:
        return len(self.sources)

    @property
    def shape(self) -> InputShape:
        return InputShape(self.width, self.inputs.image)

    def encode(self, values: np.ndarray, out: np.ndarray, device: Device = NUMPY) -> None:
        """values is (rows, columns), or pixels; out is (rows, width)."""
        for transform, (start, stop) in zip(self.transforms, self._spans, strict=True):
            transform.apply(values, out[:, start:stop], device)

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        return list(pairwise([0, *accumulate(len(transform.sources) for transform in self.transforms)]))
