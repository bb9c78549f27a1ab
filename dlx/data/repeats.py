"""Finding identical rows, so that no copy of a training row is used to judge the model."""

import zlib
from collections.abc import Callable

import numpy as np

from .dataset import Dataset, sample


def row_hashes(values: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row of values or pixels."""
    flat = values.reshape(len(values), -1)
    if flat.dtype == np.uint8:
        return np.array([zlib.crc32(row) << 32 | zlib.adler32(row) for row in np.ascontiguousarray(flat)], np.uint64)
    # At float32, the precision that a large table is kept at. Adding zero turns −0 into 0.
    flat = flat.astype(np.float32) + np.float32(0)
    flat[np.isnan(flat)] = np.nan
    bits = np.ascontiguousarray(flat).view(np.uint32).astype(np.uint64)
    bits ^= bits >> np.uint64(16)
    return bits @ (np.random.SFC64(0).random_raw(flat.shape[1]) | np.uint64(1))


def hashes_of(dataset: Dataset, rows: np.ndarray, read: Callable[[np.ndarray], np.ndarray] | None = None) -> np.ndarray:
    blocks = [row_hashes((read or dataset.read)(block)) for block in dataset.in_blocks(rows)]
    return np.concatenate([np.zeros(0, np.uint64), *blocks])


def identical_units(dataset: Dataset, rows: np.ndarray) -> np.ndarray | None:
    """A number per row, shared by rows with identical inputs. None if there are no repeats, or only natural ones."""
    _, units, counts = np.unique(hashes_of(dataset, rows), return_inverse=True, return_counts=True)
    twins = float(counts @ (counts - 1)) / len(rows)
    return None if twins == 0 or repeats_are_natural(dataset, rows, twins) else units


def repeats_are_natural(dataset: Dataset, rows: np.ndarray, twins: float) -> bool:
    """Whether columns with so few values would, by chance, give a row about this many identical `twins`."""
    if dataset.inputs.image:
        return False
    chance = float(len(rows))
    for column in dataset.read(sample(rows, max(200, 2**20 // dataset.values.shape[1]))).T:
        counts = np.unique(column, return_counts=True)[1]
        chance *= float(counts @ (counts - 1)) / max(1, len(column) * (len(column) - 1))
    return chance >= min(twins / 4, 1)
