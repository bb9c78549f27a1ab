"""Rows that share a long text, which a model would recognise, stay together."""

from collections.abc import Iterable

import numpy as np

from .identity import repeats

_LEAST_PASSAGES, _MANY_PASSAGES, _FEW_REPEATS = 20, 100, 10
_BOILERPLATE, _LARGEST_UNIT = 0.05, 0.1  # shares of the rows


def joined_by_passages(units: np.ndarray, rows: np.ndarray, passages: Iterable[np.ndarray]) -> np.ndarray:
    """`units` name the first row of each of these rows' units. A passage is a hash of a long text, or 0."""
    for hashes in passages:
        if len(links := _links(hashes[rows])):
            joined = _connected(np.searchsorted(rows, units), links)
            # Two columns of questions, say, can chain most of a table into one piece.
            units = rows[joined] if np.bincount(joined).max() <= _LARGEST_UNIT * len(rows) else units
    return units


def _links(hashes: np.ndarray) -> np.ndarray:
    """(links, 2): a place, and the first that holds the same passage."""
    places = np.flatnonzero(hashes)
    found = repeats(hashes[places])
    distinct = len(places) - (found.sizes - 1).sum()
    # A few dozen long descriptions, each on many rows, are categories that new rows will share.
    if distinct < _LEAST_PASSAGES or (distinct < _MANY_PASSAGES and len(places) > _FEW_REPEATS * distinct):
        return np.zeros((0, 2), np.intp)
    links = places[np.column_stack([found.places, found.firsts.repeat(found.sizes)])]
    return links[(found.sizes <= _BOILERPLATE * len(hashes)).repeat(found.sizes)]


def _connected(firsts: np.ndarray, links: np.ndarray) -> np.ndarray:
    """For each place, the first that it is tied to in any way."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.vstack([links, np.column_stack([np.arange(len(firsts)), firsts])]).T
    _, pieces = connected_components(coo_array((np.ones(ends.shape[1]), tuple(ends)), (len(firsts),) * 2), False)
    return np.unique(pieces, return_index=True)[1][pieces]
