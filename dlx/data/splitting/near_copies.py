"""Finding pictures that are nearly the same, in time that grows about linearly with their number."""

from collections.abc import Iterator

import numpy as np

_SIDE = 16
_DISTANCES = (0.2, 0.14, 0.1, 0.05)  # between thumbnails of length 1. The first is a correlation of 0.98
_TABLES, _BITS, _NEIGHBOURS = 12, 14, 3
_AT_ONCE = 2**10


def near_copies(pixels: np.ndarray, rows: np.ndarray, largest: int) -> np.ndarray:
    """A number for each of these images (n, height, width, channels), shared by near-copies.

    Frames of a film chain into one long family. Any of more than `largest` is cut up by a stricter likeness.
    """
    thumbnails = np.concatenate([_thumbnails(pixels[rows[at : at + _AT_ONCE]]) for at in range(0, len(rows), _AT_ONCE)])
    first, second, distances = map(np.concatenate, zip(*_close_pairs(thumbnails), strict=True))
    families, unsettled = np.arange(len(rows)), np.ones(len(rows), bool)
    for distance in _DISTANCES:
        linked = (distances < distance) & unsettled[first] & unsettled[second]
        families = np.where(unsettled, _connected(len(rows), first[linked], second[linked]), families)
        unsettled = np.bincount(families)[families] > largest
    return families


def _thumbnails(pixels: np.ndarray) -> np.ndarray:
    """Grey, and of length 1 around their mean, so that size, compression, brightness and contrast do not matter."""
    grey = pixels.astype(np.float32) @ np.ones(pixels.shape[3], np.float32)
    down, across = (_averaging(side) for side in grey.shape[1:])
    flat = (down @ grey @ across.T).reshape(len(grey), -1)
    flat -= flat.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(flat, axis=1, keepdims=True)
    return np.divide(flat, lengths, out=np.full_like(flat, np.nan), where=lengths > 0)  # a plain picture is like none


def _averaging(side: int) -> np.ndarray:
    """The matrix that shrinks this many pixels to at most _SIDE."""
    small = min(side, _SIDE)
    belongs = np.arange(side) * small // side == np.arange(small)[:, None]
    return (belongs / belongs.sum(axis=1, keepdims=True)).astype(np.float32)


def _close_pairs(thumbnails: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Near-copies fall on the same sides of most random planes (Charikar, 2002), so a sort brings them close."""
    planes = np.random.default_rng(0).standard_normal((_TABLES, _BITS + 1, thumbnails.shape[1]), np.float32)
    heights = (planes.reshape(-1, thumbnails.shape[1]) @ thumbnails.T).reshape(_TABLES, _BITS + 1, -1)
    sketches = np.ascontiguousarray(heights[:, -1].T)
    for *sides, along in heights:
        codes = 2 ** np.arange(_BITS) @ (np.array(sides) > 0)
        order = np.lexsort((along, codes))
        for step in range(1, _NEIGHBOURS + 1):
            first, second = order[:-step], order[step:]
            # A random projection keeps distances roughly, and rules out most pairs cheaply.
            likely = np.square(sketches[first] - sketches[second]).mean(axis=1) < 2 * _DISTANCES[0] ** 2
            first, second = first[likely], second[likely]
            yield first, second, np.linalg.norm(thumbnails[first] - thumbnails[second], axis=1)


def _connected(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each item, the lowest that a chain of these links leads to."""
    roots = np.arange(count)
    while (roots[first] != roots[second]).any():
        lower, higher = np.minimum(roots[first], roots[second]), np.maximum(roots[first], roots[second])
        np.minimum.at(roots, higher, lower)
        while (roots != roots[roots]).any():
            roots = roots[roots]
    return roots
