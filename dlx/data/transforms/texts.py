"""Free text, by what a linear model of its words and pairs says about the target.

A network would memorise thousands of rare words long before it had learnt the other columns. A ridge regression
does not, and its few scores are inputs like any others.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from ...engine.arrays import Graph, Sparse, Value
from ...engine.device import Device
from ...errors import InputError
from ..columns import Inputs, TextPlace
from ..ridge import ridge
from ..statistics import TrainingRows
from ..term_counts import TermCounts
from .input_shape import InputShape
from .transform import Transform

if TYPE_CHECKING:
    from ...config.sections import Data

_LEAST_TEXTS = 2  # for a term. One that is seen once teaches nothing, and may be someone's name
_MOST_OUTPUTS, _MOST_TERMS, _MOST_COEFFICIENTS = 128, 2**18, 2**22
_PENALTY = 1.0  # for rows of length 1
_MEANING = 1.5  # the length of a pretrained model's features beside the words


class _Texts(NamedTuple):
    """Some texts as the linear model sees them."""

    tf_idf: Sparse
    terms: int  # its width
    features: np.ndarray  # the pretrained model's, centred. Without one it has no columns

    def scores(self, by_term: np.ndarray, by_feature: np.ndarray, device: Device) -> np.ndarray:
        scores = device.sparse_product(self.tf_idf, by_term)
        return scores + self.features @ by_feature if self.features.size else scores

    def fitted(self, targets: np.ndarray, weights: np.ndarray, device: Device) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients of the terms, and of the features."""

        def times(W: np.ndarray) -> np.ndarray:
            return self.scores(W[: self.terms], W[self.terms :], device)

        def turned_times(errors: np.ndarray) -> np.ndarray:
            return np.vstack([device.turned_sparse_product(self.tf_idf, self.terms, errors), self.features.T @ errors])

        squared, by_row = self.tf_idf._replace(values=self.tf_idf.values**2), weights[:, None]
        sizes = np.vstack([device.turned_sparse_product(squared, self.terms, by_row), self.features.T**2 @ by_row])
        W = ridge(times, turned_times, sizes, targets, weights, _PENALTY)
        return W[: self.terms], W[self.terms :]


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
        places, targets = rows.inputs.texts, rows.targets(_MOST_OUTPUTS)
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
        fits = (texts.fitted(targets, rows.weights, rows.device) for texts in unfitted._training_texts(rows))
        by_term, by_feature = zip(*fits, strict=True)
        return replace(unfitted, by_term=np.concatenate(by_term), by_feature=np.array(by_feature))

    @classmethod
    def rough_shape(cls, inputs: Inputs, settings: Data) -> InputShape:
        return InputShape(2 * len(inputs.texts))

    @cached_property
    def sources(self) -> np.ndarray:
        return self.columns.repeat(self.by_term.shape[1] + 1)

    def apply(self, values: np.ndarray, out: np.ndarray, device: Device) -> None:
        for number, own in enumerate(np.split(out, len(self.columns), axis=1)):
            first, middle, last = self.places[number]
            texts = self._texts(number, TermCounts.of(values[:, first:middle]), values[:, middle:last])
            own[:, :-1] = texts.scores(self.by_term[self._span(number)], self.by_feature[number], device)
            own[:, -1] = _length(values[:, self.columns[number]])

    def held_out(self, rows: TrainingRows) -> np.ndarray:
        targets, inputs = rows.targets(_MOST_OUTPUTS), np.empty((len(rows.rows), len(self.sources)), np.float32)
        for column, texts, out in zip(
            self.columns, self._training_texts(rows), np.split(inputs, len(self.columns), axis=1), strict=True
        ):
            for own in rows.folds:
                by_term, by_feature = texts.fitted(targets, rows.weights * ~own, rows.device)
                out[own, :-1] = texts.scores(by_term, by_feature, rows.device)[own]
            out[:, -1] = _length(rows.dataset.read(rows.rows, np.array([column]))[:, 0])
        return inputs

    def to_onnx(self, graph: Graph, cells: Sequence[Value]) -> Value:
        raise InputError("ONNX cannot hold the way that free text is cut into words. Export with --format numpy.")

    def _span(self, number: int) -> slice:
        return slice(self.starts[number], self.starts[number + 1])

    def _texts(self, number: int, counts: TermCounts, features: np.ndarray) -> _Texts:
        terms, rarity = self.terms[self._span(number)], self.rarity[self._span(number)]
        centred = _MEANING * (features - self.center[number].astype(np.float32))
        return _Texts(counts.tf_idf(terms, rarity), len(terms), centred.astype(np.float32, copy=False))

    def _training_texts(self, rows: TrainingRows) -> Iterator[_Texts]:
        for number, column in enumerate(self.columns.tolist()):
            counts = rows.dataset.term_counts[column].take(rows.rows)
            yield self._texts(number, counts, _features(rows, rows.inputs.texts[column]))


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
