"""Finding the grid that some times lie on: its step, its day of the month, and the parts of the week that it skips."""

from dataclasses import replace

import numpy as np

from .history.grid import DAY, HOUR, LAST_DAY, MINUTE, WEEK, Grid, days_into, months_of

_ROUND_STEPS = np.array([1, 2, 5, 10, 15, 30, *(MINUTE * n for n in (1, 2, 5, 10, 15, 20, 30)), HOUR, DAY, WEEK])
_SELDOM, _USUALLY = 0.15, 0.5  # of the weeks, in which a time of the week has a row


def grid_of(times: np.ndarray, has_calendar: bool) -> Grid:
    """`times` are distinct and sorted. Whether they all lie on it is not checked."""
    gaps = np.diff(times) if len(times) > 1 else np.array([DAY if has_calendar else 1.0])
    if not has_calendar:
        return Grid("numbers", _commonest(gaps.round(9)), float(times[0]))
    if np.median(gaps) > 27 * DAY and np.mean(gaps % WEEK == 0) < 0.9:
        return _of_months(times)
    size = _commonest(gaps.round())
    if np.mean(gaps.round() == size) < 0.3:  # stamps that wobble, as a sensor's do
        size = float(np.median(gaps))
        nearest = _ROUND_STEPS[np.abs(np.log(_ROUND_STEPS / size)).argmin()]
        size = float(nearest) if abs(nearest / size - 1) < 0.1 else size
    size = size or float(np.median(gaps))
    unit = DAY if size >= DAY and size % DAY == 0 and len(np.unique(times % DAY)) > 2 else min(size, MINUTE)
    phase = _commonest((times // unit if unit == DAY else np.rint(times / unit)) * unit % size)
    grid = Grid("seconds", size, float(np.rint((times[0] - phase) / size) * size + phase))
    return _with_slots(grid, times) if size <= DAY and WEEK % size == 0 else grid


def _of_months(times: np.ndarray) -> Grid:
    months = months_of(times)
    size = max(1, int(_commonest(np.diff(months))))
    plain = Grid("months", size, float(months[0] + _commonest((months - months[0]) % size)))
    days = (int(_commonest(days_into("M", times))) + 1, 1, LAST_DAY)
    grids = [replace(plain, day=day) for day in days]
    grids += [replace(plain, day=1, weekend_roll="forward"), replace(plain, day=LAST_DAY, weekend_roll="backward")]
    return max(grids, key=lambda grid: np.sum(grid.times(grid.places(times)) // DAY == times // DAY))


def _with_slots(grid: Grid, times: np.ndarray) -> Grid:
    in_week = round(WEEK / grid.size)
    steps = np.unique(grid.places(times))
    if (weeks := (np.ptp(steps) + 1) / in_week) < 1.5:
        return grid
    shares = np.bincount(steps % in_week, minlength=in_week) / weeks
    open_slots = np.flatnonzero(shares > _SELDOM)
    if len(open_slots) in (0, in_week) or np.median(shares[open_slots]) < _USUALLY:
        return grid
    # Whole hours are shut, whereas gaps leave out single steps here and there.
    if len(open_slots) > 0.9 * in_week and weeks < 8:
        return grid
    return replace(grid, slots=tuple(open_slots.tolist()))


def _commonest(values: np.ndarray) -> float:
    distinct, counts = np.unique(values, return_counts=True)
    return float(distinct[counts.argmax()])
