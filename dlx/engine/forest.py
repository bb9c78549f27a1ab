"""Decision trees whose leaves add up to logits, as flat arrays that NumPy applies to many rows and trees at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .arrays import Value

NO_LEAF = 255  # pads the splits of a tree that has fewer than others
_ROWS_AT_ONCE, _CELLS_AT_ONCE = 1024, 2**16  # a cell is one row in one tree


def moves(leaf: Value, x: Value, threshold: Value, divided: Value) -> Value:
    """Whether a split takes a row to its new leaf."""
    return (x > threshold) & (leaf == divided)


@dataclass(frozen=True, eq=False)
class Forest:
    """A tree is its splits, in the order that they were grown.

    All rows start in leaf 0. Split i looks at the rows in leaf `divides[i]`, and moves those whose input `reads[i]`
    is above `thresholds[i]` to the new leaf i + 1. Each round has a tree for each output.
    """

    divides: np.ndarray  # (rounds, outputs, splits)
    reads: np.ndarray
    thresholds: np.ndarray
    values: np.ndarray  # (rounds, outputs, splits + 1), of the leaves

    @classmethod
    def of_stumps(cls, rounds: int, outputs: int, splits: int) -> Forest:
        """Trees with room for this many splits, which have none yet and add nothing."""
        shape = rounds, outputs, splits
        return cls(
            np.full(shape, NO_LEAF, np.uint8),
            np.zeros(shape, np.int32),
            np.zeros(shape, np.float32),
            np.zeros((rounds, outputs, splits + 1), np.float32),
        )

    @classmethod
    def joined(cls, forests: Sequence[Forest]) -> Forest:
        return cls(*map(np.concatenate, zip(*(forest.arrays().values() for forest in forests), strict=True)))

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def first(self, rounds: int) -> Forest:
        return Forest(*(array[:rounds] for array in self.arrays().values()))

    @property
    def rounds(self) -> int:
        return len(self.values)

    @property
    def outputs(self) -> int:
        return self.values.shape[1]

    @cached_property
    def sizes(self) -> np.ndarray:
        """(rounds, outputs): each tree's splits."""
        return np.count_nonzero(self.divides != NO_LEAF, axis=2)

    def logits(self, x: np.ndarray) -> np.ndarray:
        """(rows, outputs) for inputs (rows, width)."""
        logits = np.zeros((len(x), self.outputs))
        for start in range(0, len(x), _ROWS_AT_ONCE):
            by_input = np.ascontiguousarray(x[start : start + _ROWS_AT_ONCE].T, np.float32)
            for trees in self._by_size.in_blocks(_CELLS_AT_ONCE // by_input.shape[1]):
                to_outputs = trees.output[:, None] == np.arange(self.outputs)
                logits[start : start + _ROWS_AT_ONCE] += trees.leaf_values(by_input).T @ to_outputs
        return logits

    @cached_property
    def _by_size(self) -> _Trees:
        """Largest first, so that a block of small trees takes few steps."""
        at = np.unravel_index(np.argsort(-self.sizes, axis=None, kind="stable"), self.sizes.shape)
        by_tree = self.divides[at], self.reads[at], self.thresholds[at], self.values[at].astype(np.float64)
        return _Trees(*by_tree, output=at[1], sizes=self.sizes[at])


class _Trees(NamedTuple):
    """A forest's arrays, with one axis of trees."""

    divides: np.ndarray
    reads: np.ndarray
    thresholds: np.ndarray
    values: np.ndarray
    output: np.ndarray
    sizes: np.ndarray

    def in_blocks(self, size: int) -> Iterator[_Trees]:
        return (_Trees(*(array[start : start + size] for array in self)) for start in range(0, len(self.sizes), size))

    def leaf_values(self, by_input: np.ndarray) -> np.ndarray:
        """(trees, rows) for inputs (width, rows). To try every split on every row is quicker than to follow paths."""
        leaf = np.zeros((len(self.sizes), by_input.shape[1]), np.uint8)
        for split in range(self.sizes.max()):
            x, threshold = by_input.take(self.reads[:, split], axis=0), self.thresholds[:, split, None]
            moving = moves(leaf, x, threshold, self.divides[:, split, None]).view(np.uint8)
            np.maximum(leaf, moving * np.uint8(split + 1), out=leaf)  # the new leaf has the highest number so far
        return self.values.take(leaf + np.arange(0, self.values.size, self.values.shape[1])[:, None])
