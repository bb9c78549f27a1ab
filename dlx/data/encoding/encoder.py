"""The fitted preprocessing: transforms side by side, from a block of values or pixels to a network's inputs."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from ..columns import Inputs
from .passes import IN_NUMPY, Passes
from .transforms import Transform
from .transforms.input_shape import InputShape


@dataclass(frozen=True, eq=False)
class Encoder:
    inputs: Inputs  # values are read as these, whose categories have only the levels that were kept
    transforms: tuple[Transform, ...]

    @classmethod
    def of(cls, inputs: Inputs, transforms: list[Transform]) -> Encoder:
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
        return sum((transform.input_shape for transform in self.transforms), InputShape())

    def holding(self, column: int) -> Encoder:
        return replace(self, transforms=tuple(transform.holding(column) for transform in self.transforms))

    def encode(self, values: np.ndarray, out: np.ndarray, passes: Passes = IN_NUMPY) -> None:
        """values is (rows, columns), or pixels; out is (rows, width)."""
        for transform, span in self.spans:
            transform.apply(values, out[:, span], passes)

    @cached_property
    def spans(self) -> list[tuple[Transform, slice]]:
        """Each transform with the place of its inputs."""
        edges = pairwise([0, *accumulate(len(transform.sources) for transform in self.transforms)])
        return [(transform, slice(*ends)) for transform, ends in zip(self.transforms, edges, strict=True)]
