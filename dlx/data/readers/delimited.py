"""CSV and its kin, with any usual separator, gzipped or not."""

import codecs
import csv
import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice, starmap
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ... import limits
from ...errors import InputError
from ..parsing.cells import fold
from ..parsing.numerals import file_mark
from .table import Block, Dialect, Expected, Table, data_rows, holds_header, numbered_columns, widest_line

SEPARATORS = ",;\t|"
_HEAD_LINES, _HEAD_CHARACTERS = 200, 100_000
_BLOCK_BYTES = 2**21
_LONGEST_ROW_BYTES = 4 * limits.LINE_CHARACTERS
_COMPRESSION = 4  # what gzip usually makes of a table
_NOT_TEXT = re.compile("[\0-\x08]")


class Record(NamedTuple):
    last_line: int
    cells: list[str]


class DelimitedTable(Table):
    def __init__(self, path: Path, encoding: str, expected: Expected) -> None:
        self.path, self.encoding, self.label, self.keep_empty = path, encoding, str(path), expected.keep_empty
        csv.field_size_limit(limits.LINE_CHARACTERS)
        head = self._head()
        dialect = expected.dialect or _found_dialect(head, expected)
        self.separator, self.header_lines, self.decimal = dialect.separator, dialect.header_lines, dialect.decimal
        super().__init__(self.label, dialect.header)
        self.block_bytes = max(_BLOCK_BYTES, 8 * max(map(len, head)), min(2**25, 4096 * len(self.header)))
        self.rough_rows = (
            path.stat().st_size * (_COMPRESSION if self._gzipped else 1) * len(head) // sum(map(len, head))
        )

    @property
    def dialect(self) -> Dialect:
        return Dialect(self.decimal, self.separator, tuple(self.header), self.header_lines)

    def blocks(self, names: Sequence[str]) -> Iterator[Block]:
        position = {name: str(index) for index, name in enumerate(self.header)}
        with self._explaining():
            last = None
            for batch in filter(len, self._data_batches(_read_ahead(self._batches()))):
                last = batch
                yield {name: batch.column(position[name]) for name in names}
            if last is not None and "\n" in last.columns[-1][-1].as_py():
                self._require_well_formed()  # an unclosed quote takes the rest of the file for one cell

    def _data_batches(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """The rows that `data_rows` would keep, at Arrow's speed."""
        held: list[pa.RecordBatch] = []
        for batch in batches:
            filled = None if self._blank_lines_are_rows else _filled_rows(batch)
            if not self.keep_empty:
                yield batch if filled is None else batch.filter(filled)
                continue
            if filled is None:
                end = len(batch)
            else:
                end = pc.indices_nonzero(filled)[-1].as_py() + 1 if filled.true_count else 0
            if end:
                yield from (*held, batch[:end])
                held.clear()
            held.append(batch[end:])

    @property
    def _blank_lines_are_rows(self) -> bool:
        return self.keep_empty and len(self.header) == 1

    def place(self, row: int) -> str:
        with self._open() as file:
            record = next(islice(self._data_records(file), row, None), None)
        return f"line {record.last_line} (data row {row + 1})" if record else super().place(row)

    def _batches(self) -> Iterator[pa.RecordBatch]:
        """Arrow cannot read a row that is longer than its blocks, so at such a row it goes on with larger ones."""
        rows_given = 0
        try:
            for batch in self._batches_of(self.block_bytes):
                rows_given += len(batch)
                yield batch
        except pa.ArrowInvalid as error:
            if "straddl" not in str(error):
                raise
            for batch in self._batches_of(max(self.block_bytes, _LONGEST_ROW_BYTES)):
                yield batch[min(rows_given, len(batch)) :]
                rows_given = max(0, rows_given - len(batch))

    def _batches_of(self, block_bytes: int) -> Iterator[pa.RecordBatch]:
        keys = [str(index) for index in range(len(self.header))]
        with self._open() as file:
            if next(self._data_records(file), None) is None:
                return
        with pa.input_stream(str(self.path), compression="gzip" if self._gzipped else None) as stream:
            yield from pyarrow.csv.open_csv(
                stream,
                pyarrow.csv.ReadOptions(
                    column_names=keys,
                    skip_rows=self.header_lines,
                    encoding=self.encoding,
                    block_size=block_bytes,
                    use_threads=False,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=not self._blank_lines_are_rows,
                    invalid_row_handler=self._if_ragged,
                ),
                # All as text: left to itself, Arrow would make 007 a number and the region NA a missing value.
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
            )

    def _if_ragged(self, row: Any) -> str:
        return "error" if row.text.replace(self.separator, "").strip() else "skip"

    @property
    def _gzipped(self) -> bool:
        return self.path.suffix.lower() == ".gz"

    def _open(self) -> IO[str]:
        opener: Any = gzip.open if self._gzipped else open
        try:
            encoding = "utf-8-sig" if codecs.lookup(self.encoding).name == "utf-8" else self.encoding
            return opener(self.path, "rt", encoding=encoding, newline="")
        except LookupError:
            raise InputError(f"data.encoding: {self.encoding!r} is not a text encoding. Try utf-8 or cp1252.") from None

    def _head(self) -> list[str]:
        lines: list[str] = []
        size = 0
        with self._explaining(), self._open() as file:
            while len(lines) < _HEAD_LINES and (size < _HEAD_CHARACTERS or len(lines) < 20):
                if not (line := file.readline(limits.LINE_CHARACTERS + 1)):
                    break
                limits.require_at_most(
                    len(line), limits.LINE_CHARACTERS, f"{self.label}: a line's length", "Is it a table?"
                )
                if _NOT_TEXT.search(line) and not lines:
                    raise UnicodeError
                lines.append(line)
                size += len(line)
        if not any(line.strip(SEPARATORS + ' "\r\n') for line in lines):
            raise InputError(f"{self.label} is empty. A table needs a header line and some rows.")
        return lines

    def _data_records(self, file: IO[str], strict: bool = False) -> Iterator[Record]:
        reader = csv.reader(file, delimiter=self.separator, strict=strict)
        lines = ((reader.line_num, cells) for cells in reader if reader.line_num > self.header_lines)
        return starmap(Record, data_rows(lines, len(self.header), self.keep_empty))

    def _require_well_formed(self) -> None:
        line = self.header_lines
        with self._open() as file:
            try:
                for record in self._data_records(file, strict=True):
                    line, cells = record
                    if len(cells) != len(self.header):
                        raise InputError(
                            f"{self.label}, line {line}: the row has {len(cells)} cells and the header "
                            f"{len(self.header)} columns: {self.separator.join(cells)[:100]!r}. "
                            "Complete the row, or quote any cell that holds the separator."
                        )
            except csv.Error as error:
                raise InputError(
                    f"{self.label}, after line {line}: a quote is not closed properly ({error})."
                ) from None

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            try:
                yield
            except pa.ArrowInvalid as error:
                self._require_well_formed()  # slower than Arrow, but it knows the line
                raise InputError(f"{self.label} could not be read as a table: {error}") from error
        except UnicodeError:
            raise InputError(
                f"{self.label} is not {self.encoding} text. Set data.encoding to the file's encoding "
                "(such as cp1252 or utf-16), or save it as UTF-8."
            ) from None
        except (OSError, EOFError, zlib.error, csv.Error) as error:
            raise InputError(f"{self.label} could not be read: {error}") from error


def _read_ahead(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Parses the next batch on another core while the caller works on this one."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, batches, None)
            yield batch


def _records(lines: Any, separator: str) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator)
    return (Record(reader.line_num, cells) for cells in reader if any(cell.strip() for cell in cells))


def _found_dialect(head: list[str], expected: Expected) -> Dialect:
    """The header is the first line that holds the expected names, which also settles the separator."""
    separator, records = _find_header(head, {fold(name) for name in expected.names if expected.has_header}, expected)
    if expected.has_header:
        header_lines, header = records.pop(0)
    else:
        header_lines = records[0].last_line - 1 - "".join(records[0].cells).count("\n")
        header = numbered_columns(len(records[0].cells), expected)
    rows = [record.cells for record in records if len(record.cells) == len(header)]
    return Dialect(file_mark(list(zip(*rows, strict=True)), separator == ";"), separator, tuple(header), header_lines)


def _find_header(head: list[str], wanted: set[str], expected: Expected) -> tuple[str, list[Record]]:
    """The separator, and the records from the header on."""
    readings = {separator: list(_records(head, separator)) for separator in SEPARATORS + " "}
    for separators in (SEPARATORS, " "):
        found = []
        for separator in separators:
            records = readings[separator]
            holding = (
                i for i, record in enumerate(records) if holds_header(record.cells, wanted, expected.least_cells)
            )
            if (at := next(holding, None)) is not None:
                records = _with_full_header(records[at:])
                if separator != " " or _fitting(records) > 0.9:
                    found.append((separator, records))
        if found:
            return max(found, key=lambda reading: (_fitting(reading[1]), len(reading[1][0].cells)))

    guesses = [(s, readings[s][widest_line([r.cells for r in readings[s]]) :]) for s in SEPARATORS if readings[s]]
    if not expected.has_header and len(spaced := readings[" "]) > 1 and _fitting(spaced) == 1:
        guesses.append((" ", spaced))
    return max(guesses, key=lambda guess: (len(guess[1][0].cells) > 1, len(guess[1]) * _fitting(guess[1])))


def _with_full_header(records: list[Record]) -> list[Record]:
    """A header can be one name short of every row: R gives the row names none, and rows may end in a separator."""
    (line, header), *rows = records
    if not rows or any(len(row.cells) != len(header) + 1 for row in rows):
        return records
    if not any(row.cells[-1].strip() for row in rows):
        return [Record(line, [*header, ""]), *rows]
    are_row_names = len({row.cells[0] for row in rows}) == len(rows) > 1 and len(header) > 1
    return [Record(line, ["", *header]), *rows] if are_row_names else records


def _fitting(records: list[Record]) -> float:
    """The share of the records that are as wide as the first."""
    return sum(len(record.cells) == len(records[0].cells) for record in records) / len(records)


def _filled_rows(batch: pa.RecordBatch) -> pa.Array | None:
    """A boolean per row, or None if all hold something."""
    filled = None
    for column in batch.columns:
        has_text = pc.cast(pc.binary_length(pc.utf8_trim_whitespace(column)), pa.bool_())
        filled = has_text if filled is None else pc.or_(filled, has_text)
        if filled.false_count == 0:
            return None
    return filled
