"""A forest's logits by a compiled loop."""

import numpy as np
from numpy import ndarray

from ..device import Device
from ..forest import Forest, moves
from . import jit

_ROWS_AT_ONCE = 512


class CompiledForests(Device):
    """All else is done as in NumPy."""

    def forest_logits(self, forest: Forest, x: ndarray) -> ndarray:
        logits, arrays = np.empty((len(x), forest.outputs)), forest.arrays().values()
        for start in range(0, len(x), _ROWS_AT_ONCE):
            by_input = np.ascontiguousarray(x[start : start + _ROWS_AT_ONCE].T, np.float32)
            sums, leaf = np.zeros((forest.outputs, by_input.shape[1])), np.empty(by_input.shape[1], np.uint8)
            jit.bind(_add_leaves, by_input.dtype, *arrays, forest.sizes, by_input, leaf, sums)()
            logits[start : start + _ROWS_AT_ONCE] = sums.T
        return logits


def _add_leaves(
    divides: ndarray,
    reads: ndarray,
    thresholds: ndarray,
    values: ndarray,
    sizes: ndarray,
    by_input: ndarray,
    leaf: ndarray,
    sums: ndarray,
) -> None:
    for r in range(len(sizes)):
        for output in range(len(sums)):
            leaf[:] = 0
            for split in range(sizes[r, output]):
                x, threshold = by_input[reads[r, output, split]], thresholds[r, output, split]
                divided, new = divides[r, output, split], np.uint8(split + 1)
                for i in range(len(leaf)):
                    leaf[i] = max(leaf[i], np.uint8(new * moves(leaf[i], x[i], threshold, divided)))
            of_leaves, total = values[r, output], sums[output]
            for i in range(len(leaf)):
                total[i] += of_leaves[leaf[i]]
