"""What each row holds, boiled down to hashes: how a split knows a row wherever it stands.

Every column counts, used or not, and a cell's hash is of its meaning: 1.50 and 1,5 agree, as do two ways to write a
date. So the same table gives the same hashes from any format, under any `data.drop` or `data.categorical`.
"""

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..dataset import Dataset
from ..parsing.cells import fold

CODES = 2**16  # values of a cell's hash
_BLOCK = 2**14
_ID_SHARING = 0.05  # other rows with the same value, on average


@dataclass(eq=False)
class CellHashes:
    columns: dict[str, np.ndarray]  # a uint16 per row, by the column's name
    label: str
    countable: set[str]  # the columns of text or whole numbers, which could name things
    passages: dict[str, np.ndarray] = field(default_factory=dict)  # of long texts: a uint64 per row, or 0
    _keys: dict[frozenset[str], np.ndarray] = field(default_factory=dict)

    @property
    def inputs(self) -> list[str]:
        return [name for name in self.columns if name != self.label]

    @property
    def codes(self) -> dict[str, np.ndarray]:
        """The inputs that are countable."""
        return {name: self.columns[name] for name in self.inputs if name in self.countable}

    def keys(self, names: Iterable[str]) -> np.ndarray:
        """A uint64 per row, from these columns in any order."""
        if (names := frozenset(names)) not in self._keys:
            salted = [(self.columns[name], mixed(text_key(fold(name))) | np.uint64(1)) for name in names]
            self._keys[names] = keys = np.zeros(len(self.columns[self.label]), np.uint64)
            for at in _blocks(len(keys)):
                for column, salt in salted:
                    keys[at] += column[at] * salt
                keys[at] = mixed(keys[at])
        return self._keys[names]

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
    salt, draws = mixed(np.array([(seed + 1) % 2**64], np.uint64)), np.empty(len(keys))
    for at in _blocks(len(keys)):
        draws[at] = (mixed(keys[at] + salt) >> np.uint64(11)).view(np.int64) / 2.0**53
    return draws


def number_hashes(numbers: np.ndarray) -> np.ndarray:
    """Of about eleven digits, which every format keeps. A missing value gives 0, and so adds nothing to a key."""
    bits = (numbers + 0.0).view(np.uint64)  # adding zero turns −0 into 0
    hashes = mixed((bits + np.uint64(2**15)) >> np.uint64(16) | np.uint64(1 << 63)).astype(np.uint16)
    hashes[np.isnan(numbers)] = 0
    return hashes


class Repeats(NamedTuple):
    """The keys that are not alone."""

    places: np.ndarray  # where they stand, with equal ones together and in order
    sizes: np.ndarray  # of each set of equal ones

    @property
    def firsts(self) -> np.ndarray:
        return self.places[np.cumsum(self.sizes) - self.sizes]

    @property
    def before(self) -> np.ndarray:
        """For each place, how many equal keys come before it."""
        return np.arange(len(self.places)) - np.repeat(np.cumsum(self.sizes) - self.sizes, self.sizes)


def repeats(keys: np.ndarray) -> Repeats:
    """Of well-mixed uint64s. Each one's lowest bits give way to its place, since sorting is far faster than argsort."""
    bits = np.uint64(len(keys).bit_length())
    packed = keys >> bits << bits
    packed |= np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    same = np.zeros(len(keys) + 1, bool)  # as the one before
    same[1:-1] = (packed[1:] ^ packed[:-1]) >> bits == 0
    repeated = same[:-1] | same[1:]
    places = (packed[repeated] & ((np.uint64(1) << bits) - np.uint64(1))).view(np.int64)
    return Repeats(places, np.diff(np.flatnonzero(~same[:-1][repeated]), append=len(places)))


def _blocks(count: int) -> Iterator[slice]:
    """Small enough for temporaries to stay in cache."""
    return (slice(start, start + _BLOCK) for start in range(0, count, _BLOCK))


def row_hashes(values: np.ndarray) -> np.ndarray:
    """Of the values or pixels that a model is given, by which it knows its training rows in any other file."""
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
