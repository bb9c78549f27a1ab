"""Numbers as people write them: decimal commas, thousands marks, currency signs and percentages."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .cells import MISSING_NUMBER, CellError, Text, fold

LARGEST = 1e30

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|[1-9]\d{0,2}(,\d{3})+(\.\d*)?|\.\d+)([eE][-+]?\d+)?|[-+]?inf(inity)?", re.I)
_GAP_IN_DIGITS = re.compile(r"(?<=\d)[\s'’](?=\d{3}(\D|$))")
_DECORATION = str.maketrans({"−": "-", **dict.fromkeys("$€£¥₹")})
_POINT_CURRENCY = re.compile(r"[-−(\s]*[$£¥₹]")  # where these signs stand first, a comma marks thousands
_SWAP_MARKS = str.maketrans(",.", ".,")


class ParsedNumbers(NamedTuple):
    """A reading of some distinct values."""

    values: np.ndarray  # NaN where missing or bad
    bad: np.ndarray
    mark: str = ""  # the decimal mark that the values prove: point | comma | "" if they hold no commas
    ambiguous: np.ndarray | None = None


def read_numbers(values: Sequence[str], usual: str = "") -> ParsedNumbers:
    """`usual` settles values such as 1,234 if the others do not: point, comma, or unsure to doubt 1.234 as well."""
    point = _read(values)
    has_comma = np.array(["," in value for value in values], bool)
    if not has_comma.any() and usual not in ("comma", "unsure"):
        return point
    comma = numbers_with_mark(values, "comma")
    only_point, only_comma = comma.bad & ~point.bad, point.bad & ~comma.bad
    two_ways = np.isfinite(point.values) & np.isfinite(comma.values) & (point.values != comma.values)
    if only_comma.sum() > only_point.sum() or (usual == "comma" and not only_point.any()):
        return comma
    if usual == "point" or (only_point & has_comma).any():
        return point._replace(mark="point")
    doubtful = two_ways & has_comma if only_point.any() or usual != "unsure" else two_ways
    if doubtful.any() and all(_POINT_CURRENCY.match(values[index]) for index in np.flatnonzero(doubtful).tolist()):
        return point._replace(mark="point")
    return point._replace(ambiguous=doubtful if doubtful.any() else None)


def numbers_with_mark(values: Sequence[str], mark: str) -> ParsedNumbers:
    """With a decimal point, unless the mark is `comma`."""
    return _read([value.translate(_SWAP_MARKS) for value in values] if mark == "comma" else values)._replace(mark=mark)


def file_mark(columns: Sequence[Sequence[str]], semicolons: bool) -> str:
    """What a sample of a file's columns says about its numbers, as `usual` for read_numbers."""
    if not any("," in value for values in columns for value in values):
        dotted = (value for values in columns for value in values if "." in value and _NUMBER.fullmatch(value.strip()))
        return "unsure" if semicolons and all(read_numbers([v], "unsure").ambiguous is not None for v in dotted) else ""
    marks = set()
    for values in columns:
        if any("," in value or "." in value for value in values) and (numbers := read_numbers(values)).bad.mean() < 0.5:
            marks.add(numbers.mark or ("plain" if read_numbers(values, "unsure").ambiguous is None else ""))
    if marks - {""} == {"comma"}:
        return "comma"
    if "point" in marks and "comma" not in marks:
        return "point"
    return "unsure" if semicolons and "plain" not in marks else ""


def number_cells(text: Text, numbers: ParsedNumbers, fix: str) -> np.ndarray:
    """Each cell's number, or else an error at the first cell that has none."""
    if numbers.bad.any():
        raise text.fault(numbers.bad, f"is not a number. {fix}")
    if numbers.ambiguous is not None:
        raise text.fault(
            numbers.ambiguous,
            "is ambiguous: its mark could be a decimal or a thousands separator. Set data.decimal to point or comma.",
        )
    return numbers.values[text.codes]


def require_usable(numbers: np.ndarray) -> np.ndarray:
    if (wild := np.abs(numbers) > LARGEST).any():
        row = int(wild.argmax())
        raise CellError(row, f"{numbers[row]} is past the limit of ±{LARGEST:g}. Correct it, or leave the cell empty.")
    return numbers


def _read(values: Sequence[str]) -> ParsedNumbers:
    numbers = [_number(value.strip()) for value in values]
    return ParsedNumbers(np.array(numbers, float), np.array([number is None for number in numbers], bool))


def _number(text: str) -> float | None:
    if _NUMBER.fullmatch(text):
        return float(text.replace(",", ""))
    if (text := fold(text)) in MISSING_NUMBER or text == ",":  # a lone point, with its marks swapped
        return math.nan
    if (text.startswith("(") and text.endswith(")")) or text.endswith("-"):  # negative, as accountants write it
        text = "-" + text[:-1].removeprefix("(")
    bare = _GAP_IN_DIGITS.sub("", text.removesuffix("%").translate(_DECORATION).strip())
    if not _NUMBER.fullmatch(bare):
        return None
    number = float(bare.replace(",", ""))
    return float(f"{number / 100:.15g}") if text.endswith("%") else number
