"""Spreadsheets, through the `excel` extra."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ...errors import InputError, import_extra
from ..cells import fold
from .table import Block, Table, holds_header, widest_line

_HEAD_ROWS = 200
Rows = list[tuple[int, list[str]]]  # row number and cells


class ExcelTable(Table):
    def __init__(self, path: Path, wanted: Sequence[str], least_cells: int) -> None:
        """Reads the first sheet whose header holds the `wanted` names, or else the first with any cells."""
        calamine = import_extra("python_calamine", "excel", "Reading a spreadsheet")
        try:
            book = calamine.CalamineWorkbook.from_path(str(path))
            sheets = (_rows(book.get_sheet_by_name(name).to_python(skip_empty_area=False)) for name in book.sheet_names)
            rows = _from_header(sheets, {fold(name) for name in wanted}, least_cells)
        except calamine.CalamineError as error:
            raise InputError(f"{path} could not be read as a spreadsheet: {error}") from error
        if not rows:
            raise InputError(f"{path} is empty. A table needs a header row and some rows.")
        super().__init__(str(path), rows[0][1])
        self.rows = rows[1:]

    def blocks(self, names: Sequence[str]) -> Iterator[Block]:
        position = {name: index for index, name in enumerate(self.header)}
        for start in range(0, len(self.rows), self.block_rows()):
            cells = np.array([row for _, row in self.rows[start : start + self.block_rows()]], object)
            yield {name: cells[:, position[name]] for name in names}

    def place(self, row: int) -> str:
        return f"row {self.rows[row][0]}"


def _rows(sheet: list[list[object]]) -> Rows:
    texts = ([str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row] for row in sheet)
    return [(number, row) for number, row in enumerate(texts, start=1) if any(cell.strip() for cell in row)]


def _from_header(sheets: Iterator[Rows], wanted: set[str], least_cells: int) -> Rows:
    first: Rows = []
    for rows in sheets:
        for index, (_, cells) in enumerate(rows[:_HEAD_ROWS]):
            if holds_header(cells, wanted, least_cells):
                return rows[index:]
        first = first or rows
    return first[widest_line([cells for _, cells in first[:_HEAD_ROWS]]) :] if first else []
