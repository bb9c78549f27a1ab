"""The fitted preprocessing: transforms side by side, from a block of values or pixels to a network's inputs."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from ..columns import Inputs
from ..deriving.derivation import Derivation, table_for
from .passes import IN_NUMPY, Passes
from .transforms import Transform
from .transforms.input_shape import InputShape


@dataclass(frozen=True, eq=False)
class Encoder:
    """Its transforms see a table: the user's columns, and after them any that data.derived adds."""

    inputs: Inputs  # values are read as these, whose categories have only the levels that were kept
    transforms: tuple[Transform, ...]
    derivation: Derivation | None = None

    @classmethod
    def of(cls, inputs: Inputs, transforms: list[Transform]) -> Encoder:
        table = table_for(inputs)
        for transform in transforms:
            table = transform.narrowed(table)
        if not inputs.formulas:
            return cls(table, tuple(transforms))
        derivation = Derivation(inputs, table)
        return cls(derivation.inputs, tuple(transforms), derivation)

    @property
    def names(self) -> list[str]:
        """Of the table's columns."""
        return [column.name for column in table_for(self.inputs).columns]

    @cached_property
    def sources(self) -> np.ndarray:
        """The column of the table that each input comes from."""
        return np.concatenate([np.zeros(0, np.intp), *(transform.sources for transform in self.transforms)])

    @property
    def width(self) -> int:
        return len(self.sources)

    @property
    def shape(self) -> InputShape:
        return sum((transform.input_shape for transform in self.transforms), InputShape())

    def derived_from(self, column: int) -> list[int]:
        """The table's further columns that one of the user's goes into."""
        return self.derivation.derived_from(column) if self.derivation else []

    def holding(self, column: int) -> Encoder:
        return replace(self, transforms=tuple(transform.holding(column) for transform in self.transforms))

    def encode(self, values: np.ndarray, out: np.ndarray, passes: Passes = IN_NUMPY) -> None:
        """values is (rows, columns), or pixels; out is (rows, width)."""
        table = self.table_of(values)
        for transform, span in self.spans:
            transform.apply(table, out[:, span], passes)

    def table_of(self, values: np.ndarray) -> np.ndarray:
        """What a transform is applied to."""
        return self.derivation.apply(values) if self.derivation else values

    @cached_property
    def spans(self) -> list[tuple[Transform, slice]]:
        """Each transform with the place of its inputs."""
        edges = pairwise([0, *accumulate(len(transform.sources) for transform in self.transforms)])
        return [(transform, slice(*ends)) for transform, ends in zip(self.transforms, edges, strict=True)]
