"""Tables whose columns already have types: Parquet, Arrow files, data frames and arrays."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import InputError
from ..parsing.cells import cell_text
from ..rules import ReadingRules
from .conversion import holds_tags, number_array
from .table import Block, Table

PARQUET_SUFFIXES = (".parquet", ".pq")
_TICKS_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


class TypedTable(Table):
    def __init__(self, label: str, schema: pa.Schema, rows: int, rules: ReadingRules) -> None:
        super().__init__(label, ["" if _PANDAS_INDEX.fullmatch(name) else name for name in schema.names])
        self.stored = dict(zip(self.header, schema.names, strict=True))
        self.rough_rows, self.rules = rows, rules
        self.lists = {field.name.strip() for field in schema if holds_tags(field.type)}
        if rules.heeds_frame_metadata:
            pandas = schema.pandas_metadata or {}
            self.index = {name.strip() for name in pandas.get("index_columns", ()) if isinstance(name, str)}
            declared = [
                column["name"] for column in pandas.get("columns", ()) if column["pandas_type"] == "categorical"
            ]
            encoded = [field.name for field in schema if pa.types.is_dictionary(field.type)]
            self.categories = {str(name).strip() for name in (*declared, *encoded)}

    def _block(self, batch: pa.RecordBatch, names: Sequence[str]) -> Block:
        columns = {name: batch.column(self.stored[name]) for name in names}
        return (
            columns
            if self.rules.duration_unit == "ticks"
            else {name: _in_seconds(column) for name, column in columns.items()}
        )


class ArrowTable(TypedTable):
    def __init__(self, label: str, table: pa.Table, rules: ReadingRules) -> None:
        super().__init__(label, table.schema, len(table), rules)
        self.table = table

    def blocks(self, names: Sequence[str]) -> Iterator[Block]:
        table = self.table.select([self.stored[name] for name in names])
        for start in range(0, len(table), self.block_rows()):
            for batch in table.slice(start, self.block_rows()).combine_chunks().to_batches():
                yield self._block(batch, names)


class ParquetTable(TypedTable):
    def __init__(self, path: Path, rules: ReadingRules) -> None:
        import pyarrow.parquet

        self.file = pyarrow.parquet.ParquetFile(path, pre_buffer=False, buffer_size=2**16)
        super().__init__(str(path), self.file.schema_arrow, self.file.metadata.num_rows, rules)

    def blocks(self, names: Sequence[str]) -> Iterator[Block]:
        try:
            for batch in self._batches([self.stored[name] for name in names]):
                yield self._block(batch, names)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{self.label} is damaged: {error}") from error

    def _batches(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        return self.file.iter_batches(self.block_rows(), columns=columns)


def parquet_parts(folder: Path) -> list[Path]:
    """In alphabetical order, as a fingerprint takes them. Nothing, unless the first file in the folder is one."""
    parts: list[Path] = []
    for place, subfolders, names in os.walk(folder):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "_")))
        files = [Path(place, name) for name in sorted(names) if not name.startswith((".", "_"))]
        if files and not parts and not all(file.suffix.lower() in PARQUET_SUFFIXES for file in files):
            return []
        parts += [file for file in files if file.suffix.lower() in PARQUET_SUFFIXES]
    return parts


class ArrayTable(Table):
    """A matrix whose columns are called x1, x2, ... unless they are named, and perhaps its labels, called y."""

    def __init__(self, label: str, x: np.ndarray, y: np.ndarray | None, names: Sequence[str] = ()) -> None:
        if names and len(names) != x.shape[1]:
            raise InputError(f"{label} has {x.shape[1]} columns, but the model has {len(names)} inputs.")
        self.columns = dict(zip(names or [f"x{index + 1}" for index in range(x.shape[1])], x.T, strict=True))
        self.x, self.y = x, y
        self.label_name = "y" if "y" not in self.columns else "y (label)"
        if y is not None:
            self.columns[self.label_name] = y
        super().__init__(label, list(self.columns))
        self.rough_rows = len(x)

    def blocks(self, names: Sequence[str]) -> Iterator[Block]:
        for start in range(0, len(self.x), self.block_rows()):
            yield {name: self.columns[name][start : start + self.block_rows()] for name in names}


def is_frame(data: Any) -> bool:
    records = isinstance(data, list) and bool(data) and isinstance(data[0], Mapping)
    return records or isinstance(data, Mapping) or (hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"))


def frame_to_arrow(frame: Any) -> pa.Table:
    """From a pandas or Polars frame, an Arrow table, a dict of columns or a list of dicts."""
    if isinstance(frame, list):
        frame = {name: [row.get(name) for row in frame] for name in {name: None for row in frame for name in row}}
    try:
        if not hasattr(frame, "items"):
            return pa.table(frame).unify_dictionaries()
        # Column by column, which leaves out a pandas index and allows a column of mixed types.
        columns = [(str(name), _arrow_column(values)) for name, values in frame.items()]
        return pa.Table.from_arrays([values for _, values in columns], [name for name, _ in columns])
    except (pa.ArrowException, TypeError) as error:
        raise InputError(f"The data could not be read as a table: {error}") from error


def _arrow_column(values: Any) -> Any:
    with suppress(pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError, OverflowError):
        column = pa.array(values, from_pandas=True)
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        if not isinstance(kind, pa.BaseExtensionType):  # such as pandas' intervals and periods
            return column
    return pa.array([cell_text(value) or None for value in values], pa.string())


def _in_seconds(column: pa.Array) -> pa.Array:
    if not pa.types.is_duration(column.type):
        return column
    ticks = pc.cast(pc.cast(column, pa.int64()), pa.float64(), safe=False)
    return pc.divide(ticks, number_array(np.array([_TICKS_PER_SECOND[column.type.unit]]))[0])
