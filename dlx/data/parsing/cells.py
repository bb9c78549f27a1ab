"""Raw cells, and the different spellings that mean the same thing."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...errors import InputError

MISSING = ("", "na", "?", "n/a", "nan", "null", "#n/a", "<na>", "nat")
# Beside numbers these mean missing too. As labels they may be classes.
MISSING_NUMBER = frozenset({*MISSING, "none", "-", "--", "–", "—", ".", "missing", "unknown", "nil"})
SYNONYMS = (MISSING, ("true", "yes", "y", "t", "1"), ("false", "no", "n", "f", "0"))

_FORMULA = re.compile(r"(?![-+]?[\d.,]*(e[-+]?\d+)?$)\s*[=+\-@\t\r]", re.IGNORECASE)
_INVISIBLE = dict.fromkeys([0x00, 0x200B, 0x200E, 0x200F, 0xFEFF])
_SHORT_CODE = re.compile(r"(?!(YES|NO|TRUE|FALSE|MALE)$)[A-Z]{2,5}")
_TRAILING_ZEROS = re.compile(r"(-?\d+)[.,]0{1,2}")


class Text(NamedTuple):
    """A column of text whose cell i is values[codes[i]], so that each distinct value is parsed once."""

    values: Sequence[str]
    codes: np.ndarray

    @classmethod
    def of(cls, cells: Iterable[object]) -> Text:
        seen: dict[str, int] = {}
        codes = [seen.setdefault(cell_text(cell), len(seen)) for cell in cells]
        return cls(list(seen), np.array(codes, np.intp))

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.values))

    def fault(self, flagged: np.ndarray, problem: str) -> CellError:
        """An error at the first cell that holds one of the flagged values."""
        row = int(flagged[self.codes].argmax())
        return CellError(row, f"{self.values[self.codes[row]].strip()[:60]!r} {problem}")


Cells = Text | np.ndarray  # or float64 numbers, with NaN for missing


class CellError(InputError):
    """A bad cell. Whoever knows the file and the column adds them to the message."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


def cell_text(cell: object) -> str:
    """A Python value as a file would hold it. NumPy's and pandas' kinds of nothing are empty."""
    if isinstance(cell, list | tuple | set) or (isinstance(cell, np.ndarray) and cell.ndim):
        return f"[{', '.join(map(cell_text, cell))}]"
    text = str(cell)
    return "" if not isinstance(cell, str) and text in ("None", "nan", "NaN", "NaT", "<NA>") else text


def fold(text: str) -> str:
    """Text without its letter case, stray spaces and differences that cannot be seen."""
    if not text.isascii() or "\0" in text:  # plain text is spared this, which is slow
        text = unicodedata.normalize("NFKC", text).translate(_INVISIBLE)
    return " ".join(text.casefold().split())


def category_key(text: str) -> str:
    """What makes `Yes` and `yes ` one category, and `3` and `3.0`. `007` stays apart from `7`."""
    key = fold(text)
    return whole[1] if key.endswith("0") and (whole := _TRAILING_ZEROS.fullmatch(key)) else key


def unpadded(key: str) -> str:
    """A code as a spreadsheet would leave it: 02134 becomes 2134."""
    return (key.lstrip("0") or "0") if key.isdigit() else key


def missing_levels(levels: Sequence[str]) -> np.ndarray:
    """Which levels mean that there is no value. Beside EU and APAC, NA is a region."""
    missing = np.array([category_key(level) in MISSING for level in levels], bool)
    others = [level for level, absent in zip(levels, missing, strict=True) if not absent]
    if "NA" in levels and others and all(map(_SHORT_CODE.fullmatch, others)):
        missing[list(levels).index("NA")] = False
    return missing


def merge_spellings(text: Text, apart: Collection[str] = ()) -> Text:
    """The same column with one value per category: its commonest spelling. Those `apart` are categories themselves."""
    codes: dict[object, int] = {}
    levels: list[str] = []
    recode = np.empty(len(text.values), np.int32)
    for index in np.argsort(-text.counts(), kind="stable").tolist():
        spelling = text.values[index].strip()
        key = category_key(spelling)
        recode[index] = code = codes.setdefault((spelling,) if spelling in apart else key, len(levels))
        if code == len(levels):
            levels.append(spelling)
            codes.setdefault(key, code)  # any rarer spellings join the commonest
    return Text(levels, recode[text.codes])


def level_codes(levels: Sequence[str]) -> dict[str, int]:
    """Each level's position by key. `true` also finds `yes`, and an empty cell `NA`, unless they are levels too."""
    codes: dict[str, int] = {}
    for code, level in enumerate(levels):
        codes.setdefault(category_key(level), code)
    for spellings in SYNONYMS:
        known = next((codes[spelling] for spelling in spellings if spelling in codes), None)
        yes_or_no = all(any(key in group for group in SYNONYMS) for key in codes)
        if known is not None and (spellings is MISSING or yes_or_no):
            codes = dict.fromkeys(spellings, known) | codes
    return codes


def match_name(name: str, names: Sequence[str]) -> str | None:
    """The column that a name refers to: itself, or the only one that differs just in case and spaces."""
    if name.strip() in names:
        return name.strip()
    wanted = fold(name)
    matches = [other for other in names if fold(other) == wanted]
    return matches[0] if len(matches) == 1 else None


def inert(text: str) -> str:
    """A spreadsheet would run `=1+1`. After an apostrophe it stays text. Numbers are left alone."""
    return f"'{text}" if _FORMULA.match(text) else text
