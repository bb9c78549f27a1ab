"""What a model's inputs are, and how new cells become their values."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, listing
from .cells import CellError, Cells, Text, category_key, level_codes, match_name, missing_levels, unpadded
from .dates import POSIX_LAST_YEAR, date_cells, read_dates
from .durations import read_durations
from .numerals import Numbers, number_cells, read_numbers, require_usable
from .readers.table import Block, Table
from .words import word_hashes

UNSEEN = -1
_FAR = 3  # times the training values' whole span
_FIX = "Correct it, or leave the cell empty."

Describe = Callable[[Sequence[str]], np.ndarray]  # a pretrained model's features (texts, width)


@dataclass(frozen=True)
class Column:
    """A column's values are its numbers, its dates as seconds since 1970, positions in `levels`, or counts of words."""

    name: str
    kind: str  # number | date | category | text
    levels: tuple[str, ...] = ()
    style: str = ""  # the decimal mark or date order of the training file
    last_year: int = POSIX_LAST_YEAR  # that a year of two digits can be
    seen: tuple[float, float] | None = None  # the least and the greatest value in training
    format_1: bool = False  # read as the first release did
    slots: int = 0  # for a text's words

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
class Pretrained:
    """The frozen model that describes a table's texts, or the images."""

    digest: str  # SHA-256 of its files
    width: int  # of its features
    side: int = 0  # at which it sees images


class TextPlace(NamedTuple):
    """Where a text lies in a row of values."""

    words: slice
    features: slice  # the pretrained model's, if there is one


@dataclass(frozen=True)
class Inputs:
    """Either a table's columns, or images of one (height, width, channels).

    A row of values has one for each column, and after them the `texts`. Under a pretrained model, an image's values
    are its features.
    """

    columns: tuple[Column, ...] = ()
    image: tuple[int, int, int] | None = None
    deep: bool = False  # image files of over 8 bits, whose values are taken as they are
    cropped: bool = False  # rather than stretched, to the size of `image`
    pretrained: Pretrained | None = None

    @cached_property
    def texts(self) -> dict[int, TextPlace]:
        """By the position of the column."""
        places, start = {}, len(self.columns)
        for index in self.positions("text").tolist():
            middle = start + self.columns[index].slots
            stop = middle + (self.pretrained.width if self.pretrained else 0)
            places[index], start = TextPlace(slice(start, middle), slice(middle, stop)), stop
        return places

    @property
    def width(self) -> int:
        """Of a table's row of values."""
        return max((place.features.stop for place in self.texts.values()), default=len(self.columns))

    @property
    def pixels(self) -> tuple[int, int, int] | None:
        """The shape of the images, if the network sees them itself."""
        return None if self.pretrained else self.image

    def write_text(self, index: int, text: Text, describe: Describe | None, values: np.ndarray) -> None:
        """Fills one text column's places in the values (rows, width)."""
        place, hashes = self.texts[index], word_hashes(text.values, self.columns[index].slots)
        counts = np.count_nonzero(hashes, axis=1)
        values[:, index], values[:, place.words] = np.where(counts, counts, np.nan)[text.codes], hashes[text.codes]
        if describe:
            spelt = [" ".join(own.split()) if count else "" for own, count in zip(text.values, counts, strict=True)]
            values[:, place.features] = describe(spelt)[text.codes]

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

    def find(self, names: Sequence[str], source: str) -> list[str]:
        """Each column's name in a new table, whatever their order."""
        present = set(names)
        found = [c.name if c.name in present else match_name(c.name, names) for c in self.columns]
        if absent := [repr(column.name) for column, name in zip(self.columns, found, strict=True) if name is None]:
            raise InputError(
                f"{source} lacks columns that the model needs: {listing(absent)}. It has: {listing(names)}."
            )
        return [name for name in found if name is not None]


class CellReader:
    """Reads one new file's cells as known columns, block after block."""

    def __init__(self, decimal: str = "", date_order: str = "", describe: Describe | None = None) -> None:
        self.decimal, self.date_order, self.describe = decimal, date_order, describe
        self.orders: dict[str, str] = {}
        self.unseen: Counter[str] = Counter()  # cells of no known category, by column
        self.far_out: Counter[str] = Counter()
        self.filled: dict[str, bool] = {}  # whether each column has had a value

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
                if column.kind == "text" and isinstance(cells, Text):
                    inputs.write_text(index, cells, self.describe, by_column.T)
                else:
                    by_column[index] = self.values(column, cells)
        self._watch(by_column[: len(names)], inputs.columns)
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
