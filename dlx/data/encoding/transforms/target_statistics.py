"""Categories of many levels, by what each level's training rows say about the target."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Self

import numpy as np

from ....engine.arrays import Graph, Value
from ...columns import UNSEEN, Inputs
from ..level_effects import LEAST_ROWS, joint_effects, level_variance, shrunk_means
from ..passes import Passes
from ..statistics import TrainingRows
from .categories import commonest, spellings
from .input_shape import InputShape
from .transform import Transform

if TYPE_CHECKING:
    from ....config.sections import Data

MANY_LEVELS = 12
_MOST_OUTPUTS = 8
_PAIRED_COLUMNS, _MOST_PAIRS = 10, 12
_PAIR_EVIDENCE = 4.0  # standard errors
_GAIN = 2.0  # a level's effect is a small part of the target's spread, and other inputs have a spread of 1
_CODE_BITS = 28  # a key is a term's number, and two codes
_TERM_BITS = 63 - 2 * _CODE_BITS


@dataclass(frozen=True, eq=False)
class TargetStatistics(Transform):
    """For each term: its level's mean target, the same with the other terms allowed for, and how common it is.

    A term is a column, or a pair of them whose levels act together. An unknown level gives zeros.
    """

    learns_from_targets = True

    columns: np.ndarray
    levels: Sequence[Sequence[str]]  # of each column, commonest first
    terms: np.ndarray  # (terms, 2) positions of columns. A column alone is paired with itself
    keys: np.ndarray  # sorted
    table: np.ndarray  # (keys + 1, inputs of a term). The last row is for any other key

    @classmethod
    def fit(cls, rows: TrainingRows, settings: Data) -> Self | None:
        inputs = rows.inputs
        known = {index: commonest(rows, index, 2**_CODE_BITS - 1)[0] for index in _many_levelled(inputs, settings)}
        known = {index: levels for index, levels in known.items() if len(levels) > MANY_LEVELS}
        if not (columns := sorted(known, key=lambda index: -len(known[index]))[: 2**_TERM_BITS - _MOST_PAIRS]):
            return None
        alone = np.column_stack([columns, columns])
        unfitted = cls(np.array(columns), [known[index] for index in columns], alone, np.zeros(0), np.zeros(0))
        unfitted = replace(unfitted, terms=np.vstack([alone, *unfitted._pairs_that_matter(rows)]))
        distinct, cells = unfitted._cells(rows, unfitted.terms)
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

    def mixes(self, column: int) -> bool:
        return bool((self.terms[len(self.columns) :] == column).any())

    def narrowed(self, inputs: Inputs) -> Inputs:
        columns = list(inputs.columns)
        for index, levels in zip(self.columns, self.levels, strict=True):
            if len(levels) > len(columns[index].levels):
                columns[index] = replace(columns[index], levels=tuple(levels))
        return replace(inputs, columns=tuple(columns))

    def apply(self, values: np.ndarray, out: np.ndarray, passes: Passes) -> None:
        first, second = (values.take(columns, axis=1).astype(np.int64) for columns in self.terms.T)
        keys = _keys(np.arange(len(self.terms)), first, second)
        nearest = np.searchsorted(self.keys, keys)
        places = np.where(self._keys_and_one_more[nearest] == keys, nearest, len(self.keys))
        out[...] = self.table[places].reshape(len(values), -1)

    def held_out(self, rows: TrainingRows) -> np.ndarray:
        (distinct, cells), targets = self._cells(rows, self.terms), rows.targets(_MOST_OUTPUTS)
        inputs = np.empty((len(rows.rows), len(self.sources)), np.float32)
        for in_fold in rows.folds:
            tables = _tables(distinct, cells, targets, rows.weights * ~in_fold)
            inputs[in_fold] = np.hstack([table[each[in_fold]] for table, each in zip(tables, cells, strict=True)])
        return inputs

    def to_onnx(self, graph: Graph, cells: Sequence[Value]) -> Value:
        pairs = zip(self.columns.tolist(), self.levels, strict=True)
        codes = {index: graph.look_up(cells[index], spellings(levels), UNSEEN) for index, levels in pairs}
        keys = graph.join([_keys(term, codes[a], codes[b]) for term, (a, b) in enumerate(self.terms.tolist())])
        places = graph.look_up(keys, {key: place for place, key in enumerate(self.keys.tolist())}, len(self.keys))
        return graph("Flatten", graph("Gather", self.table, places, dtype=np.float32))

    @cached_property
    def _keys_and_one_more(self) -> np.ndarray:
        return np.append(self.keys, -1)

    def _cells(self, rows: TrainingRows, terms: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """For each term: the distinct keys of the training rows, and each row's place among them."""
        codes = {}
        for index, levels in zip(self.columns.tolist(), self.levels, strict=True):
            column = rows.inputs.columns[index]
            recoded = np.append(replace(column, levels=tuple(levels)).codes_of(column.levels), UNSEEN)
            codes[index] = recoded[rows.codes(index)].astype(np.int64)
        keys = (_keys(term, codes[a], codes[b]) for term, (a, b) in enumerate(terms.tolist()))
        found = [np.unique(of_term, return_inverse=True) for of_term in keys]
        return [distinct for distinct, _ in found], [cells for _, cells in found]

    def _pairs_that_matter(self, rows: TrainingRows) -> Iterator[np.ndarray]:
        """Those whose joint levels clearly explain some of what the columns alone leave."""
        pairs = np.array(list(combinations(self.columns[:_PAIRED_COLUMNS].tolist(), 2)), np.intp).reshape(-1, 2)
        _, cells = self._cells(rows, np.vstack([self.terms, pairs]))
        alone, targets, weights = cells[: len(self.terms)], rows.targets(_MOST_OUTPUTS), rows.weights
        _, left = joint_effects(
            alone, targets, weights, [level_variance(of_term, targets, weights).shrinkage for of_term in alone]
        )
        evidence = np.array([level_variance(of_term, left, weights).evidence for of_term in cells[len(alone) :]])
        return (pairs[index] for index in np.argsort(-evidence)[:_MOST_PAIRS] if evidence[index] > _PAIR_EVIDENCE)


def _many_levelled(inputs: Inputs, settings: Data) -> list[int]:
    wanted = inputs.positions("category").tolist() if settings.target_statistics else []
    return [index for index in wanted if len(inputs.columns[index].levels) > MANY_LEVELS]


def _keys(term: Value, first: Value, second: Value) -> Value:
    """As a formula, it is also traced into ONNX."""
    return (first + 1 + term * 2**_CODE_BITS) * 2**_CODE_BITS + second + 1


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
        first, second = np.divmod(keys % 2 ** (2 * _CODE_BITS), 2**_CODE_BITS)
        tables.append(table * ((counts >= LEAST_ROWS) & (first > 0) & (second > 0))[:, None])
    return tables
