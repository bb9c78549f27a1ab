"""What a model's inputs are, and how new cells become their values."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError, listing
from .cells import CellError, Cells, Text, category_key, level_codes, match_name
from .dates import date_cells, read_dates
from .numerals import number_cells, read_numbers, require_usable
from .readers.table import Block, Table

UNSEEN = -1
_FIX = "Correct it, or leave the cell empty."


@dataclass(frozen=True)
class Column:
    """A column's values are its numbers, its dates as seconds since 1970, or positions in `levels`."""

    name: str
    kind: str  # number | date | category
    levels: tuple[str, ...] = ()
    style: str = ""  # the decimal mark or date order of the training file

    @cached_property
    def codes(self) -> dict[str, int]:
        return level_codes(self.levels)

    def codes_of(self, values: Sequence[str]) -> np.ndarray:
        return np.array([self.codes.get(category_key(value), UNSEEN) for value in values], np.intp)


@dataclass(frozen=True)
class Inputs:
    """Either a table's columns, or images of one (height, width, channels)."""

    columns: tuple[Column, ...] = ()
    image: tuple[int, int, int] | None = None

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

    def rows(
        self,
        table: Table,
        block: Block,
        columns: Sequence[tuple[str, Column]],
        first_row: int,
        cells_of: Callable[[Any, str], Cells],
    ) -> np.ndarray:
        """Values (rows, columns) for what `Inputs.find` found. `cells_of` unpacks one, given its kind."""
        by_column = np.empty((len(columns), len(block[columns[0][0]])))
        for (name, column), out in zip(columns, by_column, strict=True):
            with table.locating(name, first_row):
                out[:] = self.values(column, cells_of(block[name], column.kind))
        return by_column.T

    def values(self, column: Column, cells: Cells) -> np.ndarray:
        if not isinstance(cells, Text):
            return require_usable(cells)
        if column.kind == "category":
            codes = column.codes_of(cells.values)[cells.codes]
            self.unseen[column.name] += int((codes == UNSEEN).sum())
            return codes
        if column.kind == "number":
            numbers = read_numbers(cells.values, self.decimal)
            if numbers.ambiguous is not None and column.style:
                numbers = read_numbers(cells.values, column.style)
            return require_usable(number_cells(cells, numbers, _FIX))

        earlier = self.orders.get(column.name)
        dates = read_dates(cells.values, earlier or self.date_order or column.style)
        if dates.order and self.orders.setdefault(column.name, dates.order) != dates.order:
            raise CellError(
                0, f"dates from here on are {dates.order}, but earlier ones read as {earlier}. Use one order."
            )
        return date_cells(cells, dates, _FIX)

    def warnings(self) -> list[str]:
        counts = [f"{name} ({count:,})" for name, count in self.unseen.items() if count]
        return [f"Cells with a new or rare category were read as 'other': {listing(counts)}."] if counts else []
