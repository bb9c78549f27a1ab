"""What every table format offers: named columns, in blocks of rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ... import limits
from ...errors import InputError, suggest
from ..cells import CellError, fold, match_name

Block = dict[str, Any]  # by column name: an Arrow array, or a NumPy one
BLOCK_CELLS = 2**19


class Table:
    decimal = ""  # what the file shows of its decimal mark; see numerals.file_mark

    def __init__(self, label: str, header: Sequence[str]) -> None:
        limits.require_at_most(len(header), limits.COLUMNS, f"{label}: columns", "Select fewer.")
        self.label, self.header = label, [name.strip() for name in header]
        # A column with no name is a saved row index or a trailing separator, and never an input.
        self.names = [name for name in self.header if name]
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(f"{label}: the header names {twice[0]!r} more than once. Rename one of those columns.")

    def blocks(self, names: Sequence[str]) -> Iterator[Block]:
        raise NotImplementedError

    def place(self, row: int) -> str:
        """Where a user finds the data row with this index."""
        return f"row {row + 1}"

    def block_rows(self) -> int:
        return max(1024, BLOCK_CELLS // max(1, len(self.names)))

    def column(self, name: str, setting: str) -> str:
        if (found := match_name(name, self.names)) is None:
            raise InputError(f"{setting}: {self.label} has no column {name!r}. {suggest(name, self.names)}")
        return found

    @contextmanager
    def locating(self, name: str, first_row: int = 0) -> Iterator[None]:
        """Adds file, row and column to a complaint about a cell."""
        try:
            yield
        except CellError as error:
            raise InputError(f"{self.label}, {self.place(first_row + error.row)}, column {name!r}: {error}") from None


def holds_header(cells: Sequence[str], wanted: set[str], least_cells: int) -> bool:
    """Whether a line is the header: it holds over half of the wanted (folded) names."""
    present = {fold(cell) for cell in cells} - {""}
    return len(present) >= least_cells and 2 * len(wanted & present) > len(wanted)


def widest_line(lines: Sequence[Sequence[str]]) -> int:
    """The likeliest header when no name is known: the first line that is about as full as the fullest ones."""
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in lines]
    usual = sorted(filled)[len(filled) * 3 // 4]
    return next(index for index, count in enumerate(filled) if count >= max(min(2, usual), usual - 1))
