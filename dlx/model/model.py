"""A fitted model: networks with their preprocessing, whose predictions are averaged."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..data.columns import Inputs
from ..data.encoder import Encoder
from ..data.target import Target
from ..engine.layout import Layout
from ..engine.predictor import Predictor
from .head import Calibration, Head
from .ranges import Ranges


@dataclass(frozen=True, eq=False)
class Networks:
    """Those of a model that share their transforms and their layers."""

    encoder: Encoder
    layout: Layout
    thetas: np.ndarray  # (members, P)

    def logits(self, values: np.ndarray, recode: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """(members, rows, outputs)."""
        predictor = Predictor(self.layout, self.thetas.dtype, len(values))
        return predictor.logits(
            list(self.thetas), np.arange(len(values)), lambda rows, out: self.encoder.encode(recode(values[rows]), out)
        )


@dataclass(frozen=True, eq=False)
class Spread:
    """How far off a regression is likely to be."""

    ranges: Ranges
    guesser: "Model | None" = None  # of a miss's size, from the row's inputs


@dataclass(frozen=True, eq=False)
class Model:
    groups: tuple[Networks, ...]
    head: Head
    spread: Spread | None = None

    @property
    def target(self) -> Target:
        return self.head.target

    @cached_property
    def inputs(self) -> Inputs:
        """How rows are read for it: a category has each level that any group knows."""
        each = [group.encoder.inputs for group in self.groups]
        columns = [
            replace(own[0], levels=tuple(dict.fromkeys(level for column in own for level in column.levels)))
            for own in zip(*(inputs.columns for inputs in each), strict=True)
        ]
        return replace(each[0], columns=tuple(columns))

    def logits(self, values: np.ndarray) -> np.ndarray:
        """(rows, outputs) of the averaged prediction, for column values or pixels."""
        each = [group.logits(values, recode) for group, recode in zip(self.groups, self._recoders, strict=True)]
        return self.head.objective.average([logits for members in each for logits in members])

    def range_of(self, values: np.ndarray, logits: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Each row's low and high end, in the target's units. The prediction always lies between them."""
        assert self.spread
        guesser, guesses = self.spread.guesser, np.ones(len(values))
        if guesser:
            guesses = guesser.head.decisions(guesser.logits(self._recode_for_guesser(values.copy())))
        predictions = self.head.decisions(logits)
        ends = self.spread.ranges.around(self.target.standardise(predictions), guesses, level)
        low, high = map(replace(self.head, calibration=Calibration()).values, ends)
        return np.minimum(low, predictions), np.maximum(high, predictions)

    @cached_property
    def _recode_for_guesser(self) -> Callable[[np.ndarray], np.ndarray]:
        assert self.spread and self.spread.guesser
        return self.inputs.recoder(self.spread.guesser.inputs)

    @cached_property
    def _recoders(self) -> list[Callable[[np.ndarray], np.ndarray]]:
        return [self.inputs.recoder(group.encoder.inputs) for group in self.groups]
