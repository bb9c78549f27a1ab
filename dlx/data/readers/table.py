"""What every table format offers: named columns, in blocks of rows."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ... import limits
from ...errors import InputError, suggest
from ..parsing.cells import CellError, fold, match_name
from ..rules import ReadingRules

Block = dict[str, Any]  # by column name: an Arrow array, or a NumPy one
BLOCK_CELLS = 2**19
NO_HEADER = "If the file has no header, set data.header=false: its columns are then called x1, x2, ..."


class Spelling(NamedTuple):
    """How a file writes one column's numbers or dates. The fields are those of `Column`."""

    style: str
    notation: str = ""


@dataclass(frozen=True)
class Dialect:
    """How one file was found to be laid out. With it, the file is read again without a guess."""

    decimal: str = ""
    separator: str = ""
    header: tuple[str, ...] = ()
    header_lines: int = 0  # before the first row of data
    sheets: dict[str, int] = field(default_factory=dict)  # each one's rows before its data
    rows: int | None = None  # if a last line of totals was left out
    spellings: dict[str, Spelling] = field(default_factory=dict)  # if its columns were known beforehand


class Expected(NamedTuple):
    """What a reader is told about the table that it opens."""

    names: Sequence[str] = ()  # that the header holds: the model's inputs, or else the target
    least_cells: int = 2  # in the header
    has_header: bool = True
    columns: Sequence[str] = ()  # with no header: the names that it may have, the target's first
    sheets: Sequence[str] = ()
    keep_empty: bool = False  # rows with nothing in them, which get a prediction like any other
    rules: ReadingRules = ReadingRules()
    dialect: Dialect | None = None


class Table:
    decimal = ""  # what the file shows of its decimal mark; see numerals.file_mark
    rough_rows = 0
    categories: Collection[str] = ()  # columns that the file itself declares to be categories
    lists: Collection[str] = ()  # columns whose cells are lists
    index: Collection[str] = ()  # a data frame's saved index, which is no input

    def __init__(self, label: str, header: Sequence[str]) -> None:
        limits.require_at_most(len(header), limits.COLUMNS, f"{label}: columns", "Select fewer.")
        self.label, self.header = label, [name.strip() for name in header]
        # A column with no name is a saved row index or a trailing separator, and never an input.
        self.names = [name for name in self.header if name]
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            fix = f"Rename one of those columns.{self._header_hint()}"
            raise InputError(f"{label}: the header names {twice[0]!r} more than once. {fix}")

    def blocks(self, names: Sequence[str]) -> Iterator[Block]:
        raise NotImplementedError

    @property
    def dialect(self) -> Dialect:
        return Dialect(self.decimal)

    def place(self, row: int) -> str:
        """Where a user finds the data row with this index."""
        return f"row {row + 1}"

    def block_rows(self) -> int:
        return max(1024, BLOCK_CELLS // max(1, len(self.names)))

    def column(self, name: str, setting: str) -> str:
        if (found := match_name(name, self.names)) is None:
            raise InputError(
                f"{setting}: {self.label} has no column {name!r}. {suggest(name, self.names)}{self._header_hint()}"
            )
        return found

    def _header_hint(self) -> str:
        numbers = sum(name.lstrip("-+").replace(".", "").replace(",", "").isdigit() for name in self.names)
        return f" {NO_HEADER}" if 2 * numbers > len(self.names) else ""

    @contextmanager
    def locating(self, name: str, first_row: int = 0) -> Iterator[None]:
        """Adds file, row and column to a complaint about a cell."""
        try:
            yield
        except CellError as error:
            raise InputError(f"{self.label}, {self.place(first_row + error.row)}, column {name!r}: {error}") from None


class FirstRows(Table):
    """Another table, less its last rows."""

    def __init__(self, table: Table, rows: int) -> None:
        super().__init__(table.label, table.header)
        self.decimal, self.categories, self.index = table.decimal, table.categories, table.index
        self.whole, self.lists, self.rough_rows = table, table.lists, rows

    def blocks(self, names: Sequence[str]) -> Iterator[Block]:
        left = self.rough_rows
        for block in self.whole.blocks(names):
            if left > 0:
                yield {name: column[:left] for name, column in block.items()}
            left -= len(block[names[0]])

    @property
    def dialect(self) -> Dialect:
        return replace(self.whole.dialect, rows=self.rough_rows)

    def place(self, row: int) -> str:
        return self.whole.place(row)


def data_rows(lines: Iterable[tuple[int, list[str]]], width: int, keep_empty: bool) -> Iterator[tuple[int, list[str]]]:
    """Of numbered lines of cells. A kept empty row has all its separators, and a filled row somewhere after it."""
    held: list[tuple[int, list[str]]] = []
    for number, cells in lines:
        if any(cell.strip() for cell in cells):
            yield from held
            held.clear()
            yield number, cells
        elif keep_empty and width == 1:  # a blank line is the only way for one column to be empty
            yield number, [""]
        elif keep_empty and len(cells) == width:
            held.append((number, cells))


def numbered_columns(width: int, expected: Expected) -> list[str]:
    """x1, x2, ... New rows may lack the target's column, and the others then keep their names."""
    names = [f"x{number}" for number in range(1, width + 2)]
    lacks_target = expected.keep_empty and names[-1] in expected.columns and expected.columns[0] in names
    return [name for name in names if name != (expected.columns[0] if lacks_target else names[-1])]


def holds_header(cells: Sequence[str], wanted: set[str], least_cells: int) -> bool:
    """Whether a line is the header: it holds over half of the wanted (folded) names."""
    present = {fold(cell) for cell in cells} - {""}
    return len(present) >= least_cells and 2 * len(wanted & present) > len(wanted)


def widest_line(lines: Sequence[Sequence[str]]) -> int:
    """The likeliest header when no name is known: the first line that is about as full as the fullest ones."""
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in lines]
    usual = sorted(filled)[len(filled) * 3 // 4]
    return next(index for index, count in enumerate(filled) if count >= max(min(2, usual), usual - 1))
