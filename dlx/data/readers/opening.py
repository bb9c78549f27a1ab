"""Which reader a source needs."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from ...config.schema import BUILTIN, Data
from ...errors import InputError
from . import images
from .arrays import Arrays, as_arrays, inputs_and_labels, is_array_file, read_arrays
from .builtin import builtin_source
from .columnar import ArrayTable, ArrowTable, ParquetTable, frame_to_arrow, is_frame
from .delimited import DelimitedTable
from .excel import ExcelTable
from .table import Table

Opened = Table | Arrays | images.ImageFiles  # Arrays here hold images


def open_source(source: Any, settings: Data, target: str | None = None, inputs: Sequence[str] = ()) -> Opened:
    """Open a path, a built-in set, a data frame, an array X, or a pair (X, y).

    A table's header is found by the model's `inputs` if they are known, and otherwise by the `target`.
    """
    opened = _open(source, settings.encoding, target, inputs)
    if isinstance(opened, Table) and settings.decimal != "auto":
        opened.decimal = settings.decimal
    return opened


def _open(source: Any, encoding: str, target: str | None, inputs: Sequence[str]) -> Opened:
    if isinstance(source, str) and source.startswith(BUILTIN):
        source = builtin_source(source)
    if isinstance(source, str | os.PathLike):
        path = existing(source)
        if path.is_dir() or path.suffix.lower() in images.SUFFIXES:
            return images.list_images(path)
        if not is_array_file(path):
            return _open_table(path, encoding, inputs or ([target] if target else []), 1 if len(inputs) == 1 else 2)
        source = read_arrays(path)
    if not isinstance(source, Arrays):
        x, y = inputs_and_labels(source)
        if is_frame(x):
            return ArrowTable("The data frame", frame_to_arrow(x) if y is None else labelled_frame(x, y, target or "y"))
        source = as_arrays("The array", x, y)
    return source if source.x.ndim == 4 else ArrayTable(source.label, source.x, source.y, inputs)


def labelled_frame(x: Any, y: Any, target: str) -> pa.Table:
    table, labels = frame_to_arrow(x), frame_to_arrow({target: y})
    if len(labels) != len(table) or target in table.column_names:
        raise InputError(f"y must hold one label for each row of X, and X must not have a column {target!r} as well.")
    return table.append_column(target, labels.column(0))


def existing(path: str | os.PathLike[str]) -> Path:
    if not (Path(path).is_file() or Path(path).is_dir()):
        raise InputError(f"{path}: no such file or folder. In a config file, paths are relative to that file.")
    return Path(path)


def _open_table(path: Path, encoding: str, wanted: Sequence[str], least_cells: int) -> Table:
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        return ExcelTable(path, wanted, least_cells)
    if suffix in (".zip", ".tar", ".tgz") or path.name.endswith(".tar.gz"):
        raise InputError(f"{path} is an archive. Unpack it, and name the folder or the table inside.")
    try:
        if suffix in (".parquet", ".pq"):
            return ParquetTable(path)
        if suffix in (".arrow", ".feather"):
            return ArrowTable(str(path), pa.ipc.open_file(pa.memory_map(str(path))).read_all())
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} could not be read: {error}") from error
    return DelimitedTable(path, encoding, wanted, least_cells)
