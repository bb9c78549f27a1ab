"""From a table's records to a History, and the joining of later files to one."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ... import limits
from ...data.columns import Column
from ...data.parsing.cells import Text
from ...errors import InputError
from .grid import DAY, HOUR, months_of, weekdays_of
from .history import History
from .records import Records, Sheet
from .schema import SeriesSchema

_CHANGING_MONTHS = (2, 3, 8, 9, 10)  # from 0: in which clocks go back, in the south and in the north
_SPARSEST, _FEW_CELLS = 200, 1000  # cells of the grid for each row; and those that any table may have


def history_of(sheet: Sheet, schema: SeriesSchema) -> History:
    """It ends with the last value of the target. Later rows can only give known columns."""
    records = _checked(sheet, schema)
    target = records.values(schema.target)
    if not len(places := records.places[~np.isnan(target)]):
        raise InputError(f"{sheet.table.label} has no value in {schema.target.name!r}, so there is no history.")
    first, length = int(places.min()), int(np.ptp(places)) + 1
    width = min(int(records.places.max()) - first + 1, length + limits.HORIZON)
    _require_room(records, schema, places)
    latest = np.full(records.count, -np.inf)
    if (zones := sheet.zones(schema.time_parts[0].column)) is not None:
        np.maximum.at(latest, records.series, records.places)
        zones = _by_series(records, np.where(records.places == latest[records.series], zones[records.rows], np.nan))
    return History(
        schema,
        first,
        _spread(records, schema.target, first, length),
        records.keys,
        {column.name: _by_series(records, records.given(column)) for column in schema.descriptors},
        {column.name: _spread(records, column, first, length) for column in schema.past}
        | {column.name: _spread(records, column, first, width) for column in schema.known},
        zones,
        records.warnings,
    )


def with_future(history: History, sheet: Sheet, horizon: int) -> History:
    """With the known columns of the coming steps. A file that lacks some keys holds for every series that it fits."""
    keys = tuple(key for key in history.schema.keys if key.name in sheet.cells)
    schema, start = replace(history.schema, keys=keys), history.first_place + history.length
    if (absent := [key.name for key in history.schema.keys if key not in keys]) and Records.of(sheet, schema).repeats():
        raise InputError(f"{sheet.table.label} has several rows for one time, and lacks the column {absent[0]!r}.")
    records, varying = _checked(sheet, schema), dict(history.varying)
    if not ((records.places >= start) & (records.places < start + horizon)).any():
        first, last = (history.spelled(history.length + step) for step in (0, horizon - 1))
        raise InputError(f"{sheet.table.label} has no row from {first} to {last}, the times that are forecast.")
    series = matching_series(history.keys, records.keys, history.count)
    for column in history.schema.known:
        coming = _spread(records, column, start, horizon)[series]
        varying[column.name] = values = widened(varying[column.name], history.length + horizon)
        np.copyto(values[:, history.length :], coming, where=(series >= 0)[:, None] & ~np.isnan(coming))
    return replace(history, varying=varying, warnings=history.warnings + records.warnings)


def continued(history: History, sheet: Sheet) -> History:
    """With the file's values of the target after its end, and of any other columns that the file has."""
    schema = history.schema
    records, start = _checked(sheet, schema), history.first_place + history.length
    places = records.places[~np.isnan(records.values(schema.target))]
    if not len(places := places[places >= start]):
        raise InputError(
            f"{sheet.table.label} has no value of {schema.target.name!r} after {history.spelled(history.length - 1)}, "
            "where the run's history ends. The model has learnt from all rows up to there, so they cannot test it."
        )
    _require_room(records, schema, np.append(places, start))
    series, warnings = matching_series(history.keys, records.keys, history.count), list(records.warnings)
    if earlier := int((records.places < start).sum()):
        warnings.append(f"Left out {earlier:,} of the rows, since they lie within the run's own history.")
    if unknown := records.count - len(set(series[series >= 0].tolist())):
        warnings.append(f"Left out {unknown:,} series that the run's history does not have.")

    def extended(values: np.ndarray, column: Column) -> np.ndarray:
        values = widened(values, int(places.max()) + 1 - history.first_place)
        if column.name in sheet.cells:
            later = _spread(records, column, start, values.shape[1] - history.length)
            values[series >= 0, history.length :] = later[series[series >= 0]]
        return values

    varying = {column.name: extended(history.varying[column.name], column) for column in schema.known + schema.past}
    return replace(history, values=extended(history.values, schema.target), varying=varying, warnings=warnings)


