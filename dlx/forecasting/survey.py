"""Finding what makes a table a set of series: its time, and the columns that tell its series apart."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..checks import names
from ..data.columns import Column
from ..data.loading.periods import period_numbers
from ..data.parsing.cells import missing_levels
from ..errors import InputError
from .history.grid import DAY, Grid
from .history.records import OFF_THE_GRID, combinations
from .history.times import TimePart, joined
from .steps import grid_of

Values = Callable[[Column], np.ndarray]

_UNITS = ("year", "half", "quarter", "month", "week", "day", "hour", "minute")  # in the order of names.TIME_UNITS
_MOST = {"half": 2, "quarter": 4, "month": 12, "week": 53, "day": 366, "hour": 24, "minute": 59}
_YEARS, _UNIX = (1500, 2300), (3e8, 4e9)
_SAMPLED_ROWS, _LEAST_MOMENTS = 30_000, 12
_MOST_KEYS, _MOST_CANDIDATES, _MOST_TIMES = 6, 24, 4


class Keys(NamedTuple):
    names: list[str]
    repeats: float  # the share of the rows that still repeat a series and time


class Layout(NamedTuple):
    parts: tuple[TimePart, ...]
    times: np.ndarray  # of each row
    grid: Grid
    is_even: bool  # whether every time lies on the grid
    keys: Keys


def layout_of(
    columns: Sequence[Column], values: Values, time: Sequence[str] = (), keys: list[str] | None = None
) -> Layout | None:
    """The likeliest that has one row for each series and time, or else the nearest to that. Either may be given."""
    by_name, tried = {column.name: column for column in columns}, []
    if not by_name.keys() >= {*time}:
        return None
    for candidate in [list(time)] if time else islice(_time_candidates(columns, values), _MOST_TIMES):
        of_time = [by_name[name] for name in candidate]
        parts = list(map(values, of_time))
        try:
            units = units_of(of_time, parts)
        except InputError:
            if time:
                raise
            continue
        times = joined(units, parts)
        if len(distinct := np.unique(times[timed := ~np.isnan(times)])) < (1 if time else min(3, len(times))):
            continue
        grid = grid_of(distinct, units[0] != "number")
        steps, others = grid.steps_from_anchor(distinct), [each for each in columns if each not in of_time]
        is_even = bool((np.abs(steps - np.rint(steps)) <= OFF_THE_GRID).all())
        found = Keys(keys or [], 0.0)
        if keys is None and is_even:
            found = _keys_of(grid.places(times[timed]), others, partial(_where, values, timed))
        tried.append(Layout(tuple(map(TimePart, of_time, units, strict=True)), times, grid, is_even, found))
        if is_even and not found.repeats:
            break
    return min(tried, key=lambda layout: (not layout.is_even, round(layout.keys.repeats, 1)), default=None)


def in_order(column: Column, values: np.ndarray) -> np.ndarray:
    """A column's values, with the numbers of a category's levels if it is named as a part of a time: 3 for March."""
    if column.kind != "category" or not names.says(column.name, names.TIME):
        return values
    numbers = period_numbers(column.levels)
    is_period = np.isnan(numbers) <= missing_levels(column.levels)
    return np.append(numbers, np.nan)[values.astype(np.intp)] if column.levels and is_period.all() else values


def units_of(columns: Sequence[Column], parts: Sequence[np.ndarray]) -> list[str]:
    """What each of a time's columns counts."""
    units = [_first_unit(columns[0], parts[0][~np.isnan(parts[0])], alone=len(columns) == 1)]
    for column, values in zip(columns[1:], parts[1:], strict=True):
        known = values[~np.isnan(values)]
        by_range = next((unit for unit, most in _MOST.items() if known.max(initial=0) <= most), None)
        unit = (
            "clock" if column.notation else _unit_by_name(column.name) or ("hour" if units[0] == "date" else by_range)
        )
        fits = unit == "clock" or (unit in _MOST and 0 <= known.min(initial=0) <= known.max(initial=0) <= _MOST[unit])
        if units[0] not in ("year", "date", "yyyymmdd") or not unit or not fits:
            raise InputError(
                f"split.time: {' and '.join(repr(column.name) for column in columns)} do not make up a time. A "
                "forecast takes a year or a date and then its smaller parts, such as [year, month] or [date, hour], "
                "or else one column that numbers the steps."
            )
        units.append(unit)
    return units


def _time_candidates(columns: Sequence[Column], values: Values) -> Iterator[list[str]]:
    """The columns that could make up the time, the likeliest first."""
    usable = [column for column in columns if not names.says(column.name, names.ORIGIN)]
    by_unit: dict[str, str] = {}
    for column in usable:
        if column.kind != "date" and (unit := "clock" if column.notation else _unit_by_name(column.name)):
            by_unit.setdefault(unit, column.name)
    within_day = [by_unit["clock"]] if "clock" in by_unit else [by_unit[u] for u in ("hour", "minute") if u in by_unit]
    dates = [column for column in columns if column.kind == "date"]
    for date in sorted(dates, key=lambda date: (date not in usable, -len(np.unique(values(date))))):
        if within_day and not np.nansum(values(date) % DAY):
            yield [date.name, *within_day]
        yield [date.name]
    if "year" in by_unit:
        for smaller in (("month", "day"), ("month",), ("week",), ("quarter",), ("half",), ("day",)):
            if by_unit.keys() >= {*smaller}:
                parts = [by_unit[unit] for unit in ("year", *smaller)]
                yield from [[*parts, *within_day]] if within_day and "day" in smaller else []
                yield parts
    numbers = [column for column in usable if column.kind == "number" and names.says(column.name, names.TIME | {"ds"})]
    yield from ([column.name] for column in sorted(numbers, key=lambda column: -len(np.unique(values(column)))))


