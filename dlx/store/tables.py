"""Writing tables that are safe to open in a spreadsheet."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..data.parsing.cells import inert
from ..data.readers.conversion import number_array, string_array
from ..errors import InputError, printable
from ..tasks.task import OutputColumn
from . import files

Output = str | os.PathLike[str] | IO[bytes] | None


class TableWriter:
    """Writes blocks of columns as CSV, or as TSV or Parquet if the suffix says so."""

    def __init__(self, file: IO[bytes], suffix: str = ".csv") -> None:
        self.file, self.suffix = file, suffix.lower()
        self.escape: Callable[[str], str] = printable if file.isatty() else str if self.suffix == ".parquet" else inert
        self.writer: Any = None

    def write(self, columns: Mapping[str, OutputColumn]) -> None:
        batch = pa.RecordBatch.from_arrays(list(map(self._array, columns.values())), list(map(self.escape, columns)))
        if self.writer is None:
            self.writer = self._open(batch.schema)
        self.writer.write_batch(batch)

    def close(self) -> None:
        if self.writer:
            self.writer.close()

    def _array(self, column: OutputColumn) -> pa.Array:
        if isinstance(column, np.ndarray):
            return number_array(column)
        names, places = column
        return string_array(list(map(self.escape, names))).take(number_array(places))

    def _open(self, schema: pa.Schema) -> Any:
        if self.suffix == ".parquet":
            from pyarrow import parquet

            return parquet.ParquetWriter(self.file, schema)
        separator = "\t" if self.suffix == ".tsv" else ","
        quoted = [
            '"' + name.replace('"', '""') + '"' if re.search(r'[,\t"\r\n]', name) else name for name in schema.names
        ]
        self.file.write((separator.join(quoted) + "\n").encode())  # Arrow would quote every name
        options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator, batch_size=2**14)
        return pyarrow.csv.CSVWriter(self.file, schema, write_options=options)


def check_output(output: Output, force: bool, sources: Iterable[object]) -> Path | None:
    """Its path, if it has one. `sources` are what the predictions are made from."""
    if not isinstance(output, str | os.PathLike):
        return None
    path = Path(output)
    if any(isinstance(source, str | os.PathLike) and path.resolve() == Path(source).resolve() for source in sources):
        raise InputError(f"{path} is the data itself. Choose another -o.")
    if path.suffix.lower() in (".gz", ".xlsx", ".xls", ".json"):
        raise InputError(f"{path}: predictions are written as .csv, .tsv or .parquet.")
    files.refuse_overwrite(path, force)
    return path


@contextmanager
def table_writer(output: str | os.PathLike[str] | IO[bytes]) -> Iterator[TableWriter]:
    """A file at a path is whole or absent."""
    if isinstance(output, str | os.PathLike):
        with files.atomic(Path(output)) as file:
            yield (writer := TableWriter(file, Path(output).suffix))
            writer.close()
    else:
        yield (writer := TableWriter(output))
        writer.close()
