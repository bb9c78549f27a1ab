"""CSV and its kin, with any usual separator, gzipped or not."""

import codecs
import csv
import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ... import limits
from ...errors import InputError
from ..cells import fold
from ..numerals import file_mark
from .table import Block, Table, holds_header, widest_line

SEPARATORS = ",;\t|"
_HEAD_LINES, _HEAD_CHARACTERS = 200, 100_000
_BLOCK_BYTES = 2**21
_NOT_TEXT = re.compile("[\0-\x08]")


class Record(NamedTuple):
    last_line: int
    cells: list[str]


class DelimitedTable(Table):
    def __init__(self, path: Path, encoding: str, wanted: Sequence[str], least_cells: int) -> None:
        """The header is the first line that holds the `wanted` names, which also settles the separator."""
        self.path, self.encoding, self.label = path, encoding, str(path)
        csv.field_size_limit(limits.LINE_CHARACTERS)
        head = self._head()
        self.separator, records = _find_header(head, {fold(name) for name in wanted}, least_cells)
        self.header_lines = records[0].last_line
        super().__init__(self.label, records[0].cells)
        self.block_bytes = max(_BLOCK_BYTES, 8 * max(map(len, head)), min(2**25, 4096 * len(self.header)))
        sample = [record.cells for record in records[1:] if len(record.cells) == len(self.header)]
        self.decimal = file_mark(list(zip(*sample, strict=True)), self.separator == ";")

    def blocks(self, names: Sequence[str]) -> Iterator[Block]:
        position = {name: str(index) for index, name in enumerate(self.header)}
        with self._explaining():
            last = None
            for batch in _read_ahead(self._batches()):
                if len(batch := _without_blank_rows(batch)):
                    last = batch
                    yield {name: batch.column(position[name]) for name in names}
            if last is not None and "\n" in last.columns[-1][-1].as_py():
                self._require_well_formed()  # an unclosed quote takes the rest of the file for one cell

    def place(self, row: int) -> str:
        with self._open() as file:
            record = next(islice(self._data_records(file), row, None), None)
        return f"line {record.last_line} (data row {row + 1})" if record else super().place(row)

    def _batches(self) -> Iterator[pa.RecordBatch]:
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
                    block_size=self.block_bytes,
                    use_threads=False,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator, newlines_in_values=True, invalid_row_handler=self._if_ragged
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
        records = _records(file, self.separator, strict)
        return (record for record in records if record.last_line > self.header_lines)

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


def _records(lines: Any, separator: str, strict: bool = False) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, strict=strict)
    return (Record(reader.line_num, cells) for cells in reader if any(cell.strip() for cell in cells))


def _find_header(head: list[str], wanted: set[str], least_cells: int) -> tuple[str, list[Record]]:
    """The separator, and the records from the header on."""
    readings = {separator: list(_records(head, separator)) for separator in SEPARATORS + " "}
    for separators in (SEPARATORS, " "):
        found = []
        for separator in separators:
            records = readings[separator]
            holding = (i for i, record in enumerate(records) if holds_header(record.cells, wanted, least_cells))
            if (at := next(holding, None)) is not None and (separator != " " or _fitting(records[at:]) > 0.9):
                found.append((separator, records[at:]))
        if found:
            return max(found, key=lambda reading: (_fitting(reading[1]), len(reading[1][0].cells)))

    guesses = [(s, readings[s][widest_line([r.cells for r in readings[s]]) :]) for s in SEPARATORS if readings[s]]
    return max(guesses, key=lambda guess: (len(guess[1][0].cells) > 1, len(guess[1]) * _fitting(guess[1])))


def _fitting(records: list[Record]) -> float:
    """The share of the records that are as wide as the first."""
    return sum(len(record.cells) == len(records[0].cells) for record in records) / len(records)


def _without_blank_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    filled = None
    for column in batch.columns:
        has_text = pc.cast(pc.binary_length(pc.utf8_trim_whitespace(column)), pa.bool_())
        filled = has_text if filled is None else pc.or_(filled, has_text)
        if filled.false_count == 0:
            return batch
    return batch.filter(filled)
