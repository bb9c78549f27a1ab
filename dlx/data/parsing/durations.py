"""Times of day and lengths of time, as seconds."""

import math
import re
from collections.abc import Sequence

import numpy as np

from .cells import MISSING_NUMBER
from .date_forms import Spellings
from .numerals import ParsedNumbers

_SECONDS = r"(?P<seconds>\d+(?:[.,]\d+)?)"
# As clocks, Python and pandas write them: 14:05, 2:05:33 PM, 2 days 03:10:00, -1 day, 23:00:00, 3 days.
_CLOCK = re.compile(
    r"(?:(?P<days>-?\d+) days?,? ?)?"
    rf"(?:(?P<sign>[-+])?(?P<hours>\d+):(?P<minutes>[0-5]\d)(?::{_SECONDS})? ?(?P<half>[ap]\.?m\.?)?)?"
)
_ISO = re.compile(
    rf"(?P<sign>-)?p(?:(?P<days>\d+)d)?(?:t(?:(?P<hours>\d+)h)?(?:(?P<minutes>\d+)m)?(?:{_SECONDS}s)?)?(?<=[dhms])"
)
_TWO_PARTS = re.compile(rf"(?P<sign>[-+])?(?P<minutes>\d+):(?=[0-5]\d(?!\d)){_SECONDS}")
_THREE_PARTS = re.compile(r"[-+]?\d+:\d\d:[\d.,]+")
_SAMPLE = 2000

HOURS, MINUTES = "hours", "minutes"  # a column's notation: what the 58 of 58:10 counts


def duration_notation(values: Sequence[str], spellings: Spellings) -> str:
    """Beside 1:02:10, a time such as 58:10 has lost its hours, unless it fits in better as one that lost its seconds.

    Alone, such times are minutes if they pass 24:00 but stop short of 60:00, and are not round.
    """
    texts = [value.strip() for value in values if ":" in value]
    if spellings == "basic" or not (short := [text for text in texts if _TWO_PARTS.fullmatch(text)]):
        return HOURS
    if any("." in text or "," in text for text in short):  # only seconds have fractions
        return MINUTES
    in_minutes = np.abs(read_durations(short, MINUTES).values)
    if not (long := [text for text in texts if _THREE_PARTS.fullmatch(text)][:_SAMPLE]):
        return MINUTES if 25 * 60 <= in_minutes.max() < 3600 and (in_minutes % 5).any() else HOURS
    of_long = np.nanmedian(np.abs(read_durations(long).values))
    if 25 * 60 <= in_minutes.max() < 3600 and of_long < 24 * 3600:
        return MINUTES
    are_times_of_day = in_minutes.max() <= 24 * 60 and of_long >= 6 * 3600
    return HOURS if are_times_of_day or of_long / 2 < 60 * np.median(in_minutes) < 2 * of_long else MINUTES


def read_durations(values: Sequence[str], notation: str = HOURS) -> ParsedNumbers:
    seconds = [_seconds(value.strip().casefold(), notation) for value in values]
    return ParsedNumbers(np.array(seconds, float), np.array([value is None for value in seconds], bool))


def _seconds(text: str, notation: str) -> float | None:
    if text in MISSING_NUMBER:
        return math.nan
    short = _TWO_PARTS.fullmatch(text) if notation == MINUTES else None
    if not (match := short or _CLOCK.fullmatch(text) or _ISO.fullmatch(text)):
        return None
    parts = match.groupdict()
    days, hours, minutes, seconds = (
        float((parts.get(name) or "0").replace(",", ".")) for name in ("days", "hours", "minutes", "seconds")
    )
    if half := parts.get("half"):
        hours = hours % 12 + 12 * half.startswith("p")
    total = 86400 * days + 3600 * hours + 60 * minutes + seconds
    return -total if parts["sign"] == "-" else total