def matching_series(wanted: Mapping[str, Text], among: Mapping[str, Text], count: int) -> np.ndarray:
    """For each of `count` wanted series, its number among the others by their keys, or −1."""
    if not among:
        return np.zeros(count, np.intp)
    numbers = {codes: number for number, codes in enumerate(zip(*(text.codes for text in among.values()), strict=True))}
    recoded = (
        Column(name, "category", tuple(map(str.strip, text.values))).codes_of(wanted[name].values)[wanted[name].codes]
        for name, text in among.items()
    )
    return np.array([numbers.get(codes, -1) for codes in zip(*recoded, strict=True)], np.intp)


def widened(values: np.ndarray, width: int) -> np.ndarray:
    """A copy with exactly this many moments."""
    return np.pad(values[:, :width], [(0, 0), (0, max(0, width - values.shape[1]))], constant_values=np.nan)


def _checked(sheet: Sheet, schema: SeriesSchema) -> Records:
    records = Records.of(sheet, schema)
    if not (repeats := records.repeats()):
        return records
    earlier, later = repeats
    if _clocks_went_back(schema, records.places[later], records.series[later]):
        note = "Where the clocks went back, an hour came twice. Its two values were averaged."
        return replace(records, warnings=[*records.warnings, note])
    first, second = (sheet.table.place(int(records.rows[pair[0]])) for pair in repeats)
    keys = [f"{name} {text.values[text.codes[records.series[earlier[0]]]]!r}" for name, text in records.keys.items()]
    time = schema.grid.spelled(schema.grid.times(records.places[earlier[:1]]))[0]
    which = f"of {' and '.join(keys)}" if keys else repr(schema.target.name)
    more = f", and {len(later) - 1:,} more rows repeat others" * (len(later) > 1)
    raise InputError(
        f"{sheet.table.label}: the series {which} has two rows for {time} ({first} and {second}){more}. A forecast "
        "needs one row for each series and time. Add them up or remove one. If a column tells them apart, list it in "
        "forecast.series."
    )


def _clocks_went_back(schema: SeriesSchema, places: np.ndarray, series: np.ndarray) -> bool:
    """Whether all these repeats could be of the one hour a year that comes twice, on a weekend's night."""
    grid = schema.grid
    if grid.unit != "seconds" or grid.size > HOUR:
        return False
    times = grid.times(places) + HOUR  # so that Saturday's last hour is Sunday's first
    at_night = (weekdays_of(times) == 6) & (times % DAY < 5 * HOUR) & np.isin(months_of(times) % 12, _CHANGING_MONTHS)
    _, in_a_year = np.unique(np.column_stack([series, months_of(times) // 12]), axis=0, return_counts=True)
    return bool(at_night.all() and in_a_year.max() <= HOUR / grid.size)


def _require_room(records: Records, schema: SeriesSchema, places: np.ndarray) -> None:
    """A mistyped year would otherwise stretch the grid over centuries, or make every series seem to have ended."""
    grid, length, distinct = schema.grid, int(np.ptp(places)) + 1, np.unique(places)
    first, last = grid.spelled(grid.times(distinct[[0, -1]]))
    span = f"{records.sheet.table.label} runs from {first} to {last}"
    if length > max(_FEW_CELLS, _SPARSEST * len(distinct)):
        raise InputError(f"{span}, and nearly every {grid.step_noun} between has no row. Check those two times.")
    cells = records.count * length * (1 + len(schema.known) + len(schema.past))
    fix = "Check those two times, or leave out old rows, some series or some columns."
    limits.require_at_most(cells, limits.SERIES_CELLS, f"{span}. Series × steps × columns", fix)


def _by_series(records: Records, values: np.ndarray) -> np.ndarray:
    by_series, given = np.full(records.count, np.nan), ~np.isnan(values)
    by_series[records.series[given]] = values[given]
    return by_series


def _spread(records: Records, column: Column, first: int, width: int) -> np.ndarray:
    """(series, width) from this place on. Of two numbers for one cell it takes the mean, and of categories the last."""
    values, moments = records.values(column), records.places - first
    kept = (moments >= 0) & (moments < width) & ~np.isnan(values)
    cells, values = records.series[kept] * width + moments[kept], values[kept]
    spread = np.full(records.count * width, np.nan)
    spread[cells] = values
    if column.kind != "category" and np.count_nonzero(~np.isnan(spread)) < len(cells):
        spread[cells] = np.bincount(cells, values)[cells] / np.bincount(cells)[cells]
    return spread.reshape(records.count, width)
