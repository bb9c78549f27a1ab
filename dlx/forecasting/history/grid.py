"""The evenly spaced times at which series have values. A time's *place* is its whole number on the grid."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86_400, 604_800
LAST_DAY = 31
_UNITS = {
    "seconds": (("week", WEEK), ("day", DAY), ("hour", HOUR), ("minute", MINUTE), ("second", 1)),
    "months": (("year", 12), ("quarter", 3), ("month", 1)),
}


@dataclass(frozen=True)
class Grid:
    """Times are seconds since 1970 by the clock on the wall, or plain numbers if there is no calendar."""

    unit: Literal["seconds", "months", "numbers"]
    size: float  # of a step, in that unit
    anchor: float  # place 0, in that unit
    day: int = 1  # of the month, for steps of months. A shorter month has its last
    weekend_roll: Literal["", "forward", "backward"] = ""  # where that day goes from a weekend
    slots: tuple[int, ...] = ()  # the steps of a week from the anchor that count, if not all do: working days, say

    @property
    def has_calendar(self) -> bool:
        return self.unit != "numbers"

    def steps_from_anchor(self, times: np.ndarray) -> np.ndarray:
        """Whole for a time on the grid."""
        return ((months_of(times) if self.unit == "months" else times) - self.anchor) / self.size

    def places(self, times: np.ndarray) -> np.ndarray:
        """The nearest. A time that does not count gets the place of the next one that does."""
        steps = np.rint(self.steps_from_anchor(times)).astype(np.int64)
        if not self.slots:
            return steps
        weeks, slot = np.divmod(steps, self._steps_in_full_week)
        return weeks * len(self.slots) + np.searchsorted(self.slots, slot)

    def counts(self, times: np.ndarray) -> np.ndarray:
        """Which times lie in the slots."""
        if not self.slots:
            return np.ones(len(times), bool)
        return np.isin(np.rint(self.steps_from_anchor(times)) % self._steps_in_full_week, self.slots)

    def times(self, places: np.ndarray) -> np.ndarray:
        if self.slots:
            weeks, slot = np.divmod(places, len(self.slots))
            places = weeks * self._steps_in_full_week + np.array(self.slots)[slot]
        in_units = self.anchor + places * float(self.size)
        if self.unit != "months":
            return in_units
        wanted, last = month_starts(in_units) + (self.day - 1) * DAY, month_starts(in_units + 1) - DAY
        days = dates_of(np.minimum(wanted, last))
        return seconds_of(np.busday_offset(days, 0, self.weekend_roll) if self.weekend_roll else days)

    @property
    def periods(self) -> dict[str, int]:
        """The steps in a day, a week and a year, where those are several. A year of days is 52 whole weeks."""
        found: dict[str, float] = {}
        if self.unit == "months":
            found = {"year": 12 / self.size}
        elif self.unit == "seconds":
            week = len(self.slots) or WEEK / self.size
            found = {"day": self._steps_in_day, "week": week, "year": 52 * week if week >= 1 else round(52 * week)}
        return {name: int(steps) for name, steps in found.items() if steps > 1 and steps == int(steps)}

    @property
    def step_name(self) -> str:
        """Such as "week", "working day" or "15 minutes"."""
        if self.size == DAY and len(self.slots) == 5 and np.is_busday(dates_of(self.times(np.arange(5)))).all():
            return "working day"
        for name, size in _UNITS.get(self.unit, ()):
            if self.size % size == 0:
                return name if self.size == size else f"{self.size // size:.0f} {name}s"
        return "step"

    @property
    def step_noun(self) -> str:
        """One word for a step, that can be counted."""
        return "step" if self.step_name[0].isdigit() else self.step_name

    def counted(self, steps: int) -> str:
        return f"{steps:,} {self.step_noun}{'s' * (steps != 1)}"

    def a_season_ago(self, season: int) -> str:
        """Such as "the same week last year"."""
        when = {"day": "the day before", "week": "last week", "year": "last year"}
        period = next((name for name, steps in self.periods.items() if steps == season), None)
        noun = "time" if self.step_noun == "step" else self.step_noun.removeprefix("working ")
        return f"the same {noun} {when[period]}" if period else f"the value {self.counted(season)} before"

    def spelled(self, times: np.ndarray) -> list[str]:
        """In ISO 8601."""
        if not self.has_calendar:
            return [f"{time:.15g}" for time in times.tolist()]
        in_days = self.unit == "months" or not (self.size % DAY or self.anchor % DAY)
        return np.datetime_as_string(moments_of(times), "D" if in_days else "s").tolist()

    @property
    def _steps_in_full_week(self) -> int:
        return round(WEEK / self.size)

    @property
    def _steps_in_day(self) -> float:
        """0 if the days differ."""
        if not self.slots:
            return DAY / self.size
        by_day = np.bincount((self.times(np.arange(len(self.slots))) // DAY % 7).astype(np.intp))
        return float(by_day.max()) if len(set(by_day[by_day > 0])) == 1 else 0.0


def moments_of(times: np.ndarray) -> np.ndarray:
    return np.rint(times).astype(np.int64).astype("M8[s]")


def dates_of(times: np.ndarray) -> np.ndarray:
    return moments_of(times).astype("M8[D]")


def months_of(times: np.ndarray) -> np.ndarray:
    """Since January 1970."""
    return moments_of(times).astype("M8[M]").astype(np.int64)


def month_starts(months: np.ndarray) -> np.ndarray:
    return seconds_of(months.astype(np.int64).astype("M8[M]"))


def seconds_of(moments: np.ndarray) -> np.ndarray:
    return moments.astype("M8[s]").astype(np.float64)


def weekdays_of(times: np.ndarray) -> np.ndarray:
    """Monday is 0."""
    return (times // DAY + 3) % 7


def days_into(period: Literal["M", "Y"], times: np.ndarray) -> np.ndarray:
    """Whole days since the month or the year began."""
    dates = dates_of(times)
    return (dates - dates.astype(f"M8[{period}]")).astype(np.int64)
