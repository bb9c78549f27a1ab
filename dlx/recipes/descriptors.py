"""Fixed descriptions of small images, on which a model can be fitted in a moment."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_FILTERS, _FILTER_SIDE = 96, 7
_CANDIDATES = 20  # patches looked at for each filter
_CELLS = 4  # a side
_BLOCK = 32  # images


class Descriptors:
    """The filters are patches of the images themselves: those with the most contrast."""

    def __init__(self, images: np.ndarray) -> None:
        """`images` is (images, height, width, channels)."""
        self._side = min(_FILTER_SIDE, (min(images.shape[1:3]) + 1) // 2)
        windows, rng = self._windows(images), np.random.default_rng(0)
        drawn = windows[tuple(rng.integers(size, size=_FILTERS * _CANDIDATES) for size in windows.shape[:3])]
        drawn = drawn - drawn.mean(axis=(1, 2), keepdims=True)
        contrast = np.linalg.norm(drawn, axis=(1, 2))
        best = np.argsort(-contrast)[:_FILTERS]
        self._filters = (drawn[best] / np.maximum(contrast[best], 1e-12)[:, None, None]).reshape(_FILTERS, -1)

    def of(self, images: np.ndarray) -> list[np.ndarray]:
        """Three views, each (images, features): which shapes there are, where they lie, and where the colours lie."""
        blocks = (self._responses(images[start : start + _BLOCK]) for start in range(0, len(images), _BLOCK))
        by_cell = np.concatenate([_in_cells(block, _CELLS, np.max) for block in blocks])
        shapes = by_cell.max(axis=1)
        shapes /= np.maximum(shapes.mean(axis=1, keepdims=True), 1e-12)  # however bright they are
        colours = _in_cells(images.astype(np.float32), 2 * _CELLS, np.mean)
        return [view.reshape(len(images), -1) for view in (shapes, by_cell, colours)]

    def _responses(self, images: np.ndarray) -> np.ndarray:
        """(images, rows, columns, filters). Light on dark counts as dark on light does."""
        windows = self._windows(images)
        return np.abs(windows.reshape(-1, self._side**2) @ self._filters.T).reshape(*windows.shape[:3], -1)

    def _windows(self, images: np.ndarray) -> np.ndarray:
        grey = images.mean(axis=3, dtype=np.float32)
        return sliding_window_view(grey, (self._side, self._side), axis=(1, 2))


def _in_cells(maps: np.ndarray, cells: int, pool: Callable[..., np.ndarray]) -> np.ndarray:
    """(images, cells, channels), from (images, height, width, channels)."""
    for axis in (1, 2):
        parts = np.array_split(maps, min(cells, maps.shape[axis]), axis)
        maps = np.stack([pool(part, axis) for part in parts], axis)
    return maps.reshape(len(maps), -1, maps.shape[3])
