"""Times of day and lengths of time, as seconds."""

import math
import re
from collections.abc import Sequence

import numpy as np

from .cells import MISSING_NUMBER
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


def read_durations(values: Sequence[str]) -> ParsedNumbers:
    seconds = [_seconds(value.strip().casefold()) for value in values]
    return ParsedNumbers(np.array(seconds, float), np.array([value is None for value in seconds], bool))


def _seconds(text: str) -> float | None:
    if text in MISSING_NUMBER:
        return math.nan
    if not (match := _CLOCK.fullmatch(text) or _ISO.fullmatch(text)):
        return None
    parts = match.groupdict()
    days, hours, minutes, seconds = (
        float((parts[name] or "0").replace(",", ".")) for name in ("days", "hours", "minutes", "seconds")
    )
    if half := parts.get("half"):
        hours = hours % 12 + 12 * half.startswith("p")
    total = 86400 * days + 3600 * hours + 60 * minutes + seconds
    return -total if parts["sign"] == "-" else total
