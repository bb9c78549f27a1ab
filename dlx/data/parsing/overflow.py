"""Cells with more words or tags than their column has slots.

A row of values has a fixed width, and one long text must not widen every row. So such a cell's hashes are kept here,
and its last slots hold a digest by which they are found. Rows can then be copied, shuffled and compared like any
others, for as long as their Dataset, the CellReader that read them or the block that it gave is in use.
"""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakValueDictionary, finalize

import numpy as np

_KEY_SLOTS = 4
_kept: WeakValueDictionary[tuple[float, ...], Overflow] = WeakValueDictionary()
_keeping = threading.Lock()


@dataclass(frozen=True, eq=False)
class Overflow:
    key: tuple[float, ...]  # negative, unlike any hash, and exact in float32
    hashes: np.ndarray

    @classmethod
    def of(cls, hashes: np.ndarray) -> Overflow:
        digest = np.frombuffer(hashlib.sha256(hashes.tobytes()).digest(), "<u4")[:_KEY_SLOTS]
        key = tuple((-1.0 - (digest >> 9)).tolist())
        with _keeping:
            return _kept.setdefault(key, cls(key, hashes))

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker that is sent a dataset must find them too."""
        return Overflow.of, (self.hashes,)


class Packed(NamedTuple):
    slots: np.ndarray  # (cells, slots): each cell's hashes, and then zeros
    overflows: list[Overflow]


def packed(cells: Sequence[np.ndarray], slots: int) -> Packed:
    rows, overflows = np.zeros((len(cells), slots), np.float32), []
    for row, hashes in zip(rows, cells, strict=True):
        row[: len(hashes)] = hashes[:slots]
        if len(hashes) > slots:
            overflows.append(Overflow.of(hashes))
            row[-_KEY_SLOTS:] = overflows[-1].key
    return Packed(rows, overflows)


def hold(overflows: list[Overflow], values: np.ndarray) -> None:
    """For as long as this array, or a view of it, is in use."""
    if overflows:
        finalize(values, list.clear, list(overflows))


def unpacked(slots: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some rows' numbers, and their hashes (rows, any width): first of those that fit, and then of each other one."""
    overflowing = slots[:, -1] < 0
    fitting = slots[~overflowing] if overflowing.any() else slots
    yield np.flatnonzero(~overflowing), fitting[:, : np.count_nonzero(fitting.any(axis=0))]
    for row in np.flatnonzero(overflowing):
        yield row[None], _kept[tuple(slots[row, -_KEY_SLOTS:].tolist())].hashes[None]
