"""From a new file's cells to the values of known columns."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ... import limits
from ...errors import listing
from ..columns import FIX_CELL, UNSEEN, Column, Describe, Inputs
from ..parsing.cells import CellError, Cells, Text, missing_levels
from ..parsing.dates import date_cells, read_dates
from ..parsing.durations import HOURS, read_durations
from ..parsing.missing_spellings import MissingSpellings
from ..parsing.numerals import ParsedNumbers, number_cells, read_numbers, require_usable
from ..parsing.overflow import Overflow, hold
from ..parsing.stand_ins import blanked, without_markers
from ..readers.table import Block, Spelling, Table

_FAR = 3  # times the training values' whole span


class CellReader:
    """Reads one new file's cells as known columns, block after block."""

    def __init__(
        self,
        decimal: str = "",
        date_order: str = "",
        describe: Describe | None = None,
        inherits_mark: bool = True,
        settled: Mapping[str, Spelling] | None = None,
        in_frame: bool = False,
        refuses_long_texts: bool = False,
    ) -> None:
        """`settled` is how this very file was found to spell its columns, if it has been read before."""
        self.decimal, self.date_order, self.describe = decimal, date_order, describe
        self.inherits_mark, self.settled = inherits_mark, settled or {}
        self.in_frame, self.refuses_long_texts = in_frame, refuses_long_texts
        self.orders: dict[str, str] = {}
        self._found: dict[str, set[Spelling]] = {}
        self.unseen: Counter[str] = Counter()  # cells of no known category, by column
        self.far_out: Counter[str] = Counter()
        self.filled: dict[str, bool] = {}  # whether each column has had a value
        self.overflows: list[Overflow] = []  # which the rows that it has read depend on
        self.cut: Counter[tuple[str, int]] = Counter()  # texts, by their column and the words that were read
        self.missing_spellings = MissingSpellings()

    def rows(
        self,
        table: Table,
        block: Block,
        inputs: Inputs,
        names: Sequence[str],
        first_row: int,
        cells_of: Callable[[Any, str, str], Cells],
    ) -> np.ndarray:
        """Values (rows, width), from the columns that `Inputs.find` named. `cells_of` unpacks one by kind and mark."""
        by_column = np.empty((inputs.width, len(block[names[0]])))
        for index, (name, column) in enumerate(zip(names, inputs.columns, strict=True)):
            with table.locating(name, first_row):
                cells = cells_of(block[name], column.kind, self.mark(column))
                if column.slots and isinstance(cells, Text):
                    overflows, cut = inputs.write_hashes(index, cells, self.describe, by_column.T)
                    self.overflows += overflows
                    hold(overflows, by_column)
                    if self.refuses_long_texts:
                        require_whole(cut, inputs)
                    self.cut[column.name, inputs.most_words(column)] += int(cut.sum())
                else:
                    by_column[index] = blanked(self.values(column, cells), column.stand_ins)
        self._watch(by_column[: len(names)], inputs.columns)
        return by_column.T

    def values(self, column: Column, cells: Cells) -> np.ndarray:
        if not isinstance(cells, Text):
            return require_usable(cells)
        if column.kind == "category":
            codes = column.codes_of(cells.values)[cells.codes]
            self.unseen[column.name] += int((codes == UNSEEN).sum())
            if self.in_frame:
                self.missing_spellings.note(column.name, column.levels, cells.values)
            if not self.filled.get(column.name):
                self.filled[column.name] = not missing_levels([*column.levels, *cells.values])[
                    len(column.levels) :
                ].all()
            return codes
        cells = without_markers(cells, column.markers)
        if spelling := self.settled.get(column.name):
            notation = column.notation if column.kind == "date" else spelling.notation
            return replace(column, style=spelling.style, notation=notation).parsed(cells)
        if column.kind == "number":
            return require_usable(number_cells(cells, self._numbers(column, cells.values), FIX_CELL))

        earlier = self.orders.get(column.name)
        order = earlier or self.date_order or column.style
        dates = read_dates(cells.values, order, column.last_year, notation=column.notation)
        if dates.order and self.orders.setdefault(column.name, dates.order) != dates.order:
            raise CellError(
                0, f"dates from here on are {dates.order}, but earlier ones read as {earlier}. Use one order."
            )
        return date_cells(cells, dates, FIX_CELL)

    @property
    def spellings(self) -> dict[str, Spelling]:
        """Of each column that has been spelt in one way throughout."""
        found = {name: min(ways) for name, ways in self._found.items() if len(ways) == 1}
        return {**self.settled, **found, **{name: Spelling(order) for name, order in self.orders.items()}}

    def mark(self, column: Column) -> str:
        """The decimal mark to expect: the one that this file shows, or else the training file's."""
        undecided = self.decimal in ("", "unsure") and self.inherits_mark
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
            "Texts that are too long were cut": [
                f"{name} ({count:,}, to their first {most:,} words)"
                for (name, most), count in self.cut.items()
                if count
            ],
            (
                "The model tells apart spellings that pandas reads as missing, so these predictions may not be the "
                "file's. Give dlx the file, or read it with keep_default_na=False"
            ): self.missing_spellings.merged(),
        }
        return [f"{problem}: {listing(names)}." for problem, names in found.items() if names]

    def _numbers(self, column: Column, values: Sequence[str]) -> ParsedNumbers:
        numbers = read_numbers(values, self.mark(column))
        if numbers.ambiguous is not None and column.style:
            numbers = read_numbers(values, column.style)
        spelling = Spelling(numbers.mark or "point")
        notation = column.notation or HOURS
        if numbers.bad.any() and not (seconds := read_durations(values, notation)).bad.any():
            numbers, spelling = seconds, Spelling("", notation)
        self._found.setdefault(column.name, set()).add(spelling)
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


def require_whole(cut: np.ndarray, inputs: Inputs) -> None:
    """For training, which never cuts a text unless its rules say to."""
    if cut.any() and inputs.rules.long_texts == "whole":
        raise CellError(
            int(cut.argmax()),
            f"the text is past the limit of {limits.TEXT_WORDS:,} words. Shorten it, or split it into several rows.",
        )
