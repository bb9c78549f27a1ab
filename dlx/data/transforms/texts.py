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
from ..words import HASHES
from .input_shape import InputShape
from .transform import Transform

if TYPE_CHECKING:
    from ...config.sections import Data

_LEAST_TEXTS = 2  # for a term. One that is seen once teaches nothing, and may be someone's name
_MOST_OUTPUTS, _MOST_TERMS, _MOST_COEFFICIENTS = 128, 2**18, 2**22
_PENALTY = 1.0  # for rows of length 1
_MEANING = 1.5  # the length of a pretrained model's features beside the words
_BLOCK_WORDS = 2**20


class _Block(NamedTuple):
    """Some texts as the linear model sees them."""

    terms: Sparse  # TF-IDF, with rows of length 1
    features: np.ndarray  # the pretrained model's, centred. Without one it has no columns


@dataclass(frozen=True, eq=False)
class Texts(Transform):
    """For each column: a score for the number or for each class, and the logarithm of the count of words."""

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
        terms, rarity, center = zip(*(_vocabulary(rows, place, most) for place in places.values()), strict=True)
        edges = [(place.words.start, place.words.stop, place.features.stop) for place in places.values()]
        unfitted = cls(
            columns=np.array(list(places)),
            places=np.array(edges),
            starts=np.cumsum([0, *map(len, terms)]),
            terms=np.concatenate(terms),
            rarity=np.concatenate(rarity),
            center=np.array(center),
            by_term=np.zeros(0),
            by_feature=np.zeros(0),
        )
        by_term, by_feature = zip(*(own.solve(targets, rows.weights) for own in unfitted._problems(rows)), strict=True)
        return replace(unfitted, by_term=np.concatenate(by_term), by_feature=np.array(by_feature))

    @classmethod
    def rough_shape(cls, inputs: Inputs, settings: Data) -> InputShape:
        return InputShape(2 * len(inputs.texts))

    @cached_property
    def sources(self) -> np.ndarray:
        return self.columns.repeat(self.by_term.shape[1] + 1)

    def apply(self, values: np.ndarray, out: np.ndarray, device: Device) -> None:
        for number, own in enumerate(np.split(out, len(self.columns), axis=1)):
            by_term = self.by_term[self.starts[number] : self.starts[number + 1]]
            own[:, :-1] = _scores(self._block(number, values), by_term, self.by_feature[number], device)
            own[:, -1] = _length(values[:, self.columns[number]])

    def held_out(self, rows: TrainingRows) -> np.ndarray:
        targets, inputs = rows.targets(_MOST_OUTPUTS), np.empty((len(rows.rows), len(self.sources)), np.float32)
        for column, problem, out in zip(
            self.columns, self._problems(rows), np.split(inputs, len(self.columns), axis=1), strict=True
        ):
            for own in rows.folds:
                by_term, by_feature = problem.solve(targets, rows.weights * ~own)
                out[own, :-1] = _scores(problem.texts, by_term, by_feature, rows.device)[own]
            out[:, -1] = _length(rows.dataset.read(rows.rows, np.array([column]))[:, 0])
        return inputs

    def to_onnx(self, graph: Graph, cells: Sequence[Value]) -> Value:
        raise InputError("ONNX cannot hold the way that free text is cut into words. Export with --format numpy.")

    def _block(self, number: int, values: np.ndarray) -> _Block:
        (first, middle, last), at = self.places[number], slice(self.starts[number], self.starts[number + 1])
        known, (row, term, count) = np.append(self.terms[at], HASHES**2), _counted_terms(values[:, first:middle])
        place = np.searchsorted(known, term)
        row, place, count = (own[known[place] == term] for own in (row, place, count))
        weight = (1 + np.log(count)) * self.rarity[at][place]
        weight /= np.sqrt(np.bincount(row, weight * weight))[row]
        features = _MEANING * (values[:, middle:last] - self.center[number])
        return _Block(Sparse.of(row, place, weight, len(values)), features.astype(np.float32))

    def _problems(self, rows: TrainingRows) -> Iterator[_Problem]:
        for number in range(len(self.columns)):
            blocks = [self._block(number, values) for values in _in_blocks(rows)]
            texts = _Block(Sparse.stacked([own.terms for own in blocks]), np.vstack([own.features for own in blocks]))
            yield _Problem(texts, texts.terms.transposed(int(np.diff(self.starts)[number])), rows.device)


class _Problem(NamedTuple):
    texts: _Block
    by_term: Sparse  # the transpose of its terms
    device: Device

    def solve(self, targets: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
        """The coefficients of the terms, and of the features."""
        cut = [len(self.by_term.starts) - 1]

        def times(W: np.ndarray) -> np.ndarray:
            by_term, by_feature = np.split(W, cut)
            return _scores(self.texts, by_term, by_feature, self.device)

        def turned_times(errors: np.ndarray) -> np.ndarray:
            return np.vstack([self.device.sparse_product(self.by_term, errors), self.texts.features.T @ errors])

        return np.split(ridge(times, turned_times, targets, weights, _PENALTY), cut)


def _scores(texts: _Block, by_term: np.ndarray, by_feature: np.ndarray, device: Device) -> np.ndarray:
    return device.sparse_product(texts.terms, by_term) + texts.features @ by_feature


def _length(counts: np.ndarray) -> np.ndarray:
    return np.log1p(np.nan_to_num(counts)) / 2 - 1


def _counted_terms(words: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each distinct word and pair of neighbours in each text: its row, itself and how often it is there."""
    words = words[:, : np.count_nonzero(words.any(axis=0))].astype(np.int64)
    terms = np.sort(np.hstack([words, (words[:, :-1] * HASHES + words[:, 1:]) * (words[:, 1:] > 0)]), axis=1)
    firsts = np.flatnonzero(np.diff(terms, axis=1, prepend=-1))
    row, term, count = firsts // max(1, terms.shape[1]), terms.ravel()[firsts], np.diff(firsts, append=terms.size)
    return row[term > 0], term[term > 0], count[term > 0]


def _vocabulary(rows: TrainingRows, place: TextPlace, most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The commonest terms, their rarity, and the mean of the features."""
    seen, total = [], np.zeros(place.features.stop - place.features.start)
    for values in _in_blocks(rows):
        seen.append(_counted_terms(values[:, place.words])[1])
        total += values[:, place.features].sum(axis=0)
    terms, texts = np.unique(np.concatenate(seen), return_counts=True)
    kept = np.sort(np.argsort(-texts, kind="stable")[: min(most, np.count_nonzero(texts >= _LEAST_TEXTS))])
    rarity = 1 + np.log((1 + len(rows.rows)) / (1 + texts[kept]))
    return terms[kept], rarity.astype(np.float32), total / len(rows.rows)


def _in_blocks(rows: TrainingRows) -> Iterator[np.ndarray]:
    return map(rows.dataset.read, rows.dataset.in_blocks(rows.rows, values=_BLOCK_WORDS))
