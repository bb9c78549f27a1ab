"""What every fitted member offers. How a kind is fitted is in `training/teams`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, ClassVar, Self

import numpy as np

from ...data.encoding.encoder import Encoder
from ...engine.arrays import Graph, Value
from ...engine.device import Device
from ...engine.predictor import Fill


@dataclass(frozen=True, eq=False)
class Member(ABC):
    """From the inputs that its encoder gives, to logits.

    Members are *alike* if they share their kind, their encoder and their description. Their rows are then encoded
    once, and their arrays are saved together.
    """

    kind: ClassVar[str]

    encoder: Encoder

    @property
    @abstractmethod
    def cost(self) -> int:
        """Multiplications, or their like, in one row's prediction."""

    @property
    def uncompiled_seconds(self) -> float:
        """Roughly, what a compiled loop would save on one row."""
        return 0.0

    @property
    @abstractmethod
    def dtype(self) -> np.dtype:
        """Of its inputs and its logits."""

    @classmethod
    @abstractmethod
    def logits_of(cls, alike: Sequence[Self], rows: int, fill: Fill, device: Device) -> np.ndarray:
        """(members, rows, outputs). `fill` writes the inputs of any of those rows."""

    @abstractmethod
    def to_onnx(self, graph: Graph, x: Value) -> Value:
        """Its logits, for inputs x (rows, width)."""

    @property
    @abstractmethod
    def description(self) -> dict[str, Any]:
        """What it is made of, as JSON values."""

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]:
        """What it learnt, by name."""

    @classmethod
    @abstractmethod
    def restored(cls, encoder: Encoder, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self: ...

    def factored(self) -> tuple[np.ndarray, Self] | None:
        """W, and a member that gives the same logits from x·W, if that has far fewer columns than x."""
        return None

    def in_float64(self) -> Self:
        arrays = {name: a.astype(np.float64) if a.dtype.kind == "f" else a for name, a in self.arrays().items()}
        return self.restored(self.encoder, self.description, arrays)


def runs_of_alike(members: Sequence[Member]) -> list[list[Member]]:
    return [list(alike) for _, alike in groupby(members, lambda each: (each.kind, each.encoder, each.description))]
