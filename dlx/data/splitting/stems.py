"""The part of an ID that names its subject, as 309 does in 309_1 and 309_2."""

import re
from collections.abc import Sequence

import numpy as np

_BETWEEN_SEPARATORS = re.compile(r"[^\W_]+")
_LETTERS_OR_DIGITS = re.compile(r"\d+|\D+")


def parts_of(name: str) -> list[str]:
    """What its separators divide it into. With none, its runs of letters and of digits. A lone run, its characters."""
    if len(parts := _BETWEEN_SEPARATORS.findall(name)) != 1:
        return parts
    return runs if len(runs := _LETTERS_OR_DIGITS.findall(parts[0])) > 1 else list(parts[0])


def stem_numbers(names_in_parts: Sequence[list[str]], trim: int) -> np.ndarray:
    """Equal where names agree less their last `trim` parts, or their first if it is negative. A part always stays."""
    kept = slice(None, -trim) if trim > 0 else slice(-trim, None)
    numbers: dict[tuple[str, ...], int] = {}
    return np.array(
        [numbers.setdefault(tuple(parts[kept] or parts), len(numbers)) for parts in names_in_parts], np.intp
    )
