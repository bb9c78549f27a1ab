"""Categories of many levels, by what each level's training rows say about the target."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Self

import numpy as np

from ....engine.arrays import Graph, Value
from ...columns import Inputs
from ..level_effects import LEAST_ROWS, joint_effects, level_variance, shrunk_means
from ..passes import Passes
from ..statistics import TrainingRows
from .input_shape import InputShape
from .terms import MOST_TERMS, ByTerms, are_known, known_levels

if TYPE_CHECKING:
    from ....config.sections import Data

MANY_LEVELS, VERY_MANY_LEVELS = 12, 100
_MOST_OUTPUTS = 8
_PAIRED_COLUMNS, _MOST_PAIRS = 10, 12
_PAIR_EVIDENCE = 4.0  # standard errors
_GAIN = 2.0  # a level's effect is a small part of the target's spread, and other inputs have a spread of 1


@dataclass(frozen=True, eq=False)
class TargetStatistics(ByTerms):
    """For each term: its level's mean target, the same with the other terms allowed for, and how common it is."""

    @classmethod
    def fit(cls, rows: TrainingRows, settings: Data) -> Self | None:
        known = known_levels(rows, _many_levelled(rows.inputs, settings))
        if not (columns := [index for index in known if len(known[index]) > MANY_LEVELS][: MOST_TERMS - _MOST_PAIRS]):
            return None
        alone = np.column_stack([columns, columns])
        unfitted = cls(np.array(columns), [known[index] for index in columns], alone, np.zeros(0), np.zeros(0))
        unfitted = replace(unfitted, terms=np.vstack([alone, *unfitted._pairs_that_matter(rows)]))
        distinct, cells = unfitted.cells(rows, unfitted.terms)
        table = np.concatenate(_tables(distinct, cells, rows.targets(_MOST_OUTPUTS), rows.weights))
        used = table.any(axis=1)
        table = np.vstack([table[used], np.zeros(table.shape[1])]).astype(np.float32)
        return replace(unfitted, keys=np.concatenate(distinct)[used], table=table)

    @classmethod
    def rough_shape(cls, inputs: Inputs, settings: Data) -> InputShape:
        return InputShape(3 * len(_many_levelled(inputs, settings)))

    @cached_property
    def sources(self) -> np.ndarray:
        return self.terms[:, 0].repeat(self.table.shape[1])

    @property
    def rising(self) -> np.ndarray:
        """With few levels, a mean also serves to tell the levels apart, and may then act either way."""
        counts = dict(zip(self.columns.tolist(), map(len, self.levels), strict=True))
        of_codes = [counts[first] > VERY_MANY_LEVELS for first in self.terms[:, 0].tolist()]
        return np.outer(of_codes, [True, True, False]).ravel() if self.table.shape[1] == 3 else super().rising

    def apply(self, values: np.ndarray, out: np.ndarray, passes: Passes) -> None:
        out[...] = self.looked_up(values).reshape(len(values), -1)

    def held_out(self, rows: TrainingRows) -> np.ndarray:
        (distinct, cells), targets = self.cells(rows, self.terms), rows.targets(_MOST_OUTPUTS)
        inputs = np.empty((len(rows.rows), len(self.sources)), np.float32)
        for in_fold in rows.folds:
            tables = _tables(distinct, cells, targets, rows.weights * ~in_fold)
            inputs[in_fold] = np.hstack([table[each[in_fold]] for table, each in zip(tables, cells, strict=True)])
        return inputs

    def to_onnx(self, graph: Graph, cells: Sequence[Value]) -> Value:
        return graph("Flatten", self.looked_up_in_onnx(graph, cells))

    def _pairs_that_matter(self, rows: TrainingRows) -> Iterator[np.ndarray]:
        """Those whose joint levels clearly explain some of what the columns alone leave."""
        pairs = np.array(list(combinations(self.columns[:_PAIRED_COLUMNS].tolist(), 2)), np.intp).reshape(-1, 2)
        _, cells = self.cells(rows, np.vstack([self.terms, pairs]))
        alone, targets, weights = cells[: len(self.terms)], rows.targets(_MOST_OUTPUTS), rows.weights
        _, left = joint_effects(
            alone, targets, weights, [level_variance(of_term, targets, weights).shrinkage for of_term in alone]
        )
        evidence = np.array([level_variance(of_term, left, weights).evidence for of_term in cells[len(alone) :]])
        return (pairs[index] for index in np.argsort(-evidence)[:_MOST_PAIRS] if evidence[index] > _PAIR_EVIDENCE)


def _many_levelled(inputs: Inputs, settings: Data) -> list[int]:
    wanted = inputs.positions("category").tolist() if settings.target_statistics else []
    return [index for index in wanted if len(inputs.columns[index].levels) > MANY_LEVELS]


def _tables(
    distinct: list[np.ndarray], cells: list[np.ndarray], targets: np.ndarray, weights: np.ndarray
) -> list[np.ndarray]:
    """For each term, (its keys, its inputs). Rows of no weight play no part, and nor do those of unknown levels."""
    shrinkages = [level_variance(of_term, targets, weights).shrinkage for of_term in cells]
    effects, _ = joint_effects(cells, targets, weights, shrinkages)
    tables = []
    for keys, of_term, shrinkage, effect in zip(distinct, cells, shrinkages, effects, strict=True):
        counts = np.bincount(of_term, weights > 0)
        common = np.log1p(counts * len(of_term) / max(1, int(np.count_nonzero(weights)))) / np.log(len(of_term)) * _GAIN
        table = np.column_stack([_GAIN * shrunk_means(of_term, targets, weights, shrinkage), _GAIN * effect, common])
        tables.append(table * ((counts >= LEAST_ROWS) & are_known(keys))[:, None])
    return tables
