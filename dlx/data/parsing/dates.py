"""Dates as people write them, as seconds since 1970. Day and month are never guessed."""

import contextlib
import math
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .cells import MISSING_NUMBER, Text, fold
from .date_forms import COMPACT, FORMS, SPAN, Spellings

_FULL_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: number for number, name in enumerate(_FULL_NAMES.split(), 1) for size in (3, 4, 9)}
MONTH_NAMES = {name: number for name, number in _MONTHS.items() if len(name) != 4 or name in ("june", "july", "sept")}
_ISO = re.compile(r"(?:(?:\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?)?)?\n)*+")
_MONTH_IN_DIGITS = re.compile(r"\d{4}[-/](0[1-9]|1[0-2])")
_EPOCH = datetime(1970, 1, 1)
POSIX_LAST_YEAR = 2068
SPANS = "spans"  # the notation of a column of years such as 2019-20
_YEARS_AHEAD = 30  # that a due date may lie
_CLEAR_GAP = 10  # years

Fields = dict[str, str] | None  # the parts of a date; none for a missing one; None for other text


class ParsedDates(NamedTuple):
    """A reading of some distinct values."""

    values: np.ndarray  # NaN where missing or bad
    bad: np.ndarray
    order: str = ""  # dmy | mdy | "" if it made no difference
    ambiguous: np.ndarray | None = None
    last_year: int = POSIX_LAST_YEAR
    short_years: np.ndarray | None = None  # which values have a year of two digits


def read_dates(
    values: Sequence[str],
    usual: str = "",
    last_year: int = POSIX_LAST_YEAR,
    this_year: int = 0,
    notation: str = "",
    spellings: Spellings = "usual",
) -> ParsedDates:
    """`usual` (dmy or mdy) settles values such as 01/02/2024 if the others do not. A period is read as its first day.

    A year of two digits is the latest that is not after `last_year`, which is chosen anew if `this_year` is given.
    """
    if iso := _in_iso_form(values):
        return iso._replace(last_year=this_year or last_year)
    fields = [_fields(value, notation, spellings) for value in values]
    if this_year:
        fields = [None] * len(fields) if _are_days_of_no_year(fields) else fields
        last_year = _last_year(fields, this_year, spellings)
    dmy = _read(fields, "dmy", last_year)
    mdy = _read(fields, "mdy", last_year) if any(parts and "first" in parts for parts in fields) else dmy
    if np.array_equal(dmy.values, mdy.values, equal_nan=True):
        return dmy._replace(order="")
    if dmy.bad.sum() != mdy.bad.sum():
        return min(dmy, mdy, key=lambda dates: dates.bad.sum())
    if usual:
        return dmy if usual == "dmy" else mdy
    return dmy._replace(ambiguous=np.isfinite(dmy.values) & (dmy.values != mdy.values))


def dates_in_order(values: Sequence[str], order: str, last_year: int, notation: str = "") -> ParsedDates:
    return _in_iso_form(values) or _read([_fields(value, notation) for value in values], order, last_year)


