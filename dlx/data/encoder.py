"""The fitted preprocessing: transforms side by side, from a block of values or pixels to a network's inputs."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from ..engine.device import NUMPY, Device
from .columns import Inputs
from .transforms import Bins, Numbers, Transform


@dataclass(frozen=True)
class InputShape:
    """What a network's first layers must know of their inputs."""

    width: int
    image: tuple[int, int, int] | None = None  # if the inputs are pixels, row by row with the channels last
    numbers: tuple[int, ...] = ()  # the places of the scaled numbers, less those that are only yes or no
    bins_start: int = 0
    bins: tuple[int, ...] = ()  # how many each binned number has. They lie side by side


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
        shape = InputShape(self.width, self.inputs.pixels)
        for transform, span in self.spans:
            if isinstance(transform, Numbers):
                graded = np.flatnonzero(np.broadcast_to(transform.graded, len(transform.columns)))
                shape = replace(shape, numbers=tuple((span.start + graded).tolist()))
            if isinstance(transform, Bins):
                counts = np.unique(transform.columns, return_counts=True)[1]
                shape = replace(shape, bins_start=span.start, bins=tuple(counts.tolist()))
        return shape

    def encode(self, values: np.ndarray, out: np.ndarray, device: Device = NUMPY) -> None:
        """values is (rows, columns), or pixels; out is (rows, width)."""
        for transform, span in self.spans:
            transform.apply(values, out[:, span], device)

    @cached_property
    def spans(self) -> list[tuple[Transform, slice]]:
        """Each transform with the place of its inputs."""
        edges = pairwise([0, *accumulate(len(transform.sources) for transform in self.transforms)])
        return [(transform, slice(*own)) for transform, own in zip(self.transforms, edges, strict=True)]
