"""Which pairs of columns to look at, when a table has too many for all."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from .bins import Misses
from .sources import Source


def likeliest_pairs(
    sources: Sequence[Source], misses: Misses, labels: Misses, most: int
) -> list[tuple[Source, Source]]:
    """Of columns of one kind. `labels` are the misses of a constant.

    They come in turn from three rankings: columns that both tell of the target, columns whose product goes with the
    misses, and columns so alike that a network cannot see their difference.
    """
    if len(sources) * (len(sources) - 1) // 2 <= most:
        return list(combinations(sources, 2))
    rows = len(misses.weights)
    telling = np.array([max(0.0, labels.roughly_explained_by(source.bins[:rows])) for source in sources])
    rankings = [np.outer(telling, telling)]
    if sources[0].kind != "category":
        ranks = np.array([source.bins[:rows] for source in sources], np.float32)
        ranks -= ranks.mean(axis=1, keepdims=True)
        ranks /= np.maximum(ranks.std(axis=1, keepdims=True), 1e-6)
        weighted = (misses.weighted / (np.abs(misses.weighted).max() or 1)).astype(np.float32)
        rankings += [np.sum([np.square((ranks * each) @ ranks.T) for each in weighted], axis=0), ranks @ ranks.T]
    firsts, seconds = np.triu_indices(len(sources), 1)
    orders = (np.argsort(-ranking[firsts, seconds])[:most].tolist() for ranking in rankings)
    chosen = list(dict.fromkeys(pair for turn in zip(*orders, strict=True) for pair in turn))[:most]
    return [(sources[firsts[pair]], sources[seconds[pair]]) for pair in chosen]
