"""How often each text holds each term: a word, or a pair of neighbouring words."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .sparse import Sparse
from .words import HASHES


class TermCounts(NamedTuple):
    terms: np.ndarray  # sorted: a word's hash, or two of them in one number
    counts: Sparse  # (texts, terms)

    @classmethod
    def of(cls, words: np.ndarray) -> TermCounts:
        """`words` are (texts, slots) hashes."""
        words = words[:, : np.count_nonzero(words.any(axis=0))].astype(np.int64)
        pairs = (words[:, :-1] * HASHES + words[:, 1:]) * (words[:, 1:] > 0)
        ordered = np.sort(np.hstack([words, pairs]), axis=1)
        firsts = np.flatnonzero(np.diff(ordered, axis=1, prepend=-1))
        counts, used = np.diff(firsts, append=ordered.size), ordered.ravel()[firsts] > 0
        terms, places = np.unique(ordered.ravel()[firsts[used]], return_inverse=True)
        starts = np.searchsorted(firsts[used], ordered.shape[1] * np.arange(len(words) + 1))
        return cls(terms, Sparse(counts[used].astype(np.float32), places.astype(np.int32), starts, len(terms)))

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
