"""What is common to the transforms that learn something for each level of a category, or of a pair of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ....engine.arrays import Graph, Value
from ...columns import UNSEEN, Inputs, spellings
from ..statistics import TrainingRows
from .categories import commonest
from .transform import Transform

_CODE_BITS = 28  # a key is a term's number, and two codes
MOST_TERMS = 2 ** (63 - 2 * _CODE_BITS)


@dataclass(frozen=True, eq=False)
class ByTerms(Transform):
    """A term is a column, or a pair of them whose levels act together. Each of its levels has a row of the table."""

    learns_from_targets = True

    columns: np.ndarray
    levels: Sequence[Sequence[str]]  # of each column, commonest first
    terms: np.ndarray  # (terms, 2) positions of columns. A column alone is paired with itself
    keys: np.ndarray  # sorted
    table: np.ndarray  # (keys + 1, numbers). The last row, of zeros, is for any other key

    def mixes(self, column: int) -> bool:
        return bool((self.terms[len(self.columns) :] == column).any())

    def narrowed(self, inputs: Inputs) -> Inputs:
        columns = list(inputs.columns)
        for index, levels in zip(self.columns, self.levels, strict=True):
            if len(levels) > len(columns[index].levels):
                columns[index] = replace(columns[index], levels=tuple(levels))
        return replace(inputs, columns=tuple(columns))

    def looked_up(self, values: np.ndarray) -> np.ndarray:
        """(rows, terms, numbers)."""
        # Term by term, so that each search stays in one stretch of the keys.
        first, second = (values.T[columns].astype(np.int64) for columns in self.terms.T)
        keys = _keys(np.arange(len(self.terms))[:, None], first, second)
        nearest = np.searchsorted(self.keys, keys)
        return self.table[np.where(self._keys_and_one_more[nearest] == keys, nearest, len(self.keys)).T]

    def looked_up_in_onnx(self, graph: Graph, cells: Sequence[Value]) -> Value:
        pairs = zip(self.columns.tolist(), self.levels, strict=True)
        codes = {index: graph.look_up(cells[index], spellings(levels), UNSEEN) for index, levels in pairs}
        keys = graph.join([_keys(term, codes[a], codes[b]) for term, (a, b) in enumerate(self.terms.tolist())])
        places = graph.look_up(keys, {key: place for place, key in enumerate(self.keys.tolist())}, len(self.keys))
        return graph("Gather", self.table, places, dtype=np.float32)

    def cells(self, rows: TrainingRows, terms: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """For each term: the distinct keys of the training rows, and each row's place among them."""
        codes = {}
        for index, levels in zip(self.columns.tolist(), self.levels, strict=True):
            column = rows.inputs.columns[index]
            recoded = replace(column, levels=tuple(levels)).renumbering(column)
            codes[index] = recoded[rows.codes(index)].astype(np.int64)
        keys = (_keys(term, codes[a], codes[b]) for term, (a, b) in enumerate(terms.tolist()))
        found = [np.unique(of_term, return_inverse=True) for of_term in keys]
        return [distinct for distinct, _ in found], [cells for _, cells in found]

    @cached_property
    def _keys_and_one_more(self) -> np.ndarray:
        return np.append(self.keys, -1)


def known_levels(rows: TrainingRows, columns: Sequence[int]) -> dict[int, tuple[str, ...]]:
    """By column, those with the most first."""
    known = {index: commonest(rows, index, 2**_CODE_BITS - 1)[0] for index in columns}
    return dict(sorted(known.items(), key=lambda pair: -len(pair[1])))


def are_known(keys: np.ndarray) -> np.ndarray:
    """Whether neither of a key's levels is an unknown one."""
    first, second = np.divmod(keys % 2 ** (2 * _CODE_BITS), 2**_CODE_BITS)
    return (first > 0) & (second > 0)


def _keys(term: Value, first: Value, second: Value) -> Value:
    """As a formula, it is also traced into ONNX."""
    return (first + 1 + term * 2**_CODE_BITS) * 2**_CODE_BITS + second + 1
