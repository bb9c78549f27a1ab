"""Recognising rows in a table that has gained or lost columns."""

import numpy as np

from ..data.parsing.cells import match_name
from ..data.splitting.identity import CellHashes
from ..data.splitting.matching import RowKeys, matched


def matched_on_shared_columns(old: CellHashes, new: CellHashes) -> np.ndarray | None:
    """For each new row, the old row that it is, or −1. None if they do not share their target and an input."""
    shared = [name for name in old.inputs if match_name(name, new.inputs)]
    old_keys = RowKeys(old.keys(shared), old.columns[old.label], shared, old.label)
    return matched(old_keys, new_keys) if shared and (new_keys := old_keys.alike(new)) else None
