"""What is known about each case at its origin, in the target's own units and under names that a person can read."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

_FAR = 1e4  # typical misses


class Fact(NamedTuple):
    meaning: str  # several facts may share one, and are then explained together
    name: str
    values: np.ndarray  # (cases,)
    # A `value` is one that the target might take, and a `change` a difference of two. `level`, `trend` and `factor`
    # make up the first guess.
    kind: Literal["level", "trend", "factor", "value", "change", "number", "category"]


@dataclass(frozen=True, eq=False)
class Facts:
    """A case is one row and step of a `Cases`, row by row."""

    facts: list[Fact]
    lift: np.ndarray  # that the first guess takes off again
    scale: np.ndarray  # the size of a typical miss
    size: np.ndarray  # and of a typical value

    @property
    def factor(self) -> np.ndarray:
        return math.prod((fact.values for fact in self.facts if fact.kind == "factor"), start=np.ones(len(self.lift)))

    @property
    def guess(self) -> np.ndarray:
        return sum(fact.values for fact in self.facts if fact.kind in ("level", "trend")) * self.factor - self.lift

    @property
    def inputs(self) -> list[Fact]:
        """The level itself would only let the members recognise a series and a time, and learn its luck by heart."""
        return [fact for fact in self.facts if fact.kind != "level"]

    def table(self) -> np.ndarray:
        """(cases, inputs), as the members see it: from the first guess, in typical misses, so that all series agree."""
        guess, table = self.guess, np.empty((len(self.lift), len(self.inputs)), np.float32)
        for column, (_, _, values, kind) in zip(table.T, self.inputs, strict=True):
            if kind in ("value", "change", "trend"):
                values = np.clip((values - guess if kind == "value" else values) / self.scale, -_FAR, _FAR)
            column[:] = values
        return table
