"""A table's rows as a schema reads them: each one's series, place and values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...data.columns import Column
from ...data.loading.cell_reader import CellReader
from ...data.loading.periods import period_numbers
from ...data.parsing.cells import Cells, Text, merge_spellings, missing_levels
from ...data.parsing.stand_ins import blanked
from ...data.readers.table import Table
from ...errors import InputError
from .schema import SeriesSchema
from .times import TimePart, joined, without_zones

OFF_THE_GRID = 0.3  # of a step


@dataclass(frozen=True, eq=False)
class Sheet:
    """Whole columns of raw cells, under the names that the schema knows them by."""

    table: Table  # for saying where a cell is
    cells: dict[str, Cells]
    reader: CellReader

    def values(self, column: Column) -> np.ndarray:
        with self.table.locating(column.name):
            return blanked(self.reader.values(column, self.cells[column.name]).astype(np.float64), column.stand_ins)

    def text(self, name: str) -> Text:
        cells = self.cells[name]
        assert isinstance(cells, Text)
        return cells

    def times(self, parts: Sequence[TimePart]) -> np.ndarray:
        return joined([part.unit for part in parts], [self.time_part(part.column) for part in parts])

    def zones(self, column: Column) -> np.ndarray | None:
        """Each row's seconds ahead of UTC, if the column says."""
        if column.kind != "date" or without_zones(text := self.text(column.name)).values == list(text.values):
            return None
        return self.time_part(column) - self.values(column)

    def time_part(self, column: Column) -> np.ndarray:
        if column.kind == "number":
            return self.values(column)
        text = self.text(column.name)
        with self.table.locating(column.name):
            if column.kind == "date":
                return self.reader.values(column, without_zones(text))
            numbers = period_numbers(text.values)
            if (unread := np.isnan(numbers) & ~missing_levels(text.values)).any():
                raise text.fault(unread, "is no date or number, so it cannot be a time. Correct it, or set split.time.")
        return numbers[text.codes]


@dataclass(frozen=True, eq=False)
class Records:
    """The rows that have a time on the grid."""

    sheet: Sheet
    rows: np.ndarray  # their numbers in the table
    places: np.ndarray
    series: np.ndarray  # numbered in the order that they first come
    keys: dict[str, Text]  # each series' cell
    warnings: list[str]

    @classmethod
    def of(cls, sheet: Sheet, schema: SeriesSchema) -> Records:
        grid, times, warnings = schema.grid, sheet.times(schema.time_parts), []
        if not len(rows := np.flatnonzero(~np.isnan(times))):
            raise InputError(f"{sheet.table.label} has no row with a time.")
        if untimed := len(times) - len(rows):
            warnings.append(f"Left out {_rows(untimed)} with no time.")
        steps = grid.steps_from_anchor(times[rows])
        if (off := np.abs(steps - np.rint(steps)) > OFF_THE_GRID).any():
            raise InputError(
                f"{sheet.table.label}, {sheet.table.place(int(rows[off.argmax()]))}: its time falls between the steps "
                f"of the others, which come every {grid.step_name}. A forecast needs evenly spaced times. Correct "
                "it, or add up the rows of each hour, day or month first."
            )
        if not (counts := grid.counts(times[rows])).all():
            first = sheet.table.place(int(rows[counts.argmin()]))
            warnings.append(
                f"Left out {_rows(int((~counts).sum()))}, from {first} on, at times of the week that seldom have any."
            )
            if not len(rows := rows[counts]):
                raise InputError(f"{sheet.table.label} has no row at the times of the week that the series have.")
        places = grid.places(times[rows])
        cells = {key.name: sheet.text(key.name) for key in schema.keys}
        merged = cls._keyed(sheet, rows, places, {name: merge_spellings(text) for name, text in cells.items()})
        # `a1` and `A1` are one series, unless both have a row at one time.
        if any(len(merged.keys[name].values) < len(text.values) for name, text in cells.items()) and merged.repeats():
            merged = cls._keyed(sheet, rows, places, cells)
        return replace(merged, warnings=warnings)

    @classmethod
    def _keyed(cls, sheet: Sheet, rows: np.ndarray, places: np.ndarray, cells: Mapping[str, Text]) -> Records:
        series = combinations([text.codes[rows] for text in cells.values()], len(rows))
        _, first_rows = np.unique(series, return_index=True)
        series = np.argsort(np.argsort(first_rows))[series]
        keys = {name: Text(text.values, text.codes[rows[np.sort(first_rows)]]) for name, text in cells.items()}
        return cls(sheet, rows, places, series, keys, [])

    @property
    def count(self) -> int:
        """Of series."""
        return int(self.series.max()) + 1

    def values(self, column: Column) -> np.ndarray:
        return self.sheet.values(column)[self.rows]

    def given(self, column: Column) -> np.ndarray:
        """The same, with NaN for a category's empty cells too."""
        values = self.values(column)
        if column.kind == "category":
            text = self.sheet.text(column.name)
            values[missing_levels(text.values)[text.codes[self.rows]]] = np.nan
        return values

    def repeats(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Pairs of records of one series and place: the earlier of each, and the later."""
        cell = self.series * (np.ptp(self.places) + 1) + (self.places - self.places.min())
        order = np.argsort(cell, kind="stable")
        again = np.flatnonzero(np.diff(cell[order]) == 0)
        return (order[again], order[again + 1]) if len(again) else None


def combinations(codes: Sequence[np.ndarray], rows: int) -> np.ndarray:
    """Each row's number among the distinct combinations of these whole numbers, none of which is negative."""
    combined = np.zeros(rows, np.int64)
    for column in codes:
        combined = np.unique(combined * (int(column.max()) + 1) + column, return_inverse=True)[1]
    return combined


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"
