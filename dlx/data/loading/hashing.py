"""Hashing cells as a table or an image folder is read."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...tasks.task import Task
from ..parsing.cells import MISSING
from ..parsing.dates import date_notation, read_dates
from ..parsing.durations import duration_notation, read_durations
from ..parsing.numerals import read_numbers
from ..parsing.words import spaced_words
from ..readers.conversion import codes_and_values, number_array, string_array, text_parts
from ..rules import ReadingRules
from ..splitting.identity import CellHashes, mixed, number_hashes, row_hashes, text_key

_SAMPLE = 200
_PASSAGE_WORDS, _PASSAGE_BYTES = 7, 25  # in a column on average, and in one of its cells
_TEXTS_AT_ONCE = 2**12
_UNSEEN_IN_ASCII = " \t\r\n\0"
_UNSEEN = _UNSEEN_IN_ASCII + "\u200b\u200e\u200f\ufeff"


class TextHashes(NamedTuple):
    cells: np.ndarray  # uint16
    countable: bool
    passages: np.ndarray | None = None  # for a column of long texts: uint64, and 0 for a short one


def text_hashes(chunks: Sequence[pa.Array], decimal: str, date_order: str, rules: ReadingRules) -> TextHashes:
    """Each cell's, by its value if it is a number or a date."""
    codes, values = _values_to_hash(chunks)
    whole = np.concatenate(
        [_letter_hashes(values[start : start + _TEXTS_AT_ONCE]) for start in range(0, len(values), _TEXTS_AT_ONCE)]
    )
    hashes = whole.astype(np.uint16)
    sample = values.take(number_array(np.arange(0, len(values), 1 + len(values) // _SAMPLE))).to_pylist()
    spellings = rules.time_spellings
    readers = (
        lambda texts: read_numbers(texts, decimal),
        lambda texts: read_dates(
            texts, date_order, this_year=rules.year, notation=date_notation(texts, spellings), spellings=spellings
        ),
        lambda texts: read_durations(texts, duration_notation(texts, spellings)),
    )
    for read in readers:
        if np.mean(read(sample).bad) < 0.5 and not np.isnan((reading := read(values.to_pylist())).values).all():
            hashes = np.where(reading.bad, hashes, number_hashes(reading.values))
            return TextHashes(hashes[codes], read is readers[0] and are_whole(reading.values))
    if np.mean(list(map(spaced_words, sample))) < _PASSAGE_WORDS:
        return TextHashes(hashes[codes], True)
    is_long = np.diff(text_parts(values)[0]) >= _PASSAGE_BYTES
    return TextHashes(hashes[codes], True, (whole * is_long)[codes])


def are_whole(numbers: np.ndarray) -> bool:
    return not (numbers > np.floor(numbers)).any()


def image_hashes(images: Sequence[str] | np.ndarray, task: Task, y: np.ndarray) -> CellHashes:
    """Of files, or of an array, before any resizing. Four columns hold the 64 bits of each image's hash."""
    if isinstance(images, np.ndarray):
        keys = mixed(np.concatenate([row_hashes(images[start : start + 256]) for start in range(0, len(images), 256)]))
    else:
        keys = np.frombuffer(b"".join(hashlib.sha256(Path(path).read_bytes()).digest()[:8] for path in images), "<u8")
    columns = {f"image {part}": (keys >> np.uint64(16 * part)).astype(np.uint16) for part in range(4)}
    if isinstance(spelled := task.spelled(y), np.ndarray):
        labels = number_hashes(spelled)
    else:
        labels = np.concatenate(list(map(text_key, spelled[0]))).astype(np.uint16)[y]
    return CellHashes(columns | {"label": labels}, "label", set())


def _values_to_hash(chunks: Sequence[pa.Array]) -> tuple[np.ndarray | slice, pa.Array]:
    """Each distinct value once, and where the cells find theirs. Among IDs, looking for repeats is wasted."""
    first = chunks[0][:_TEXTS_AT_ONCE]
    plain = all(pa.types.is_string(chunk.type) and not chunk.null_count for chunk in chunks)
    if plain and len(pc.unique(first)) == len(first) == _TEXTS_AT_ONCE:
        return slice(None), pa.concat_arrays(chunks)
    return codes_and_values(chunks)


def _letter_hashes(values: pa.Array) -> np.ndarray:
    """Whatever their case and the spaces around them. Python would be too slow for a million IDs that are dropped."""
    if pc.all(pc.string_is_ascii(values)).as_py():
        folded = pc.ascii_lower(pc.ascii_trim(values, _UNSEEN_IN_ASCII))
    else:
        folded = pc.utf8_lower(pc.utf8_trim(pc.utf8_normalize(values, "NFKD"), _UNSEEN))
    offsets, letters = text_parts(folded)
    places = np.arange(offsets[0], offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))
    sums = np.cumsum(mixed((places * 256 + letters[offsets[0] : offsets[-1]]).view(np.uint64)))
    hashes = np.diff(np.concatenate([np.zeros(1, np.uint64), sums])[offsets - offsets[0]])
    missing = pc.indices_nonzero(pc.is_in(folded, string_array(MISSING))).to_pylist()
    hashes[missing] = 0
    return hashes
