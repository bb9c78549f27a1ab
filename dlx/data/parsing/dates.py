"""Dates as people write them, as seconds since 1970. Day and month are never guessed."""

import contextlib
import math
import re
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from .cells import MISSING_NUMBER, Text

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_TIME = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt|(?P<sign>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(form + _TIME)
    for form in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?|[a-z]{3})(?P=mark)(?P<day>\d\d?)",
        r"(?P<year>[12]\d{3})[-/](?P<month>0\d|1[0-2])",
        r"(?P<first>\d\d?)(?P<mark>[-/])(?P<other>\d\d?)(?P=mark)" + _YEAR,
        r"(?=\d\d\.\d\d|.*\.\d{4})(?P<first>\d\d?)\.(?P<other>\d\d?)\." + _YEAR,  # but not a version such as 1.2.10
        _WEEKDAY + _DAY + r"[- /]?(?P<month>[a-z]{3,9})\.?,?[- /]?" + _YEAR,
        _WEEKDAY + r"(?P<month>[a-z]{3,9})\.?[- ]" + _DAY + r",?[- ]" + _YEAR,
    )
]
_ISO = re.compile(r"(?:(?:\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?)?)?\n)*+")
_COMPACT = re.compile(r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)t(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)?z?")
_EPOCH = datetime(1970, 1, 1)
POSIX_LAST_YEAR = 2068
_YEARS_AHEAD = 30  # that a due date may lie


class ParsedDates(NamedTuple):
    """A reading of some distinct values."""

    values: np.ndarray  # NaN where missing or bad
    bad: np.ndarray
    order: str = ""  # dmy | mdy | "" if it made no difference
    ambiguous: np.ndarray | None = None
    last_year: int = POSIX_LAST_YEAR


def read_dates(
    values: Sequence[str], usual: str = "", last_year: int = POSIX_LAST_YEAR, this_year: int = 0
) -> ParsedDates:
    """`usual` (dmy or mdy) settles values such as 01/02/2024 if the others do not.

    A year of two digits is the latest that is not after `last_year`, which is chosen anew if `this_year` is given.
    """
    if iso := _in_iso_form(values):
        return iso._replace(last_year=this_year or last_year)
    fields = [_fields(value) for value in values]
    last_year = _last_year(fields, this_year) if this_year else last_year
    dmy, mdy = (_read(fields, order, last_year) for order in ("dmy", "mdy"))
    if np.array_equal(dmy.values, mdy.values, equal_nan=True):
        return dmy._replace(order="")
    if dmy.bad.sum() != mdy.bad.sum():
        return min(dmy, mdy, key=lambda dates: dates.bad.sum())
    if usual:
        return dmy if usual == "dmy" else mdy
    return dmy._replace(ambiguous=np.isfinite(dmy.values) & (dmy.values != mdy.values))


def dates_in_order(values: Sequence[str], order: str, last_year: int) -> ParsedDates:
    return _in_iso_form(values) or _read([_fields(value) for value in values], order, last_year)


def _in_iso_form(values: Sequence[str]) -> ParsedDates | None:
    """NumPy reads these far more quickly."""
    if _ISO.fullmatch("\n".join(values) + "\n"):
        with contextlib.suppress(ValueError):  # an impossible day, which the general way will point out
            elapsed = np.array(values, "datetime64[us]") - np.datetime64(_EPOCH)
            return ParsedDates(elapsed / np.timedelta64(1, "s"), np.zeros(len(values), bool))
    return None


def date_cells(text: Text, dates: ParsedDates, fix: str) -> np.ndarray:
    """Each cell's time, or else an error at the first cell that has none."""
    if dates.bad.any():
        raise text.fault(dates.bad, f"is not a date like the others. {fix}")
    if dates.ambiguous is not None:
        raise text.fault(
            dates.ambiguous, "is ambiguous: day or month could come first. Set data.date_order to dmy or mdy."
        )
    return dates.values[text.codes]


def _fields(value: str) -> dict[str, str] | None:
    """The parts of a date; none for a missing one; None for other text."""
    text = value.strip().casefold()
    if text in MISSING_NUMBER:
        return {}
    match = next(filter(None, (form.fullmatch(text) for form in (*_FORMS, _COMPACT))), None)
    return {name: part for name, part in match.groupdict().items() if part} if match else None


def _last_year(fields: Sequence[dict[str, str] | None], this_year: int) -> int:
    """Nothing is in the future, unless the column runs from this century's past into the next few decades."""
    years = {this_year // 100 * 100 + int(parts["year"]) for parts in fields if parts and len(parts["year"]) == 2}
    runs_on = years and min(years) <= this_year < max(years) <= this_year + _YEARS_AHEAD
    return this_year + _YEARS_AHEAD if runs_on else this_year


def is_compact(value: str) -> bool:
    return bool(_COMPACT.fullmatch(value.strip().casefold()))


def _read(fields: Sequence[dict[str, str] | None], order: str, last_year: int) -> ParsedDates:
    seconds = [None if parts is None else _seconds(parts, order, last_year) if parts else math.nan for parts in fields]
    return ParsedDates(
        np.array(seconds, float), np.array([value is None for value in seconds], bool), order, None, last_year
    )


def _seconds(parts: dict[str, str], order: str, last_year: int) -> float | None:
    if "first" in parts:
        day, month = (parts["first"], parts["other"]) if order == "dmy" else (parts["other"], parts["first"])
    else:
        day, month = parts.get("day", "1"), parts["month"]
    year, hour = int(parts["year"]), int(parts.get("hour", 0))
    if len(parts["year"]) == 2:
        year = last_year - (last_year - year) % 100
    if "half" in parts:
        hour = hour % 12 + (12 if parts["half"] == "pm" else 0)
    try:
        moment = datetime(year, _MONTHS.get(month) or int(month), int(day), hour, int(parts.get("minute", 0)))
    except ValueError:
        return None
    zone = 3600 * int(parts.get("zone_hours", 0)) + 60 * int(parts.get("zone_minutes", 0))
    zone *= -1 if parts.get("sign") == "-" else 1
    return (moment - _EPOCH).total_seconds() + float(parts.get("second", 0)) - zone
