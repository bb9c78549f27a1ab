"""Which dev rows two runs have in common, even where `split.like` has carried them into a table with other columns."""

import numpy as np

from ..data.loading.datasets import load
from ..data.loading.schema import Schema
from ..data.splitting.identity import CellHashes
from ..data.splitting.matching import RowKeys, matched
from ..errors import InputError
from ..store.run import Run
from .experiment import require_unchanged
from .shared_columns import matched_on_shared_columns
from .shared_rows import shared_rows


def shared_dev_rows(first: Run, second: Run) -> tuple[np.ndarray, np.ndarray]:
    """Where each lies within the first's dev, and within the second's."""
    places = shared_rows(first, second, "dev")
    if len(places[0]) or not (first.config().split.like or second.config().split.like):
        return places
    old, new = _DevRows(first), _DevRows(second)
    if (was := _rows_in(old, new)) is None:
        return places
    _, in_first, in_second = np.intersect1d(old.rows, was[new.rows], return_indices=True)
    return in_first, in_second


class _DevRows:
    """A run's dev rows, numbered within the file that they come from."""

    def __init__(self, run: Run) -> None:
        self.run, self.rows, self.keys = run, run.split().dev, run.stored_split().rows
        self.part = "dev" if "dev" in run.record.fingerprints else "train"
        if self.part == "dev":  # a file of its own has no keys, and its rows are numbered after the main file's
            self.rows = self.rows - len(self.keys.keys) if self.keys else self.rows[:0]
            self.keys = None

    def read_cells(self) -> CellHashes | None:
        """None if the file has moved or changed."""
        config, schema = self.run.config(), self.run.schema()
        if schema.image:
            return None
        changes = {"data.dev_path": None, "data.text_encoder": "words"}
        try:
            source = require_unchanged(self.run, self.part)
            schema = schema if self.part == "train" else Schema(schema.rules)
            return load(config.changed(changes | {"data.path": source}), schema, hashed=True).cells
        except InputError:
            return None


def _rows_in(old: _DevRows, new: _DevRows) -> np.ndarray | None:
    """For each row of the new file, its number in the old one, or −1. Data is read only if it must be."""
    if old.keys and new.keys and _in_same_order(old.keys, new.keys) and np.array_equal(old.rows, new.rows):
        return np.arange(len(new.keys.keys))
    new_cells = new.read_cells()
    if old.keys and new_cells and (new_keys := old.keys.alike(new_cells)):
        return matched(old.keys, new_keys)
    old_cells = old.read_cells()
    if new.keys and old_cells and (old_keys := new.keys.alike(old_cells)):
        return matched(old_keys, new.keys)
    return matched_on_shared_columns(old_cells, new_cells) if old_cells and new_cells else None


def _in_same_order(old: RowKeys, new: RowKeys) -> bool:
    return old.label_column == new.label_column and np.array_equal(old.label_keys, new.label_keys)
