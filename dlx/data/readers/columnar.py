"""Tables whose columns already have types: Parquet, Arrow files, data frames and arrays."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ...errors import InputError
from .table import Block, Table

_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


class ArrowTable(Table):
    def __init__(self, label: str, table: pa.Table) -> None:
        super().__init__(label, _header(table.schema))
        self.table = table

    def blocks(self, names: Sequence[str]) -> Iterator[Block]:
        table = self.table.rename_columns(self.header).select(list(names))
        for start in range(0, len(table), self.block_rows()):
            piece = table.slice(start, self.block_rows())
            yield {name: column.combine_chunks() for name, column in zip(names, piece.columns, strict=True)}


class ParquetTable(Table):
    def __init__(self, path: Path) -> None:
        import pyarrow.parquet

        self.file = pyarrow.parquet.ParquetFile(path, pre_buffer=False, buffer_size=2**16)
        super().__init__(str(path), _header(self.file.schema_arrow))

    def blocks(self, names: Sequence[str]) -> Iterator[Block]:
        stored = dict(zip(self.header, self.file.schema_arrow.names, strict=True))
        try:
            for batch in self.file.iter_batches(self.block_rows(), columns=[stored[name] for name in names]):
                yield {name: batch.column(stored[name]) for name in names}
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{self.label} is damaged: {error}") from error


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
            return pa.table(frame)
        # Column by column, which leaves out a pandas index and allows a column of mixed types.
        columns = [(str(name), _arrow_column(values)) for name, values in frame.items()]
        return pa.Table.from_arrays([values for _, values in columns], [name for name, _ in columns])
    except (pa.ArrowException, TypeError) as error:
        raise InputError(f"The data could not be read as a table: {error}") from error


def _arrow_column(values: Any) -> Any:
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return pa.array([None if value is None else str(value) for value in values])


def _header(schema: pa.Schema) -> list[str]:
    return ["" if _PANDAS_INDEX.fullmatch(name) else name for name in schema.names]
