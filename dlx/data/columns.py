"""What a model's inputs are, and how new cells become their values."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError, listing
from .cells import CellError, Cells, Text, category_key, level_codes, match_name, missing_levels, unpadded
from .dates import POSIX_LAST_YEAR, date_cells, read_dates
from .durations import read_durations
from .numerals import Numbers, number_cells, read_numbers, require_usable
from .readers.table import Block, Table

UNSEEN = -1
_FAR = 3  # times the training values' whole span
_FIX = "Correct it, or leave the cell empty."


@dataclass(frozen=True)
class Column:
    """A column's values are its numbers, its dates as seconds since 1970, or positions in `levels`."""

    name: str
    kind: str  # number | date | category
    levels: tuple[str, ...] = ()
    style: str = ""  # the decimal mark or date order of the training file
    last_year: int = POSIX_LAST_YEAR  # that a year of two digits can be
    seen: tuple[float, float] | None = None  # the least and the greatest value in training
    format_1: bool = False  # read as the first release did

    @cached_property
    def codes(self) -> dict[str, int]:
        return level_codes(self.levels)

    def codes_of(self, values: Sequence[str]) -> np.ndarray:
        return np.array([self._code_of(value.strip()) for value in values], np.intp)

    def _code_of(self, value: str) -> int:
        if value in self._exact:
            return self._exact[value]
        key = category_key(value)
        return self.codes.get(key, self._unpadded.get(unpadded(key), UNSEEN))

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _unpadded(self) -> dict[str, int]:
        """Codes lose their leading zeros on the way through a spreadsheet, or gain them."""
        return {} if self.format_1 else {unpadded(key): code for key, code in self.codes.items() if key.isdigit()}


@dataclass(frozen=True)
class Inputs:
    """Either a table's columns, or images of one (height, width, channels)."""

    columns: tuple[Column, ...] = ()
    image: tuple[int, int, int] | None = None
    deep: bool = False  # image files of over 8 bits, whose values are taken as they are

    def positions(self, *kinds: str) -> np.ndarray:
        """Of the columns of these kinds."""
        return np.flatnonzero(np.isin(self._kinds, kinds))

    def recoder(self, wanted: "Inputs") -> Callable[[np.ndarray], np.ndarray]:
        """Renumbers a block's categories in place, as `wanted` numbers them. It may know fewer levels."""
        pairs = enumerate(zip(self.columns, wanted.columns, strict=True))
        # The last entry is for a level that is unseen already.
        tables = {i: np.append(new.codes_of(own.levels), UNSEEN) for i, (own, new) in pairs if own.levels != new.levels}

        def recode(block: np.ndarray) -> np.ndarray:
            for index, table in tables.items():
                block[:, index] = table[block[:, index].astype(np.intp)]
            return block

        return recode

    @cached_property
    def _kinds(self) -> np.ndarray:
        return np.array([column.kind for column in self.columns], str)

    def find(self, names: Sequence[str], source: str) -> list[tuple[str, Column]]:
        """Each column with its name in a new table, whatever their order."""
        present = set(names)
        found = [c.name if c.name in present else match_name(c.name, names) for c in self.columns]
        if absent := [repr(column.name) for column, name in zip(self.columns, found, strict=True) if name is None]:
            raise InputError(
                f"{source} lacks columns that the model needs: {listing(absent)}. It has: {listing(names)}."
            )
        return [(name, column) for name, column in zip(found, self.columns, strict=True) if name is not None]


class CellReader:
    """Reads one new file's cells as known columns, block after block."""

    def __init__(self, decimal: str = "", date_order: str = "") -> None:
        self.decimal, self.date_order = decimal, date_order
        self.orders: dict[str, str] = {}
        self.unseen: Counter[str] = Counter()  # cells of no known category, by column
        self.far_out: Counter[str] = Counter()
        self.filled: dict[str, bool] = {}  # whether each column has had a value

    def rows(
        self,
        table: Table,
        block: Block,
        columns: Sequence[tuple[str, Column]],
        first_row: int,
        cells_of: Callable[[Any, str, str], Cells],
    ) -> np.ndarray:
        """Values (rows, columns) for what `Inputs.find` found. `cells_of` unpacks one, given its kind and mark."""
        by_column = np.empty((len(columns), len(block[columns[0][0]])))
        for (name, column), out in zip(columns, by_column, strict=True):
            with table.locating(name, first_row):
                out[:] = self.values(column, cells_of(block[name], column.kind, self.mark(column)))
        self._watch(by_column, [column for _, column in columns])
        return by_column.T

    def values(self, column: Column, cells: Cells) -> np.ndarray:
        if not isinstance(cells, Text):
            return require_usable(cells)
        if column.kind == "category":
            codes = column.codes_of(cells.values)[cells.codes]
            self.unseen[column.name] += int((codes == UNSEEN).sum())
            if not self.filled.get(column.name):
                self.filled[column.name] = not missing_levels([*column.levels, *cells.values])[
                    len(column.levels) :
                ].all()
            return codes
        if column.kind == "number":
            return require_usable(number_cells(cells, self._numbers(column, cells.values), _FIX))

        earlier = self.orders.get(column.name)
        dates = read_dates(cells.values, earlier or self.date_order or column.style, column.last_year)
        if dates.order and self.orders.setdefault(column.name, dates.order) != dates.order:
            raise CellError(
                0, f"dates from here on are {dates.order}, but earlier ones read as {earlier}. Use one order."
            )
        return date_cells(cells, dates, _FIX)

    def mark(self, column: Column) -> str:
        """The decimal mark to expect: the one that this file shows, or else the training file's."""
        undecided = self.decimal in ("", "unsure") and not column.format_1
        return column.style if undecided and column.kind == "number" and column.style else self.decimal

    def warnings(self) -> list[str]:
        found = {
            "These columns are empty in every row, so the model has had to do without them": [
                name for name, filled in sorted(self.filled.items()) if not filled
            ],
            "Cells far outside what training saw, perhaps in other units, make their predictions unreliable": [
                f"{name} ({count:,})" for name, count in self.far_out.items() if count
            ],
            "Cells with a new or rare category were read as 'other'": [
                f"{name} ({count:,})" for name, count in self.unseen.items() if count
            ],
        }
        return [f"{problem}: {listing(names)}." for problem, names in found.items() if names]

    def _numbers(self, column: Column, values: Sequence[str]) -> Numbers:
        numbers = read_numbers(values, self.mark(column))
        if numbers.ambiguous is not None and column.style:
            numbers = read_numbers(values, column.style)
        if numbers.bad.any() and not (seconds := read_durations(values)).bad.any():
            return seconds
        return numbers

    def _watch(self, by_column: np.ndarray, columns: Sequence[Column]) -> None:
        if not by_column.size:
            return
        lows, highs = np.fmin.reduce(by_column, axis=1).tolist(), np.fmax.reduce(by_column, axis=1).tolist()
        for column, values, low, high in zip(columns, by_column, lows, highs, strict=True):
            if column.kind != "category":
                self.filled[column.name] = self.filled.get(column.name, False) or low <= high
            if column.seen:
                least, greatest = column.seen
                margin = _FAR * (greatest - least)
                if low < least - margin or high > greatest + margin:
                    self.far_out[column.name] += int(np.sum((values < least - margin) | (values > greatest + margin)))
