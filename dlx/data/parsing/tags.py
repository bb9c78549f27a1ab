"""Cells that hold lists, such as drama;crime. As a word is, a tag is known by its hash."""

import contextlib
import json
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from .cells import MISSING, category_key
from .words import hash_of

SEPARATORS = ";,|\n、"
EDGES = " \t\r'\"[]{}"  # which stand around a tag in a list as JSON, Python or PostgreSQL writes it
_OTHER_SEPARATORS = ("/", " ")  # which tags often hold, so they count only in a column that has none of the usual ones
_FEWEST_SLOTS, _MOST_SLOTS = 8, 128
_MEASURED_CELLS = 2000
_ENCLOSED = re.compile(r"""\[.*\]|\{.*\}|\(["'].*\)""", re.DOTALL)
_QUOTED_GAP, _NUMBERS = re.compile(r"""["']\s+["']"""), re.compile(r"[-\d\s]+")  # NumPy writes ['a' 'b'] and [1 2]
_USUAL_SEPARATOR = re.compile(f"[{SEPARATORS}]")
_NO_TAGS = frozenset({*MISSING, "()", "set()"})


def tags_of(cell: str, separator: str = "") -> list[str]:
    """Each tag once, in the cell's order, whatever its case and spacing. The usual separators always count."""
    cell = cell.strip()
    if category_key(cell) in _NO_TAGS:
        return []
    if is_enclosed(cell):
        inside = _unescaped(cell)[1:-1]
        cell = ";".join(inside.split() if _NUMBERS.fullmatch(inside) else _QUOTED_GAP.split(inside))
    pieces = _USUAL_SEPARATOR.split(cell.replace(separator, ";") if separator else cell)
    return list(dict.fromkeys(filter(None, map(_tag, pieces))))


def is_enclosed(cell: str) -> bool:
    """Whether it is written as a list, a set or a tuple."""
    return bool(_ENCLOSED.fullmatch(cell.strip()))


def other_separator(cells: Sequence[str]) -> str:
    """Of a column that has none of the usual ones."""
    if any(_USUAL_SEPARATOR.search(cell) or is_enclosed(cell) for cell in cells):
        return ""
    return next(
        (mark for mark in _OTHER_SEPARATORS if 2 * sum(mark in cell.strip() for cell in cells) > len(cells)), ""
    )


def slots_for_tags(cells: Sequence[str], separator: str) -> int:
    """Enough for nearly every cell."""
    counts = [len(tags_of(cell, separator)) for cell in cells[:: 1 + len(cells) // _MEASURED_CELLS]]
    return int(np.clip(np.quantile(counts, 0.99, method="higher"), _FEWEST_SLOTS, _MOST_SLOTS))


def tag_hashes(cells: Sequence[str], separator: str) -> list[np.ndarray]:
    """Each cell's, sorted, so that the order of its tags makes no difference."""
    return [np.array(sorted(map(hash_of, tags_of(cell, separator))), np.float32) for cell in cells]


@lru_cache(2**16)
def _tag(piece: str) -> str:
    return category_key(piece.strip(EDGES))


def _unescaped(cell: str) -> str:
    r"""JSON may write é as \u00e9."""
    if "\\" in cell:
        with contextlib.suppress(ValueError, RecursionError):
            return json.dumps(json.loads(cell), ensure_ascii=False)
    return cell
