"""What the calendar says of a time."""

import numpy as np

from ..history.grid import DAY, HOUR, Grid, days_into, month_starts, months_of, weekdays_of

_NEAR_EASTER = 10  # days


def calendar_of(grid: Grid, times: np.ndarray) -> dict[str, np.ndarray]:
    """By the words for each. Only what tells this grid's times apart."""
    if not grid.has_calendar:
        return {}
    found = {}
    if "year" in grid.periods or grid.unit == "seconds":
        found["the time of year"] = days_into("Y", times)
    if grid.unit == "seconds":
        found["the day of the month"] = days_into("M", times)
        found["the days from Easter"] = np.clip((times - easter(times)) // DAY, -_NEAR_EASTER, _NEAR_EASTER)
        found |= {"the day of the week": weekdays_of(times)} if grid.size < 7 * DAY else {}
        found |= {"the time of day": times % DAY / HOUR} if grid.size < DAY else {}
    return found


def easter(times: np.ndarray) -> np.ndarray:
    """The Western Easter Sunday of each time's year, by the anonymous Gregorian algorithm."""
    year = months_of(times) // 12 + 1970
    golden, (century, within) = year % 19, np.divmod(year, 100)
    full_moon = (19 * golden + century - century // 4 - (century - (century + 8) // 25 + 1) // 3 + 15) % 30
    to_sunday = (32 + 2 * (century % 4) + 2 * (within // 4) - full_moon - within % 4) % 7
    after_22_march = full_moon + to_sunday - 7 * ((golden + 11 * full_moon + 22 * to_sunday) // 451)
    return month_starts((year - 1970) * 12 + 2) + (21 + after_22_march) * DAY


def a_year_before(times: np.ndarray) -> np.ndarray:
    """The same date and time of day."""
    months = months_of(times)
    return times - month_starts(months) + month_starts(months - 12)
