"""A fitted model: the weighted mean of its members, and the task that says what that mean predicts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..data.columns import Inputs
from ..engine.device import NUMPY, Device
from ..tasks.task import Task
from .members.member import Member, runs_of_alike
from .ranges import Ranges

Recoder = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Misses:
    """How far off a regression is likely to be."""

    ranges: Ranges
    guesser: Model | None = None  # of a miss's size, from the row's inputs


@dataclass(frozen=True, eq=False)
class Model:
    """Under k folds, the member at place i did not train on fold i mod k."""

    members: tuple[Member, ...]
    weights: tuple[float, ...]  # of each member
    task: Task
    misses: Misses | None = None

    @cached_property
    def groups(self) -> list[list[Member]]:
        """The members, in runs of alike ones."""
        return runs_of_alike(self.members)

    @cached_property
    def counted(self) -> list[tuple[list[Member], list[float]]]:
        """The groups that have any weight, with their members' weights."""
        weights = iter(self.weights)
        weighted = [(alike, list(islice(weights, len(alike)))) for alike in self.groups]
        return [(alike, of_members) for alike, of_members in weighted if any(of_members)]

    @property
    def cost(self) -> int:
        return sum(member.cost for alike, _ in self.counted for member in alike)

    @cached_property
    def inputs(self) -> Inputs:
        """How rows are read for it: a category has each level that any member knows."""
        each = [alike[0].encoder.inputs for alike in self.groups]
        columns = [
            replace(versions[0], levels=tuple(dict.fromkeys(level for column in versions for level in column.levels)))
            for versions in zip(*(inputs.columns for inputs in each), strict=True)
        ]
        return replace(each[0], columns=tuple(columns))

    def logits(self, values: np.ndarray, device: Device = NUMPY) -> np.ndarray:
        """(rows, outputs) of the averaged prediction, for column values or pixels."""
        groups = zip(self.counted, self._recoders, strict=True)
        each = [logits for (alike, _), recode in groups for logits in _logits_of(alike, values, recode, device)]
        return self.task.objective.average(each, self.counted_weights)

    @property
    def counted_weights(self) -> list[float]:
        return [weight for _, weights in self.counted for weight in weights]

    def range_of(self, values: np.ndarray, logits: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Each row's low and high end, in the target's units. The prediction always lies between them."""
        assert self.misses
        guesser, guesses = self.misses.guesser, np.ones(len(values))
        if guesser:
            guesses = guesser.task.decisions(guesser.logits(self._recode_for_guesser(values.copy())))
        predictions = self.task.decisions(logits)
        ends = self.misses.ranges.around(self.task.encode(predictions), guesses, level)
        low, high = (self.task.uncalibrated.decisions(end[:, None]) for end in ends)
        return np.minimum(low, predictions), np.maximum(high, predictions)

    @cached_property
    def _recode_for_guesser(self) -> Recoder:
        assert self.misses and self.misses.guesser
        return self.inputs.recoder(self.misses.guesser.inputs)

    @cached_property
    def _recoders(self) -> list[Recoder]:
        return [self.inputs.recoder(alike[0].encoder.inputs) for alike, _ in self.counted]


class Halves(NamedTuple):
    """A model as each half of dev would have chosen it: its epochs, and its decision rule."""

    by_odd: Model
    by_even: Model

    def with_rows_to_score(self, is_odd: np.ndarray) -> list[tuple[Model, np.ndarray]]:
        return [(self.by_odd, ~is_odd), (self.by_even, is_odd)]


def _logits_of(alike: Sequence[Member], values: np.ndarray, recode: Recoder, device: Device) -> np.ndarray:
    def fill(rows: np.ndarray, out: np.ndarray) -> None:
        alike[0].encoder.encode(recode(values[rows]), out)

    return alike[0].logits_of(alike, len(values), fill, device)
