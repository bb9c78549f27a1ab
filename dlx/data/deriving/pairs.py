"""Two categories as one. A pair's level is named by its two levels, so a saved model needs no other record of it."""

import json
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...engine.arrays import Graph, Value
from ..columns import UNSEEN, Column, spellings


def pairs_among(first: Column, second: Column, codes: Sequence[np.ndarray]) -> tuple[tuple[str, ...], np.ndarray]:
    """The levels that the two columns' codes make together, and each row's code among them."""
    known, size = (codes[0] != UNSEEN) & (codes[1] != UNSEEN), len(second.levels)
    paired = np.full(len(known), UNSEEN)
    keys, paired[known] = np.unique((codes[0] * size + codes[1])[known], return_inverse=True)
    left, right = ([json.dumps(level, ensure_ascii=False) for level in column.levels] for column in (first, second))
    return tuple(f"[{left[key // size]},{right[key % size]}]" for key in keys.tolist()), paired


def sides_of(levels: Sequence[str]) -> tuple[list[str], list[str]]:
    """Each pair's first level, and each one's second."""
    pairs = json.loads(f"[{','.join(levels)}]")
    return [first for first, _ in pairs], [second for _, second in pairs]


class Pairing:
    """From the codes of two columns to those of their pair. A pair that it does not know is unseen."""

    def __init__(self, pair: Column, first: Column, second: Column) -> None:
        self.pair, self.first, self.second = pair, first, second
        left, right = sides_of(pair.levels)
        self.keys = self._keys_of(first.codes_of(left), second.codes_of(right))

    def codes(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        keys, (known, codes) = self._keys_of(first.astype(np.int64), second.astype(np.int64)), self._sorted
        nearest = np.searchsorted(known[:-1], keys)
        return np.where(known[nearest] == keys, codes[nearest], UNSEEN)

    def to_onnx(self, graph: Graph, first: Value, second: Value) -> Value:
        """From the two columns' cells to the names of the pair's levels."""
        sides = ((first, self.first), (second, self.second))
        keys = self._keys_of(*(graph.look_up(cells, spellings(column.levels), UNSEEN) for cells, column in sides))
        # The table cannot be empty, and no row has the key −1.
        table = {"keys_int64s": [*self.keys.tolist(), -1], "values_strings": [*self.pair.levels, ""]}
        return graph("LabelEncoder", keys, dtype=object, domain="ai.onnx.ml", default_string="", **table)

    def _keys_of(self, first: Value, second: Value) -> Value:
        return (first - UNSEEN) * (len(self.second.levels) + 1) + (second - UNSEEN)

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        """The keys and their codes, with one more for a key that is past them all."""
        order = np.argsort(self.keys)
        return np.append(self.keys[order], -1), np.append(order, UNSEEN)
