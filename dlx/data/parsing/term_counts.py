"""How often each text holds each term: a word, or a pair of neighbouring words."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .overflow import unpacked
from .sparse import Sparse
from .words import HASHES


class TermCounts(NamedTuple):
    terms: np.ndarray  # sorted: a word's hash, or two of them in one number
    counts: Sparse  # (texts, terms)

    @classmethod
    def of(cls, words: np.ndarray) -> TermCounts:
        """`words` are (texts, slots) hashes."""
        parts = [_counted(rows, hashes) for rows, hashes in unpacked(words)]
        rows, found, counts = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(rows, kind="stable") if len(parts) > 1 else slice(None)
        terms, places = np.unique(found[order], return_inverse=True)
        starts = np.searchsorted(rows[order], np.arange(len(words) + 1))
        return cls(terms, Sparse(counts[order].astype(np.float32), places.astype(np.int32), starts, len(terms)))

    @classmethod
    def in_blocks(cls, blocks: Iterable[np.ndarray]) -> TermCounts:
        """The same, with a fraction of the memory."""
        from scipy.sparse import vstack

        parts = list(map(cls.of, blocks))
        terms = np.sort(np.concatenate([part.terms for part in parts]))
        terms = terms[np.diff(terms, prepend=0) > 0]  # np.unique hashes, which takes several times as long
        return cls(terms, Sparse.from_scipy(vstack([part._among(terms).in_scipy() for part in parts], "csr")))

    def take(self, texts: np.ndarray) -> TermCounts:
        return self._replace(counts=Sparse.from_scipy(self.counts.in_scipy()[texts]))

    @property
    def texts_with_each(self) -> np.ndarray:
        return np.bincount(self.counts.columns, minlength=len(self.terms))

    def tf_idf(self, vocabulary: np.ndarray, rarity: np.ndarray) -> Sparse:
        """(texts, vocabulary), with rows of length 1."""
        matrix = self._among(vocabulary)
        weights, rows = (1 + np.log(matrix.values)) * rarity[matrix.columns], matrix.rows
        lengths = np.sqrt(np.bincount(rows, weights * weights), dtype=np.float32)
        return matrix._replace(values=weights / lengths[rows])

    def _among(self, vocabulary: np.ndarray) -> Sparse:
        """The counts of the terms of a sorted vocabulary."""
        places = np.searchsorted(vocabulary, self.terms).astype(np.int32)
        known = np.append(vocabulary, 0)[places] == self.terms
        counts, columns, starts, _ = self.counts
        kept = np.flatnonzero(known[columns])
        return Sparse(counts[kept], places[columns[kept]], np.searchsorted(kept, starts), len(vocabulary))


def _counted(rows: np.ndarray, words: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each term of each text in turn: the text's row, the term, and how often it comes."""
    words = words.astype(np.int64)
    pairs = (words[:, :-1] * HASHES + words[:, 1:]) * (words[:, 1:] > 0)
    ordered = np.sort(np.hstack([words, pairs]), axis=1)
    firsts = np.flatnonzero(np.diff(ordered, axis=1, prepend=-1))
    counts, used = np.diff(firsts, append=ordered.size), ordered.ravel()[firsts] > 0
    return rows[firsts[used] // max(1, ordered.shape[1])], ordered.ravel()[firsts[used]], counts[used]
