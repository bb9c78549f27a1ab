"""Codes that nest, such as a role within a department, by a ridge regression on their levels and all pairs of them.

Most pairs are seen only a few times, so none says much by itself. Together they tell which training rows a new one
is like.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Self

import numpy as np

from ....engine.arrays import Graph, Value
from ...columns import Inputs
from ...parsing.sparse import Sparse
from ..passes import Passes
from ..ridge import Ridge
from ..statistics import TrainingRows
from .input_shape import InputShape
from .target_statistics import VERY_MANY_LEVELS
from .terms import ByTerms, are_known, known_levels

if TYPE_CHECKING:
    from ....config.sections import Data

_MOST_COLUMNS, _MOST_OUTPUTS = 10, 4
_MOST_CELLS = 4_000_000  # rows × terms. Many rows leave room for fewer columns
_PENALTIES = (0.4, 1.6, 6.4)  # for each term
_KEPT_SQUARES = 0.997  # of the coefficients'. Most are next to zero, and would only make the model large
_GAIN = 2.0  # a score is a small part of the target's spread, and other inputs have a spread of 1


@dataclass(frozen=True, eq=False)
class CodePairs(ByTerms):
    """A score for the number, or for each class: the sum of its terms' coefficients."""

    penalty: float = 1.0

    @classmethod
    def fit(cls, rows: TrainingRows, settings: Data) -> Self | None:
        if not cls.rough_shape(rows.inputs, settings).width:
            return None
        known = known_levels(rows, rows.inputs.positions("category").tolist())
        most = int(np.clip(np.sqrt(2 * _MOST_CELLS / len(rows.rows)), 2, _MOST_COLUMNS))
        if not _worth_pairing([len(levels) for levels in known.values()]):
            return None
        columns = [index for index, levels in known.items() if len(levels) > 1][:most]
        terms = np.array([*zip(columns, columns, strict=True), *combinations(columns, 2)])
        unfitted = cls(np.array(columns), [known[index] for index in columns], terms, np.zeros(0), np.zeros(0))

        keys, one_hot = unfitted._one_hot(rows)
        targets, fold = rows.targets(_MOST_OUTPUTS), rows.folds[0]

        def squared_error(penalty: float) -> float:
            misses = _scores_without(fold, _ridge(one_hot, penalty), rows) - targets[fold]
            return float(rows.weights[fold] @ np.square(misses).sum(axis=1))

        penalty = min((len(terms) * each for each in _PENALTIES), key=squared_error)
        W = _GAIN * _ridge(one_hot, penalty).fit(targets, rows.weights)
        kept = _largest(np.square(W).sum(axis=1))
        return replace(unfitted, keys=keys[kept], table=np.pad(W[kept], [(0, 1), (0, 0)]), penalty=penalty)

    @classmethod
    def rough_shape(cls, inputs: Inputs, settings: Data) -> InputShape:
        levels = [len(column.levels) for column in inputs.columns]
        return InputShape(int(settings.target_statistics and _worth_pairing(levels)))

    @cached_property
    def sources(self) -> np.ndarray:
        return self.columns[:1].repeat(self.table.shape[1])

    @property
    def rising(self) -> np.ndarray:
        return np.full(len(self.sources), len(self.sources) == 1)

    def apply(self, values: np.ndarray, out: np.ndarray, passes: Passes) -> None:
        out[...] = self.looked_up(values).sum(axis=1, dtype=np.float64)

    def held_out(self, rows: TrainingRows) -> np.ndarray:
        ridge = _ridge(self._one_hot(rows)[1], self.penalty)
        inputs = np.empty((len(rows.rows), len(self.sources)), np.float32)
        for fold in rows.folds:
            inputs[fold] = _GAIN * _scores_without(fold, ridge, rows)
        return inputs

    def to_onnx(self, graph: Graph, cells: Sequence[Value]) -> Value:
        return graph("ReduceSum", self.looked_up_in_onnx(graph, cells).astype(np.float64), [1], keepdims=0)

    def _one_hot(self, rows: TrainingRows) -> tuple[np.ndarray, Sparse]:
        """The training rows' keys, and a matrix (rows, keys) with a 1 for each term whose levels are known."""
        distinct, cells = self.cells(rows, self.terms)
        firsts, keys = np.cumsum([0, *map(len, distinct)]), np.concatenate(distinct)
        places = (np.column_stack(cells) + firsts[:-1]).ravel().astype(np.int32)
        starts = np.arange(0, len(places) + 1, len(self.terms))
        return keys, Sparse(are_known(keys)[places].astype(np.float32), places, starts, len(keys))


def _worth_pairing(levels: Sequence[int]) -> bool:
    """From the columns' counts of levels. Pairs of fewer are seen often enough for their target statistics."""
    return sum(count > VERY_MANY_LEVELS for count in levels) > 1


def _ridge(one_hot: Sparse, penalty: float) -> Ridge:
    return Ridge(one_hot, np.zeros((one_hot.height, 0), np.float32), penalty)


def _scores_without(fold: np.ndarray, ridge: Ridge, rows: TrainingRows) -> np.ndarray:
    return ridge.scores(ridge.fit(rows.targets(_MOST_OUTPUTS), rows.weights * ~fold))[fold]


def _largest(squares: np.ndarray) -> np.ndarray:
    """The places, in order, of the fewest that make up nearly all of the sum."""
    order = np.argsort(-squares, kind="stable")
    return np.sort(order[: 1 + np.searchsorted(np.cumsum(squares[order]), _KEPT_SQUARES * squares.sum())])
