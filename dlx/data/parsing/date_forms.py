"""The ways in which dates and periods are written, as patterns for text in lower case."""

import re
from typing import Literal

Forms = tuple[re.Pattern[str], ...]
Spellings = Literal["usual", "basic"]

_TIME = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt|(?P<sign>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?)?"
)
_LOOSE_TIME = _TIME.replace("(?:t|,? +)", "(?:t|:|,? +(?:at |- )?)", 1)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_ORDINAL = r"(?:st|nd|rd|th|\.)?"
_DAY, _YEAR = rf"(?P<day>\d\d?){_ORDINAL}", r"(?P<year>\d{4}|\d\d)"
_MONTH = r"(?P<month>(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})\.?"
_FULL_YEAR = r"(?:fy ?)?(?P<year>(?:1[5-9]|2[01])\d\d)"
_ANY_YEAR = r"(?:fy ?)?['’]?(?P<year>(?:1[5-9]|2[01])\d\d|\d\d)"
_GAP, _ANY_GAP = r"(?:, *| +(?:of |- )?|[-/._:])", r"(?:, *| +(?:of |- )?|[-/._:])?"
_QUARTER = r"(?:q|qtr\.? ?|quarter )0?(?P<quarter>[1-4])"
_HALF_YEAR = r"(?:h|s|half |semester )(?P<half_year>[12])"
_WEEK = r"(?:w|wk ?|week )(?P<week>[0-4]?\d|5[0-3])"

COMPACT = re.compile(r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)t(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)?z?")
_BASIC = (
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?|[a-z]{3})(?P=mark)(?P<day>\d\d?)",
    r"(?P<year>[12]\d{3})[-/](?P<month>0\d|1[0-2])",
    r"(?P<first>\d\d?)(?P<mark>[-/])(?P<other>\d\d?)(?P=mark)" + _YEAR,
    r"(?=\d\d\.\d\d|.*\.\d{4})(?P<first>\d\d?)\.(?P<other>\d\d?)\." + _YEAR,  # but not a version such as 1.2.10
    _WEEKDAY + _DAY + r"[- /]?(?P<month>[a-z]{3,9})\.?,?[- /]?" + _YEAR,
    _WEEKDAY + r"(?P<month>[a-z]{3,9})\.?[- ]" + _DAY + r",?[- ]" + _YEAR,
)
_DAYS = (
    _WEEKDAY + _DAY + _ANY_GAP + _MONTH + _ANY_GAP + _ANY_YEAR + _LOOSE_TIME,  # 3rd of March, 2021
    _WEEKDAY + _MONTH + _ANY_GAP + _DAY + _GAP + _ANY_YEAR + _LOOSE_TIME,  # Mar/03/2021
    _FULL_YEAR + _ANY_GAP + _MONTH + _ANY_GAP + _DAY + _LOOSE_TIME,  # 2021 March 3
    _WEEKDAY + _MONTH + _GAP + _DAY + _TIME + _GAP + _FULL_YEAR,  # Wed Mar 3 10:00:00 2021
    _FULL_YEAR + r"[年년] ?(?P<month>\d\d?)[月월] ?(?:(?P<day>\d\d?)[日일])?" + _TIME,
)
_PERIODS = (
    _MONTH + _ANY_GAP + _ANY_YEAR,  # Jan 2020, Jan-20
    _FULL_YEAR + _ANY_GAP + _MONTH,  # 2020-Jan
    _FULL_YEAR + r"(?:[-/]|[- ]?m)(?P<month>\d\d?)",  # 2020-3, 2020M03
    r"(?:m|(?=\d+[-/]))(?P<month>\d\d?)[-/ ]" + _FULL_YEAR,  # 03/2020
    _FULL_YEAR + _ANY_GAP + _WEEK + r"(?:-(?P<weekday>[1-7]))?",  # 2020-W05
    _WEEK + _GAP + _FULL_YEAR,
    r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)/\d{4}-\d\d-\d\d",  # a week, as pandas writes it
    _ANY_YEAR + _ANY_GAP + _QUARTER,  # 2020Q1
    _QUARTER + _ANY_GAP + _FULL_YEAR,
    _QUARTER + r"(?!\d|_)" + _ANY_GAP + _ANY_YEAR,  # Q1'20, but not the codes Q120 and Q1_20
    rf"(?P<quarter>[1-4]){_ORDINAL} ?(?:q|qtr\.?|quarter)" + _ANY_GAP + _ANY_YEAR,  # 1Q20
    _FULL_YEAR + _ANY_GAP + _HALF_YEAR,  # 2020H1
    _HALF_YEAR + _GAP + _FULL_YEAR,
    r"h(?P<half_year>[12])(?:[- ]|(?=['’f]))" + _ANY_YEAR,  # H1'20
    rf"(?P<half_year>[12]){_ORDINAL} ?(?:h|half)" + _ANY_GAP + _ANY_YEAR,  # 1H20
    r"fy[- ]?" + _YEAR,
)

# A year that runs into the next, as fiscal years and seasons do. 2011-12 could be a month, so the column decides.
SPAN = re.compile(rf"(?:{_FULL_YEAR}|fy ?(?P<short_year>\d\d)) ?[-/–] ?(?P<following>\d{{4}}|\d\d)")


def _compiled(*forms: str) -> Forms:
    return (*map(re.compile, forms), COMPACT)


FORMS: dict[Spellings, Forms] = {
    "basic": _compiled(*(form + _TIME for form in _BASIC)),
    # To the basic forms, "quarter 1, 2020" would be the first day of a month that does not exist.
    "usual": _compiled(*(f"(?!quarter|qtr|week|half|semester){form}{_TIME}" for form in _BASIC), *_DAYS, *_PERIODS),
}
