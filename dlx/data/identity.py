"""What each row holds, boiled down to hashes: how a split knows a row wherever it stands.

Every column counts, used or not, and a cell's hash is of its meaning: 1.50 and 1,5 agree, as do two ways to write a
date. So the same table gives the same hashes from any format, under any `data.drop` or `data.categorical`.
"""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .cells import fold

CODES = 2**16  # values of a cell's hash
_ID_SHARING = 0.05  # other rows with the same value, on average


@dataclass(eq=False)
class CellHashes:
    columns: dict[str, np.ndarray]  # a uint16 per row, by the column's name
    label: str
    countable: set[str]  # the columns of text or whole numbers, which could name things

    @property
    def inputs(self) -> list[str]:
        return [name for name in self.columns if name != self.label]

    def keys(self, names: Iterable[str]) -> np.ndarray:
        """A uint64 per row, from these columns in any order."""
        total = np.zeros(len(self.columns[self.label]), np.uint64)
        for name in names:
            total += self.columns[name] * (mixed(text_key(fold(name))) | np.uint64(1))
        return mixed(total)

    def is_id(self, name: str) -> bool:
        """Whether nearly every row has a value of its own."""
        if name not in self.countable:
            return False
        counts = np.bincount(self.columns[name])
        rows = counts.sum()
        return bool(counts @ (counts - 1) / rows - (rows - 1) / CODES < _ID_SHARING)  # less what hashes share by chance


def mixed(keys: np.ndarray) -> np.ndarray:
    """uint64s that look random, by the finaliser of SplitMix64 (Steele, Lea and Flood, 2014)."""
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))


def text_key(text: str) -> np.ndarray:
    return np.array([zlib.crc32(text.encode(errors="replace"))], np.uint64)


def uniform(keys: np.ndarray, seed: int) -> np.ndarray:
    """A draw from [0, 1) that is decided by the key and the seed."""
    return (mixed(keys + mixed(np.array([(seed + 1) % 2**64], np.uint64))) >> np.uint64(11)) / 2.0**53


def number_hashes(numbers: np.ndarray) -> np.ndarray:
    """Of about eleven digits, which every format keeps. A missing value gives 0, and so adds nothing to a key."""
    bits = (numbers + 0.0).view(np.uint64)  # adding zero turns −0 into 0
    hashes = mixed((bits + np.uint64(2**15)) >> np.uint64(16) | np.uint64(1 << 63)).astype(np.uint16)
    hashes[np.isnan(numbers)] = 0
    return hashes


def occurrences(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each key: how many equal ones come before it, and how many there are in all."""
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]])[: len(keys)])
    sizes = np.diff(starts, append=len(keys))
    before, total = np.empty((2, len(keys)), np.intp)
    before[order], total[order] = np.arange(len(keys)) - np.repeat(starts, sizes), np.repeat(sizes, sizes)
    return before, total
