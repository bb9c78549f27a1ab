"""From the cells of the time's columns to one time for each row, and back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...data.columns import Column
from ...data.parsing.cells import Text
from ...tasks.task import OutputColumn
from .grid import DAY, HOUR, MINUTE, WEEK, Grid, days_into, month_starts, months_of, weekdays_of

_MONTHS_IN = {"half": 6, "quarter": 3, "month": 1}
_SECONDS_IN = {"hour": HOUR, "minute": MINUTE, "clock": 1}
_ZONE = re.compile(r"(:\d\d(?:\.\d+)?(?: ?[ap]m)?) ?(?:z|utc|gmt|[-+]\d\d:?(?:\d\d)?)\s*$", re.IGNORECASE)


@dataclass(frozen=True)
class TimePart:
    column: Column
    # The first is date, year, yyyymm, yyyymmdd, unix or number.
    # Any others are half, quarter, month, week, day, hour, minute, or clock for a time of day.
    unit: str


def without_zones(text: Text) -> Text:
    """People keep to the clock on the wall, so its time is the one whose seasons repeat."""
    return Text([_ZONE.sub(r"\1", value) for value in text.values], text.codes)


def joined(units: Sequence[str], parts: Sequence[np.ndarray]) -> np.ndarray:
    """Each row's time, or NaN if it lacks a part."""
    missing = np.isnan(parts).any(axis=0)
    first, *others = (np.where(missing, 1, part) for part in parts)
    times = _from_first(units[0], first)
    for unit, part in zip(units[1:], others, strict=True):
        if unit in _MONTHS_IN:
            times = month_starts(months_of(times) // 12 * 12 + (part - 1) * _MONTHS_IN[unit])
        elif unit == "week":  # ISO's first week holds 4 January
            times = times + 3 * DAY - weekdays_of(times + 3 * DAY) * DAY + (part - 1) * WEEK
        else:
            times = times + ((part - 1) * DAY if unit == "day" else part * _SECONDS_IN[unit])
    return np.where(missing, np.nan, times)


def time_columns(
    parts: Sequence[TimePart], grid: Grid, places: np.ndarray, zones: np.ndarray | None
) -> dict[str, OutputColumn]:
    """For a file of forecasts. `zones` are each row's seconds ahead of UTC, if the history gave them."""
    units, times = [part.unit for part in parts], grid.times(places)
    if len(parts) == 1 and units[0] not in ("year", "number"):
        return {parts[0].column.name: _in_iso_form(grid, times, zones)}
    return {part.column.name: _part_of(times, part.unit, units) for part in parts}


def _from_first(unit: str, values: np.ndarray) -> np.ndarray:
    if unit == "year":
        return month_starts((values - 1970) * 12)
    if unit == "yyyymm":
        return month_starts((values // 100 - 1970) * 12 + values % 100 - 1)
    if unit == "yyyymmdd":
        return _from_first("yyyymm", values // 100) + (values % 100 - 1) * DAY
    return values


def _in_iso_form(grid: Grid, times: np.ndarray, zones: np.ndarray | None) -> Text:
    if zones is None or grid.unit == "months" or grid.size >= DAY:
        distinct, codes = np.unique(times, return_inverse=True)
        return Text(grid.spelled(distinct), codes)
    distinct, codes = np.unique(np.column_stack([times, zones]), axis=0, return_inverse=True)
    offsets = [
        f"{'-' if zone < 0 else '+'}{abs(zone) // HOUR:02.0f}:{abs(zone) % HOUR // MINUTE:02.0f}"
        for zone in distinct[:, 1]
    ]
    return Text([time + offset for time, offset in zip(grid.spelled(distinct[:, 0]), offsets, strict=True)], codes)


def _part_of(times: np.ndarray, unit: str, units: Sequence[str]) -> OutputColumn:
    if unit == "number":
        return times if (times % 1).any() else times.astype(np.int64)
    if "week" in units and unit in ("year", "week"):  # a week belongs to the year of its Thursday
        times = times + (3 - weekdays_of(times)) * DAY
    if unit in _MONTHS_IN:
        return months_of(times) % 12 // _MONTHS_IN[unit] + 1
    match unit:
        case "year":
            return months_of(times) // 12 + 1970
        case "week":
            return days_into("Y", times) // 7 + 1
        case "day":
            return days_into("M" if "month" in units else "Y", times) + 1
        case "hour":
            return (times % DAY // HOUR).astype(np.int64)
        case "minute":
            return (times % HOUR // MINUTE).astype(np.int64)
    in_full = Grid("seconds", 1, 0).spelled(times)
    return Text.of(time[11:] if unit == "clock" else time[:10] for time in in_full)
