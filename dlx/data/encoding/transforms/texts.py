"""Free text, by what a linear model of its words and pairs says about the target.

A network would memorise thousands of rare words long before it had learnt the other columns. A ridge regression
does not, and its few scores are inputs like any others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from ....engine.arrays import Graph, Value
from ....errors import InputError
from ...columns import Inputs, TextPlace
from ...parsing.sparse import Sparse
from ...parsing.term_counts import TermCounts
from ..passes import Passes
from ..ridge import Ridge
from ..statistics import TrainingRows
from .input_shape import InputShape
from .transform import Transform

if TYPE_CHECKING:
    from ....config.sections import Data

_LEAST_TEXTS = 2  # for a term. One that is seen once teaches nothing, and may be someone's name
MOST_SCORES, _MOST_TERMS, _MOST_COEFFICIENTS = 128, 2**18, 2**22
_PENALTY = 1.0  # for rows of length 1
_TERMS_OF_A_PAGE = 500
_MEANING = 1.5  # the length of a pretrained model's features beside the words


@dataclass(frozen=True, eq=False)
class Texts(Transform):
    """For each column: a score for the number or for each class, and the logarithm of the count of words."""

    learns_from_targets = True

    columns: np.ndarray
    places: np.ndarray  # (columns, 3): where the words start, where the features do, and where those end
    starts: np.ndarray  # of each column's terms, and then their end
    terms: np.ndarray  # sorted within a column: a word's hash, or two of them in one number
    rarity: np.ndarray  # each term's inverse document frequency
    center: np.ndarray  # (columns, features)
    by_term: np.ndarray  # coefficients (terms, outputs)
    by_feature: np.ndarray  # (columns, features, outputs)

    @classmethod
    def fit(cls, rows: TrainingRows, settings: Data) -> Self | None:
        return cls.of(rows) if rows.inputs.texts else None

    @classmethod
    def of(cls, rows: TrainingRows) -> Self:
        places, targets = rows.inputs.texts, rows.targets(MOST_SCORES)
        most = min(_MOST_TERMS, _MOST_COEFFICIENTS // targets.shape[1])
        terms, rarity = zip(*(_vocabulary(rows, column, most) for column in places), strict=True)
        edges = [(place.words.start, place.words.stop, place.features.stop) for place in places.values()]
        unfitted = cls(
            columns=np.array(list(places)),
            places=np.array(edges),
            starts=np.cumsum([0, *map(len, terms)]),
            terms=np.concatenate(terms),
            rarity=np.concatenate(rarity),
            center=np.array([_features(rows, place).mean(axis=0, dtype=np.float64) for place in places.values()]),
            by_term=np.zeros(0),
            by_feature=np.zeros(0),
        )
        fits = [ridge.fit(targets, rows.weights) for ridge in unfitted._ridges(rows)]
        by_term, by_feature = zip(
            *(np.split(W, [len(known)]) for W, known in zip(fits, terms, strict=True)), strict=True
        )
        return replace(unfitted, by_term=np.concatenate(by_term), by_feature=np.array(by_feature))

    @classmethod
    def rough_shape(cls, inputs: Inputs, settings: Data) -> InputShape:
        return InputShape(2 * len(inputs.texts))

    @cached_property
    def sources(self) -> np.ndarray:
        return self.columns.repeat(self.by_term.shape[1] + 1)

    def apply(self, values: np.ndarray, out: np.ndarray, passes: Passes) -> None:
        for number, inputs in enumerate(np.split(out, len(self.columns), axis=1)):
            first, middle, last = self.places[number]
            tf_idf, features = self._linear_inputs(
                number, TermCounts.of(values[:, first:middle]), values[:, middle:last]
            )
            scores = passes.sparse_product(tf_idf, self.by_term[self._span(number)])
            inputs[:, :-1] = scores + features @ self.by_feature[number] if features.size else scores
            inputs[:, -1] = _length(values[:, self.columns[number]])

    def held_out(self, rows: TrainingRows) -> np.ndarray:
        targets, inputs = rows.targets(MOST_SCORES), np.empty((len(rows.rows), len(self.sources)), np.float32)
        by_column = np.split(inputs, len(self.columns), axis=1)
        for column, ridge, out in zip(self.columns, self._ridges(rows), by_column, strict=True):
            for fold in rows.folds:
                out[fold, :-1] = ridge.scores(ridge.fit(targets, rows.weights * ~fold))[fold]
            out[:, -1] = _length(rows.dataset.read(rows.rows, np.array([column]))[:, 0])
        return inputs

    def to_onnx(self, graph: Graph, cells: Sequence[Value]) -> Value:
        raise InputError("ONNX cannot hold the way that free text is cut into words. Export with --format numpy.")

    def _span(self, number: int) -> slice:
        return slice(self.starts[number], self.starts[number + 1])

    def _linear_inputs(self, number: int, counts: TermCounts, features: np.ndarray) -> tuple[Sparse, np.ndarray]:
        """Some texts' TF-IDF, and the pretrained model's features, centred. Without such a model there are none."""
        terms, rarity = self.terms[self._span(number)], self.rarity[self._span(number)]
        centred = _MEANING * (features - self.center[number].astype(np.float32))
        return counts.tf_idf(terms, rarity), centred.astype(np.float32, copy=False)

    def _ridges(self, rows: TrainingRows) -> Iterator[Ridge]:
        for number, column in enumerate(self.columns.tolist()):
            counts, features = (
                rows.dataset.term_counts[column].take(rows.rows),
                _features(rows, rows.inputs.texts[column]),
            )
            yield Ridge(*self._linear_inputs(number, counts, features), _PENALTY, _emphasis(counts, rows.inputs))


def _emphasis(counts: TermCounts, inputs: Inputs) -> float:
    """A row has length 1, so in long texts even a word that settles the target would be lost among the rest."""
    terms_a_text = len(counts.counts.values) / max(1, counts.counts.height)
    return max(1.0, terms_a_text / _TERMS_OF_A_PAGE) if inputs.rules.long_texts == "whole" else 1.0


def _length(counts: np.ndarray) -> np.ndarray:
    return np.log1p(np.nan_to_num(counts)) / 2 - 1


def _vocabulary(rows: TrainingRows, column: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The commonest terms, and their rarity."""
    counts = rows.dataset.term_counts[column].take(rows.rows)
    texts = counts.texts_with_each
    kept = np.flatnonzero(texts >= _LEAST_TEXTS)
    kept = np.sort(kept[np.argsort(-texts[kept], kind="stable")[:most]])
    rarity = 1 + np.log((1 + len(rows.rows)) / (1 + texts[kept]))
    return counts.terms[kept], rarity.astype(np.float32)


def _features(rows: TrainingRows, place: TextPlace) -> np.ndarray:
    return rows.dataset.values[rows.rows, place.features]
