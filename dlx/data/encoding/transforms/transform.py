"""What every transform offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from ....engine.arrays import Graph, Value
from ...columns import Inputs
from ..passes import Passes
from ..statistics import TrainingRows
from .input_shape import InputShape

if TYPE_CHECKING:  # an exported model is already fitted, and does without the config
    from ....config.sections import Data


@dataclass(frozen=True, eq=False)
class Transform(ABC):
    """Encodes all the columns of one kind together. Its fields are what it learnt: arrays, or JSON values."""

    learns_from_targets: ClassVar[bool] = False  # and so gives the training rows `held_out` inputs

    @classmethod
    @abstractmethod
    def fit(cls, rows: TrainingRows, settings: Data) -> Self | None:
        """None if the data has nothing for it."""

    @classmethod
    @abstractmethod
    def rough_shape(cls, inputs: Inputs, settings: Data) -> InputShape:
        """About what `input_shape` will be, without looking at any row."""

    @property
    @abstractmethod
    def sources(self) -> np.ndarray:
        """For each input that it gives, the position of the column that it comes from."""

    @abstractmethod
    def apply(self, values: np.ndarray, out: np.ndarray, passes: Passes) -> None:
        """Write its inputs (rows, width) for values (rows, all columns), or for pixels."""

    @abstractmethod
    def to_onnx(self, graph: Graph, cells: Sequence[Value]) -> Value:
        """`apply`, from each column's raw cells (rows, 1), or from the pixels."""

    @property
    def input_shape(self) -> InputShape:
        return InputShape(len(self.sources))

    @property
    def rising(self) -> np.ndarray:
        """A mask of the inputs that estimate the one target, so that a prediction should never fall as they rise."""
        return np.zeros(len(self.sources), bool)

    def held_out(self, rows: TrainingRows) -> np.ndarray | None:
        """For a transform that learns from targets: the training rows' inputs, each fitted without its own.

        `apply` would give their targets away, and the network would trust these inputs far more than they deserve.
        """
        return None

    def mixes(self, column: int) -> bool:
        """Whether this column also goes into inputs that `sources` puts down to another."""
        return False

    def narrowed(self, inputs: Inputs) -> Inputs:
        """The columns as it needs them read."""
        return inputs

    def holding(self, column: int) -> Self:
        """One that does not carry a trend in this column on, past the greatest value that it was fitted on."""
        return self

    def state(self) -> dict[str, Any]:
        """The arguments that make it again."""
        return {field.name: getattr(self, field.name) for field in fields(self)}
