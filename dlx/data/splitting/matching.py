"""Recognising the rows of one table in another, which may have been sorted, edited or added to."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..parsing.cells import match_name
from .identity import CellHashes, mixed, repeats

_NEIGHBOURS = 8


@dataclass(frozen=True, eq=False)
class RowKeys:
    """A hash of each row's inputs, and one of its label."""

    keys: np.ndarray
    label_keys: np.ndarray
    key_columns: list[str]
    label_column: str

    @classmethod
    def of(cls, cells: CellHashes) -> Self:
        return cls(cells.keys(cells.inputs), cells.columns[cells.label], cells.inputs, cells.label)

    def alike(self, cells: CellHashes) -> RowKeys | None:
        """Another table's keys, made from the same columns as these. None if it lacks one."""
        names = list(cells.columns)
        found = [
            name if name in cells.columns else match_name(name, names)
            for name in (self.label_column, *self.key_columns)
        ]
        label, *inputs = present = [name for name in found if name] or [""]
        if len(present) < len(found):
            return None
        return RowKeys(cells.keys(inputs), cells.columns[label], self.key_columns, self.label_column)


def matched(old: RowKeys, new: RowKeys) -> np.ndarray:
    """For each new row, the old row that it is, or −1. No old row is found twice, and a row may have been relabelled.

    Identical rows are told apart by their neighbours where they can be, and otherwise by their order.
    """
    found, taken = np.full(len(new.keys), -1), np.zeros(len(old.keys), bool)
    for old_keys, new_keys in zip(_likenesses(old), _likenesses(new), strict=True):
        there, here = np.flatnonzero(~taken), np.flatnonzero(found < 0)
        ours, theirs = _numbered(old_keys[there]), _numbered(new_keys[here])
        _, in_old, in_new = np.intersect1d(ours, theirs, assume_unique=True, return_indices=True)
        found[here[in_new]], taken[there[in_old]] = there[in_old], True
    return found


def _numbered(keys: np.ndarray) -> np.ndarray:
    """Made distinct: the second of two equal keys meets the other table's second."""
    found, keys = repeats(keys), keys.copy()
    keys[found.places] += found.before.astype(np.uint64)
    return keys


def _likenesses(rows: RowKeys) -> list[np.ndarray]:
    """Strictest first: the row with those before it, with those after it, by itself, and without its label."""
    whole = mixed(rows.keys + rows.label_keys)
    before, after = whole, whole
    for step in range(1, _NEIGHBOURS):
        before, after = mixed(before) + np.roll(whole, step), mixed(after) + np.roll(whole, -step)
    return [mixed(before), mixed(after), whole, rows.keys]
