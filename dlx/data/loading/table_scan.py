"""Reading a training table whole, while finding out what its columns are."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...errors import InputError
from ...progress import Progress
from ..columns import Column, Describe, Inputs
from ..parsing.cells import CellError, Cells, Text, merge_spellings
from ..parsing.numerals import LARGEST, read_numbers, require_usable
from ..parsing.overflow import Overflow
from ..parsing.stand_ins import without_markers
from ..parsing.tags import tags_of
from ..readers.conversion import dictionary_encoded, looks_like_codes, plain_numbers, strings, text_of
from ..readers.table import Block, Table
from ..rules import ReadingRules
from ..splitting.identity import CellHashes, number_hashes
from .cell_reader import require_whole
from .hashing import are_whole, text_hashes
from .matrix import Matrix
from .schema import Schema
from .spellings import spelling_groups
from .totals import ColumnSums, could_be_total

_SURELY_MEASURED = 1000  # distinct values in one block
_SILENT_SECONDS = 2.0
_GLANCE = 200  # rows


class TableScan:
    """One pass puts plain numbers straight into the matrix, and sets all other columns aside as text.

    With `hashed`, the columns that are not used are read too, and every cell is hashed.
    """

    def __init__(
        self,
        table: Table,
        inputs: Sequence[str],
        label: str,
        categorical: Collection[str],
        exact: bool,
        hashed: bool,
        progress: Progress,
        free_text: Collection[str] = (),
        tags: Collection[str] = (),
        markers: Mapping[str, tuple[str, ...]] | None = None,
    ) -> None:
        """`markers` are the words that mean unknown among each column's numbers or dates."""
        self.free_text, self.tags, self.markers = free_text, tags, markers or {}
        self.table, self.inputs, self.label, self.categorical = table, inputs, label, categorical
        names = [name for name in table.names if name not in table.index] if hashed else []
        used = {*inputs, label}
        self.unused = [name for name in names if name not in used]
        self.matrix = Matrix(len(inputs), exact)
        self.texts: dict[str, list[Any]] = {name: [] for name in (*categorical, *free_text, *tags)}
        self.label_numbers: list[np.ndarray] = []
        self.late: list[str] = []  # columns that turned out to be text after the first block
        self.hashes: dict[str, bytearray] = {name: bytearray() for name in ([*used, *self.unused] if hashed else ())}
        self.fractional: set[str] = set()  # numbers that are not all whole, and dates
        self.merged: dict[str, list[str]] = {}  # by column: such as "YES = Yes"
        for block in _with_progress(table, [*inputs, label, *self.unused], progress):
            self._add(block)
        if not self.matrix.rows:
            raise InputError(f"{table.label} has a header but no rows.")
        self.texts |= {name: [] for name in self.late}
        for block in table.blocks(self.late) if self.late else ():
            self._set_aside(block, self.late)

    def labels(self) -> Cells:
        return text_of(self.texts[self.label]) if self.label in self.texts else np.concatenate(self.label_numbers)

    def ends_in_totals(self) -> bool:
        rows, values, offsets = self.matrix.rows, self.matrix.values, self.matrix.offsets
        glance, last = values[: min(_GLANCE, rows - 1)].T + offsets[:, None], values[rows - 1] + offsets
        large = np.flatnonzero(could_be_total(last, glance)).tolist()
        columns = [values[:rows, index] + offsets[index] for index in large if self.inputs[index] not in self.texts]
        columns += [] if self.label in self.texts else [np.concatenate(self.label_numbers)]
        for chunks in self.texts.values():
            ends = [*chunks[0][: min(_GLANCE, rows - 1)].to_pylist(), chunks[-1][-1].as_py()]
            numbers = read_numbers(ends, self.table.decimal).values
            if could_be_total(numbers[-1], numbers[:-1]):
                text = text_of(chunks)
                columns.append(read_numbers(text.values, self.table.decimal).values[text.codes])
        return any(ColumnSums().add(column[None]).end_in_totals for column in columns)

    def columns(self, date_order: str, y: np.ndarray, schema: Schema) -> tuple[Column, ...]:
        """What each input is. This also completes the matrix."""
        settled = {column.name: column for column in schema.columns}
        return tuple(
            self._applied(index, settled[name]) if name in settled else self._inferred(index, date_order, y, schema)
            for index, name in enumerate(self.inputs)
        )

    def add_hashes(self, inputs: Inputs, describe: Describe | None) -> list[Overflow]:
        """Of the words and the tags, after `columns`."""
        self.matrix.widen(inputs.width, inputs.positions("category", "text", "tags"))
        overflows = []
        for index in (*inputs.texts, *inputs.tags):
            name, values = self.inputs[index], self.matrix.values[: self.matrix.rows]
            written = inputs.write_hashes(index, text_of(self.texts[name]), describe, values)
            with self.table.locating(name):
                require_whole(written.cut, inputs)
            overflows += written.overflows
        return overflows

    def cell_hashes(self, date_order: str, rules: ReadingRules) -> CellHashes:
        """After `columns`."""
        passages: dict[str, np.ndarray] = {}
        for name in sorted(self.hashes.keys() & self.texts.keys()):
            hashes, countable, found = text_hashes(self.texts[name], self.table.decimal, date_order, rules)
            passages |= {} if found is None or name == self.label else {name: found}
            self._keep_hashes(name, hashes, countable)
        in_order = [name for name in self.table.names if name in self.hashes]
        columns = {name: np.frombuffer(self.hashes.pop(name), np.uint16) for name in in_order}
        return CellHashes(columns, self.label, columns.keys() - self.fractional, passages)

    def _inferred(self, index: int, date_order: str, y: np.ndarray, schema: Schema) -> Column:
        name, decimal, inference = self.inputs[index], self.table.decimal, schema.inference
        if name not in self.texts:
            return Column(name, "number", style="comma" if decimal == "comma" else "")
        text = text_of(self.texts[name])
        if name in self.tags:
            return _with_tags(inference.tags(name, text), text)
        if name in self.free_text:
            return Column(name, "text", slots=inference.text_slots(text))
        markers = self.markers.get(name, ())
        with self.table.locating(name):
            found = name not in self.categorical and inference.column(
                name, without_markers(text, markers), decimal, date_order, schema.rules.year
            )
        if found:
            return replace(self._with_values(index, *found, text), markers=markers)
        groups = spelling_groups(text)
        apart = inference.levels_apart(text, groups, y)
        self.merged[name] = [" = ".join(group) for group in groups if not apart.intersection(group)]
        return self._with_levels(index, inference.category(name, apart), text)

    def _applied(self, index: int, column: Column) -> Column:
        if column.name not in self.texts or column.kind == "text":
            return column
        text = text_of(self.texts[column.name])
        if column.kind == "tags":
            return _with_tags(column, text)
        if column.kind == "category":
            return self._with_levels(index, column, text)
        with self.table.locating(column.name):
            return self._with_values(index, column, column.parsed(text), text)

    def _with_values(self, index: int, column: Column, values: np.ndarray, text: Text) -> Column:
        del self.texts[column.name]
        if column.name in self.hashes:
            countable = column.kind == "number" and are_whole(values) and ":" not in text.values[-1]
            self._keep_hashes(column.name, number_hashes(values), countable)
        self.matrix.set_column(index, values, exact=False)
        return column

    def _with_levels(self, index: int, column: Column, text: Text) -> Column:
        levels, codes = merge_spellings(text, column.apart)
        self.matrix.set_column(index, codes, exact=True)
        return replace(column, levels=tuple(levels))

    def _keep_hashes(self, name: str, hashes: np.ndarray, countable: bool) -> None:
        self.hashes[name] = bytearray(hashes.data)
        (self.fractional.discard if countable else self.fractional.add)(name)

    def _add(self, block: Block) -> None:
        by_column = np.zeros((len(self.inputs), len(block[self.label])))
        for name, out in zip(self.inputs, by_column, strict=True):
            if (numbers := self._numbers(name, block[name])) is not None:
                out[:] = numbers
        for name in self.unused:
            self._numbers(name, block[name])
        if (numbers := self._numbers(self.label, block[self.label])) is not None:
            # Classes are read as text, to keep their spelling. That would be slow for a million distinct numbers.
            if self.matrix.rows or len(np.unique(numbers)) > _SURELY_MEASURED:
                self.label_numbers.append(numbers)
            else:
                self.texts[self.label] = []
        self._set_aside(block, list(self.texts))
        if (wild := (np.abs(by_column) > LARGEST).any(axis=1)).any():
            with self.table.locating(self.inputs[int(wild.argmax())], self.matrix.rows):
                require_usable(by_column[wild.argmax()])
        self.matrix.append(by_column.T)

    def _numbers(self, name: str, column: Any) -> np.ndarray | None:
        """None for a column that is text, from this block on."""
        if name in self.texts or name in self.late:
            return None
        numbers = plain_numbers(column, self.table.decimal)
        if numbers is not None and not looks_like_codes(column, numbers):
            if name in self.hashes:
                self.hashes[name] += number_hashes(numbers).data
                if name not in self.fractional and not are_whole(numbers):
                    self.fractional.add(name)
            return numbers
        if self.matrix.rows:
            self.late.append(name)
        else:
            self.texts[name] = []
        return None

    def _set_aside(self, block: Block, names: Collection[str]) -> None:
        for name in names:
            with self.table.locating(name):
                try:
                    text = strings(block[name])
                    self.texts[name].append(text if name in self.unused else dictionary_encoded(text))
                except CellError:
                    if name not in self.unused:
                        raise
                    self.unused.remove(name)  # of a type that could never be an input, such as a struct
                    del self.texts[name], self.hashes[name]


def _with_tags(column: Column, text: Text) -> Column:
    return replace(column, tags=tuple(sorted({tag for cell in text.values for tag in tags_of(cell, column.style)})))


def _with_progress(table: Table, names: Sequence[str], progress: Progress) -> Iterator[Block]:
    """Most tables are read before anyone would wonder."""
    started, rows, telling = time.monotonic(), 0, False
    for block in table.blocks(names):
        yield block
        rows += len(block[names[0]])
        if not telling and time.monotonic() > started + _SILENT_SECONDS:
            progress.start("Reading", max(rows, table.rough_rows))
            telling = True
        if telling:
            progress.update(min(rows, table.rough_rows), f"{rows:,} rows")