def date_notation(values: Sequence[str], spellings: Spellings) -> str:
    """SPANS if the values are years such as 2019-20, which a lone 2011-12 or two need not be."""
    if spellings == "basic":
        return ""
    texts = [fold(value) for value in values[:: 1 + len(values) // 200]]
    spans = [text for text in texts if _span(text)]
    months = sum(_MONTH_IN_DIGITS.fullmatch(text) is not None for text in texts)
    could_be_months = sum(_MONTH_IN_DIGITS.fullmatch(text) is not None for text in spans)
    return SPANS if months == could_be_months and (len(spans) > months or months > 2) else ""


def last_year_around(dates: ParsedDates) -> int:
    """The `last_year` that puts a year of two digits nearest to these dates, and leaves them as they were read."""
    if not len(known := dates.values[~np.isnan(dates.values)]):
        return dates.last_year
    # Placeholders such as 9999-12-31 say nothing about the century.
    years = known.astype("datetime64[s]").astype("datetime64[Y]").astype(int) + _EPOCH.year
    likely = years[(years > 1900) & (years < 2200)]
    first, last = (likely.min(), likely.max()) if len(likely) else (years.min(), years.max())
    nearest = int(max((first + last) // 2 + 50, last))
    short = years[dates.short_years[~np.isnan(dates.values)]] if dates.short_years is not None else years[:0]
    return int(np.clip(nearest, short.max(), short.min() + 99)) if len(short) else nearest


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


def _fields(value: str, notation: str, spellings: Spellings = "usual") -> Fields:
    text = fold(value) if spellings == "usual" else value.strip().casefold()
    if text in MISSING_NUMBER:
        return {}
    if notation == SPANS and (year := _span(text)):
        return {"year": year}
    match = next(filter(None, (form.fullmatch(text) for form in FORMS[spellings])), None)
    return {name: part for name, part in match.groupdict().items() if part} if match else None


def _span(text: str) -> str | None:
    """The first of two years that follow each other."""
    if not (match := SPAN.fullmatch(text)):
        return None
    year = match["year"] or match["short_year"]
    return year if f"{int(year) + 1:02}".endswith(match["following"]) else None


def _are_days_of_no_year(fields: Sequence[Fields]) -> bool:
    """Jan-20 is a month, unless the column's numbers run through a month's days and no further."""
    numbers = {int(parts["year"]) for parts in fields if parts and parts.keys() == {"month", "year"}}
    return len(numbers) > 15 and min(numbers) >= 1 and max(numbers) in (30, 31)


def _last_year(fields: Sequence[Fields], this_year: int, spellings: Spellings) -> int:
    """Nothing is in the future, unless the column runs from the past into the next few decades."""
    years = {this_year // 100 * 100 + int(parts["year"]) for parts in fields if parts and len(parts["year"]) == 2}
    runs_on = years and min(years) <= this_year < max(years) <= this_year + _YEARS_AHEAD
    if runs_on:
        return this_year + _YEARS_AHEAD
    # A column that began in the last century runs on too if it passes through this year, and then plainly stops.
    ahead = sorted(year - this_year for year in years if year >= this_year - 1)
    end = next((year for year, following in pairwise(ahead) if following - year > _CLEAR_GAP), 0)
    return this_year + end if spellings == "usual" and 0 < end <= _YEARS_AHEAD and ahead[0] <= 0 else this_year


def is_compact(value: str) -> bool:
    return bool(COMPACT.fullmatch(value.strip().casefold()))


def _read(fields: Sequence[Fields], order: str, last_year: int) -> ParsedDates:
    seconds = [None if parts is None else _seconds(parts, order, last_year) if parts else math.nan for parts in fields]
    bad = np.array([value is None for value in seconds], bool)
    short_years = np.array([len(parts["year"]) == 2 if parts else False for parts in fields], bool)
    return ParsedDates(np.array(seconds, float), bad, order, None, last_year, short_years)


def _seconds(parts: dict[str, str], order: str, last_year: int) -> float | None:
    year, hour = int(parts["year"]), int(parts.get("hour", 0))
    if len(parts["year"]) == 2:
        year = last_year - (last_year - year) % 100
    if "half" in parts:
        hour = hour % 12 + (12 if parts["half"] == "pm" else 0)
    try:
        moment = _first_day(parts, year, order).replace(hour=hour, minute=int(parts.get("minute", 0)))
    except ValueError:
        return None
    zone = 3600 * int(parts.get("zone_hours", 0)) + 60 * int(parts.get("zone_minutes", 0))
    zone *= -1 if parts.get("sign") == "-" else 1
    return (moment - _EPOCH).total_seconds() + float(parts.get("second", 0)) - zone


def _first_day(parts: dict[str, str], year: int, order: str) -> datetime:
    if "week" in parts:  # counted on from the first, since other calendars than ISO's have a week 0 or 53 in any year
        first_week = datetime.fromisocalendar(year, 1, int(parts.get("weekday", 1)))
        return first_week + timedelta(weeks=int(parts["week"]) - 1)
    if "quarter" in parts:
        return datetime(year, 3 * int(parts["quarter"]) - 2, 1)
    if "half_year" in parts:
        return datetime(year, 6 * int(parts["half_year"]) - 5, 1)
    if "first" in parts:
        day, month = (parts["first"], parts["other"]) if order == "dmy" else (parts["other"], parts["first"])
    else:
        day, month = parts.get("day", "1"), parts.get("month", "1")
    return datetime(year, _MONTHS.get(month) or int(month), int(day))
