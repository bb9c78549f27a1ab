"""Reading a table of series, by any of dlx's readers."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..config.config import Config
from ..config.sections import Data
from ..data.columns import Column, Inputs
from ..data.deriving.settings import with_settings
from ..data.loading.cell_reader import CellReader
from ..data.loading.inference import Inference
from ..data.loading.totals import ColumnSums, total_note
from ..data.parsing.cells import Cells, Text, match_name, merge_spellings
from ..data.parsing.numerals import read_numbers
from ..data.parsing.stand_ins import without_markers, wordy_markers
from ..data.readers.builtin import TARGETS
from ..data.readers.conversion import dictionary_encoded, looks_like_codes, plain_numbers, strings, text_of
from ..data.readers.opening import open_source
from ..data.readers.table import Dialect, FirstRows, Table
from ..data.rules import ReadingRules
from ..errors import InputError, listing
from .history.assembly import history_of
from .history.history import History
from .history.records import Records, Sheet
from .history.schema import SeriesSchema
from .history.times import TimePart
from .steps import grid_of
from .survey import in_order, is_fixed_within, units_of


class FirstReading:
    """A training table, while what its columns hold is still to be found."""

    def __init__(self, config: Config) -> None:
        self.settings, self.rules = config.data, ReadingRules()
        wanted = self.settings.target or TARGETS.get(self.settings.path)
        table = _opened(self.settings.path, self.settings, self.rules, wanted)
        if not wanted:
            raise InputError(
                f"Name the column to forecast, with --target or data.target. {table.label} has: "
                f"{listing(map(repr, table.names), 200)}."
            )
        self.target = table.column(wanted, "data.target")
        self.categorical = {table.column(name, "data.categorical") for name in self.settings.categorical}
        self.categorical |= {*table.categories}
        self.dropped = {table.column(name, "data.drop") for name in self.settings.drop}
        named = {match_name(name, table.names) for name in (*config.split.time_columns, *config.forecast.series)}
        self.names = [name for name in table.names if name in named or name not in self.dropped]
        self.names = list(dict.fromkeys([*self.names, self.target]))
        as_text = {table.column(name, "forecast.series") for name in config.forecast.series} | self.categorical
        self.sheet, self.warnings = _without_totals(_sheet(table, self.names, as_text, self.settings), self.target)
        self.table, self._columns = self.sheet.table, dict[str, Column]()

    def column(self, name: str) -> Column:
        if name not in self._columns:
            unknown = Data(path="-", missing={name: self._stand_ins(name)})
            self._columns[name] = with_settings(Inputs((self._inferred(name),)), unknown).columns[0]
        return self._columns[name]

    def ordered_values(self, column: Column) -> np.ndarray:
        return self.sheet.time_part(column) if column.kind == "date" else in_order(column, self.sheet.values(column))

    def time_parts(self, names: Sequence[str]) -> tuple[TimePart, ...]:
        columns = [self.column(self.table.column(name, "split.time")) for name in names]
        units = units_of(columns, [self.sheet.time_part(column) for column in columns])
        return tuple(map(TimePart, columns, units, strict=True))

    def schema(self, config: Config) -> SeriesSchema:
        table, parts = self.table, self.time_parts(config.split.time_columns)
        for name in self.settings.missing:
            table.column(name, "data.missing")
        if (target := self.column(self.target)).kind != "number":
            raise InputError(
                f"A forecast predicts a number, and {self.target!r} does not hold numbers. Choose another target, or "
                "leave out the horizon to predict classes."
            )
        times = np.unique(self.sheet.times(parts))
        if not len(times := times[~np.isnan(times)]):
            raise InputError(f"split.time: no row of {table.label} has a time.")
        keys = [self._as_category(table.column(name, "forecast.series")) for name in config.forecast.series]
        known = [table.column(name, "forecast.known") for name in config.forecast.known]
        taken = [self.target, *(part.column.name for part in parts), *(key.name for key in keys), *known]
        if twice := [name for name in taken if taken.count(name) > 1 or (name in known and name in self.dropped)]:
            raise InputError(
                f"{twice[0]!r} is named twice among data.target, data.drop, split.time, forecast.series and "
                "forecast.known. Give it one role."
            )
        schema = SeriesSchema(target, parts, grid_of(times, parts[0].unit != "number"), tuple(keys), rules=self.rules)
        records = Records.of(self.sheet, schema)
        others = [self.column(name) for name in self.names if name not in {*taken, *self.dropped, *table.index}]
        others = [column for column in others if not np.isnan(records.given(column)).all()]
        fixed = [column for column in others if is_fixed_within(records.series, records.given(column))]
        return replace(
            schema,
            descriptors=tuple(fixed) if records.count > 1 else (),
            known=tuple(map(self.column, known)),
            past=tuple(column for column in others if column not in fixed and _could_lead(column)),
            dialects={"train": table.dialect},
        )

    def history(self, config: Config) -> History:
        history = history_of(self.sheet, self.schema(config))
        return replace(history, warnings=self.warnings + history.warnings)

    def _inferred(self, name: str) -> Column:
        cells, decimal = self.sheet.cells[name], self.table.decimal
        if not isinstance(cells, Text):
            return Column(name, "number", style="comma" if decimal == "comma" else "")
        cells, order = without_markers(cells, wordy_markers(self._stand_ins(name))), self.settings.known_date_order
        with self.table.locating(name):
            found = name not in self.categorical and Inference().column(name, cells, decimal, order, self.rules.year)
        return found[0] if found else self._as_category(name)

    def _stand_ins(self, name: str) -> list[int | float | str]:
        return [value for key, listed in self.settings.missing.items() if match_name(key, [name]) for value in listed]

    def _as_category(self, name: str) -> Column:
        if not isinstance(self.sheet.cells[name], Text):
            self.sheet.cells[name] = _texts(self.table, [name])[name]
        return Column(name, "category", tuple(merge_spellings(self.sheet.text(name)).values))


def read_sheet(
    source: Any,
    settings: Data,
    schema: SeriesSchema,
    needed: Sequence[Column],
    optional: Sequence[Column] = (),
    dialect: Dialect | None = None,
) -> tuple[Sheet, list[str]]:
    """These columns of any file or frame, and warnings. The training file comes with its `dialect`."""
    table = _opened(source, settings, schema.rules, None, [column.name for column in needed], dialect)
    columns = [*needed, *(column for column in optional if match_name(column.name, table.names))]
    found = Inputs(tuple(columns)).find(table.names, table.label)
    as_text = {name for name, column in zip(found, columns, strict=True) if column.kind != "number"}
    sheet = _sheet(table, found, as_text, settings)
    sheet = replace(sheet, cells={column.name: sheet.cells[name] for name, column in zip(found, columns, strict=True)})
    return (sheet, []) if dialect or schema.target not in columns else _without_totals(sheet, schema.target.name)


def _could_lead(column: Column) -> bool:
    """Other dates and free text say nothing of what comes next."""
    return column.kind == "number" or (column.kind == "category" and len(column.levels) <= 100)


def _opened(
    source: Any,
    settings: Data,
    rules: ReadingRules,
    target: str | None,
    names: Sequence[str] = (),
    dialect: Dialect | None = None,
) -> Table:
    if not isinstance(table := open_source(source, settings, rules, target, names, dialect=dialect), Table):
        raise InputError("A forecast needs a table with a column of times, and these are images.")
    return table


def _sheet(table: Table, names: Sequence[str], as_text: Collection[str], settings: Data) -> Sheet:
    """In one pass, unless a column turns out to be text only after its first block."""
    numbers: dict[str, list[np.ndarray]] = {name: [] for name in names if name not in as_text}
    texts: dict[str, list[Any]] = {name: [] for name in names if name in as_text}
    rows = 0
    for block in table.blocks(names):
        for name in list(numbers):
            plain = plain_numbers(block[name], table.decimal)
            if plain is not None and not looks_like_codes(block[name], plain):
                numbers[name].append(plain)
            elif not numbers.pop(name):
                texts[name] = []
        for name, chunks in texts.items():
            with table.locating(name):
                chunks.append(dictionary_encoded(strings(block[name])))
        rows += len(block[names[0]])
    if not rows:
        raise InputError(f"{table.label} has a header but no rows.")
    cells: dict[str, Cells] = {name: np.concatenate(chunks) for name, chunks in numbers.items()}
    cells |= {name: text_of(chunks) for name, chunks in texts.items()}
    cells |= _texts(table, [name for name in names if name not in cells])
    return Sheet(table, cells, CellReader(table.decimal, settings.known_date_order))


def _texts(table: Table, names: Sequence[str]) -> dict[str, Text]:
    chunks: dict[str, list[Any]] = {name: [] for name in names}
    for block in table.blocks(names) if names else ():
        for name in names:
            chunks[name].append(dictionary_encoded(strings(block[name])))
    return {name: text_of(chunks[name]) for name in names}


def _without_totals(sheet: Sheet, target: str) -> tuple[Sheet, list[str]]:
    cells, table = sheet.cells[target], sheet.table
    values = read_numbers(cells.values, table.decimal).values[cells.codes] if isinstance(cells, Text) else cells
    if not ColumnSums().add(values[None]).end_in_totals:
        return sheet, []
    rows = len(values) - 1
    shorter = {name: _less_its_last(cells) for name, cells in sheet.cells.items()}
    return Sheet(FirstRows(table, rows), shorter, sheet.reader), [total_note(table.label, table.place(rows))]


def _less_its_last(cells: Cells) -> Cells:
    if not isinstance(cells, Text):
        return cells[:-1]
    used, codes = np.unique(cells.codes[:-1], return_inverse=True)
    return Text([cells.values[code] for code in used], codes)