def _keys_of(places: np.ndarray, columns: Sequence[Column], values: Values) -> Keys:
    """The fewest columns that leave one row for each series and time, and whose series are long and unbroken."""
    moments = np.unique(places, return_inverse=True)[1]
    if moments.max() + 1 == len(moments):
        return Keys([], 0.0)
    # A stretch of the latest times shows the keys of most large tables.
    since = min(moments.max() + 1 - _LEAST_MOMENTS, np.quantile(moments, max(0, 1 - _SAMPLED_ROWS / len(moments))))
    sample = np.flatnonzero(moments >= since)
    likeliest = sorted(
        columns, key=lambda each: each.kind != "category" and not names.says(each.name, names.IDENTIFIER)
    )
    coded = (column for column in likeliest if column.kind == "category" or _is_code(column, values(column)[sample]))
    candidates = list(islice(coded, _MOST_CANDIDATES))

    def codes(rows: np.ndarray, among: Sequence[Column]) -> dict[str, np.ndarray]:
        return {column.name: np.unique(values(column)[rows], return_inverse=True)[1] for column in among}

    found = _search(moments[sample], codes(sample, candidates))
    if len(sample) == len(moments) or found.repeats:
        return found
    chosen = codes(everything := np.arange(len(moments)), [each for each in candidates if each.name in found.names])
    unique = _Grouping.of(moments, list(chosen.values())).cells == len(moments)
    return found if unique else _search(moments, codes(everything, candidates))


def is_fixed_within(series: np.ndarray, values: np.ndarray) -> bool:
    """Empty cells aside."""
    given, example = ~np.isnan(values), np.zeros(series.max() + 1)
    example[series[given]] = values[given]
    return bool((example[series[given]] == values[given]).all())


class _Grouping(NamedTuple):
    cells: int  # distinct pairs of a series and a time
    density: float  # the share of the times within a series' life at which it has a row
    length: float  # rows in a series

    @classmethod
    def of(cls, moments: np.ndarray, codes: Sequence[np.ndarray]) -> _Grouping:
        width = int(moments.max()) + 1
        series, moment = np.divmod(np.unique(combinations(codes, len(moments)) * width + moments), width)
        firsts = np.flatnonzero(np.diff(series, prepend=-1))
        lives = np.maximum.reduceat(moment, firsts) - moment[firsts] + 1
        return cls(len(series), len(series) / lives.sum(), len(series) / len(firsts))


def _search(moments: np.ndarray, codes: Mapping[str, np.ndarray]) -> Keys:
    def grouped(chosen: Sequence[str]) -> _Grouping:
        return _Grouping.of(moments, [codes[name] for name in chosen])

    chosen: list[str] = []
    now = grouped(chosen)
    while now.cells < len(moments) and len(chosen) < _MOST_KEYS:
        tried = {name: grouped([*chosen, name]) for name in codes if name not in chosen}
        # A measurement tells rows apart too, but breaks the series into scraps.
        fitting = {
            name: then
            for name, then in tried.items()
            if then.cells > now.cells
            and then.length >= 3
            and then.density * then.cells > 0.95 * now.density * now.cells
        } or {name: then for name, then in tried.items() if then.cells > 1.3 * now.cells and then.length >= 8}
        if not fitting:
            break
        chosen.append(best := max(fitting, key=lambda name: fitting[name].cells * fitting[name].density ** 2))
        now = fitting[best]
    for name in list(chosen):
        if grouped(others := [other for other in chosen if other != name]).cells == now.cells:
            chosen = others
    return Keys(chosen, 1 - now.cells / len(moments))


def _where(values: Values, rows: np.ndarray, column: Column) -> np.ndarray:
    return values(column)[rows]


def _is_code(column: Column, values: np.ndarray) -> bool:
    return column.kind == "number" and not column.notation and not np.nansum(values % 1)


def _unit_by_name(name: str) -> str | None:
    """Only for a name that says nothing else, so that `day_of_week` and `hours_open` are no parts."""
    words = [word for word in names.words_of(name) if word not in ("no", "num", "number", "nr", "id", "of")]
    found = [unit for unit, spellings in zip(_UNITS, names.TIME_UNITS, strict=True) if not spellings.isdisjoint(words)]
    return found[0] if len(found) == 1 else None


def _first_unit(column: Column, values: np.ndarray, alone: bool) -> str:
    if column.kind == "date":
        return "date"
    low, high, whole = values.min(initial=np.inf), values.max(initial=0), not (values % 1).any()
    for unit, digits in (("yyyymmdd", 10_000), ("yyyymm", 100)):
        in_years, months = _YEARS[0] <= low / digits and high / digits <= _YEARS[1], values * 100 // digits % 100
        if whole and in_years and np.isin(months, np.arange(1, 13)).all():
            return unit
    if whole and _YEARS[0] <= low and high <= _YEARS[1] and (not alone or _unit_by_name(column.name) == "year"):
        return "year"
    return "unix" if _UNIX[0] < low and high < _UNIX[1] else "number"
