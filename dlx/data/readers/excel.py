"""Spreadsheets, through the `excel` extra."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import InputError, import_extra, listing, suggest
from ..parsing.cells import fold, match_name
from .table import Block, Dialect, Expected, Table, data_rows, holds_header, numbered_columns, widest_line

_HEAD_ROWS = 200


class Sheet(NamedTuple):
    name: str
    header: list[str]
    rows: list[tuple[int, list[str]]]  # row number and cells
    header_rows: int  # before its data
    holds_names: bool  # whether the header has the expected ones


class ExcelTable(Table):
    def __init__(self, path: Path, expected: Expected) -> None:
        """Reads the sheets that are asked for, or else the one visible sheet that holds the expected columns."""
        calamine = import_extra("python_calamine", "excel", "Reading a spreadsheet")
        try:
            book = calamine.CalamineWorkbook.from_path(str(path))
            visible = [
                sheet.name for sheet in book.sheets_metadata if sheet.visible == calamine.SheetVisibleEnum.Visible
            ]
            named = list(expected.dialect.sheets) if expected.dialect else _named(path, book.sheet_names, expected)
            cells = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                for name in named or (book.sheet_names if expected.rules.sheet_choice == "the first" else visible)
            }
        except (calamine.CalamineError, OverflowError) as error:
            raise InputError(f"{path} could not be read as a spreadsheet: {error}") from error
        sheets = [sheet for name, lines in cells.items() if (sheet := _sheet(name, lines, expected))]
        if not sheets:
            raise InputError(f"{path} is empty. A table needs a header row and some rows.")
        self.sheets = sheets if named else [_the_one(path, sheets, expected)]
        super().__init__(str(path), self.sheets[0].header)
        self.rough_rows = sum(len(sheet.rows) for sheet in self.sheets)

    def blocks(self, names: Sequence[str]) -> Iterator[Block]:
        for sheet in self.sheets:
            header = [name.strip() for name in sheet.header]
            found = {name: match_name(name, header) for name in names}
            if absent := [repr(name) for name, heading in found.items() if heading is None]:
                raise InputError(
                    f"data.sheet: {self.label}, sheet {sheet.name!r}, lacks the columns {listing(absent)}."
                )
            position = {name: index for index, name in enumerate(header)}
            for start in range(0, len(sheet.rows), self.block_rows()):
                cells = np.array([row for _, row in sheet.rows[start : start + self.block_rows()]], object)
                yield {name: cells[:, position[heading or ""]] for name, heading in found.items()}

    @property
    def dialect(self) -> Dialect:
        return Dialect(self.decimal, sheets={sheet.name: sheet.header_rows for sheet in self.sheets})

    def place(self, row: int) -> str:
        for sheet in self.sheets:
            if row < len(sheet.rows):
                break
            row -= len(sheet.rows)
        return f"sheet {sheet.name!r}, " * (len(self.sheets) > 1) + f"row {sheet.rows[row][0]}"


def _named(path: Path, present: list[str], expected: Expected) -> list[str]:
    found = [name if name in present else match_name(name, present) for name in expected.sheets]
    if None in found and len(present) > 1:  # with one sheet, this is another workbook than the setting was made for
        absent = expected.sheets[found.index(None)]
        raise InputError(f"data.sheet: {path} has no sheet {absent!r}. {suggest(absent, present)}")
    return list(dict.fromkeys(name for name in found if name))


def _sheet(name: str, cells: list[list[object]], expected: Expected) -> Sheet | None:
    texts = ([str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row] for row in cells)
    lines = list(enumerate(texts, start=1))
    if not (head := list(data_rows(lines, 0, keep_empty=False))[:_HEAD_ROWS]):
        return None
    wanted = {fold(name) for name in expected.names if expected.has_header}
    holding = next((line for line in head if holds_header(line[1], wanted, expected.least_cells)), None)
    if expected.dialect:
        number = expected.dialect.sheets[name]
    else:
        number = (holding or head[widest_line([row for _, row in head])])[0] - (not expected.has_header)
    header = lines[number - 1][1] if expected.has_header else numbered_columns(len(lines[number][1]), expected)
    return Sheet(name, header, list(data_rows(lines[number:], len(header), expected.keep_empty)), number, bool(holding))


def _the_one(path: Path, sheets: list[Sheet], expected: Expected) -> Sheet:
    holding = [sheet for sheet in sheets if sheet.holds_names]
    if expected.rules.sheet_choice == "the first" or (not holding and expected.has_header):
        return (holding or sheets)[0]
    holding = holding or sheets
    # A codebook names the target too, but in a column, among the names of the data's other columns.
    tables = [
        sheet for sheet in holding if not any(_describes(sheet, other) for other in holding if other is not sheet)
    ]
    tables = [sheet for sheet in tables if sheet.rows] or tables or holding
    if len(tables) > 1:
        names = listing((repr(sheet.name) for sheet in tables), 20)
        raise InputError(f"{path} has several sheets with these columns: {names}. Set data.sheet to one, or to a list.")
    return tables[0]


def _describes(notes: Sheet, data: Sheet) -> bool:
    names, noted = {fold(name) for name in data.header} - {""}, {fold(name) for name in notes.header}
    return 2 * len(names & noted) <= len(names) and len(notes.rows) <= 2 * len(names) < len(data.rows)
