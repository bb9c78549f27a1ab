"""Which reader a source needs."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ...config.config import BUILTIN
from ...config.sections import Data
from ...errors import InputError
from ..rules import ReadingRules
from . import images
from .arrays import Arrays, as_arrays, inputs_and_labels, is_array_file, read_arrays
from .builtin import builtin_source
from .columnar import (
    PARQUET_SUFFIXES,
    ArrayTable,
    ArrowTable,
    ParquetTable,
    frame_to_arrow,
    is_frame,
    parquet_parts,
)
from .delimited import DelimitedTable
from .excel import ExcelTable
from .parquet_folder import ParquetFolder
from .table import Dialect, Expected, FirstRows, Table

Opened = Table | Arrays | images.ImageFiles  # Arrays here hold images


_UNREAD = {
    ".arff": "an ARFF",
    ".json": "a JSON",
    ".jsonl": "a JSON",
    ".sav": "an SPSS",
    ".dta": "a Stata",
    ".rds": "an R",
}


def open_source(
    source: Any,
    settings: Data,
    rules: ReadingRules,
    target: str | None = None,
    inputs: Sequence[str] = (),
    *,
    keep_empty: bool = False,
    dialect: Dialect | None = None,
) -> Opened:
    """Open a path, a built-in set, a data frame, an array X, or a pair (X, y).

    A table's header is found by the model's `inputs` if they are known, and otherwise by the `target`.
    """
    expected = Expected(
        names=inputs or ([target] if target else []),
        least_cells=1 if len(inputs) == 1 else 2,
        has_header=settings.header,
        columns=[settings.target or "", *inputs, *settings.drop],
        sheets=settings.sheet,
        keep_empty=keep_empty,
        rules=rules,
        dialect=dialect,
    )
    opened = _open(source, settings.encoding, expected, target, inputs)
    if isinstance(opened, Table) and settings.decimal != "auto":
        opened.decimal = settings.decimal
    if isinstance(opened, Table) and dialect and dialect.rows is not None:
        return FirstRows(opened, dialect.rows)
    return opened


def _open(source: Any, encoding: str, expected: Expected, target: str | None, inputs: Sequence[str]) -> Opened:
    if isinstance(source, str) and source.startswith(BUILTIN):
        source = builtin_source(source)
    if isinstance(source, str | os.PathLike):
        path = existing(source)
        if not parquet_parts(path) if path.is_dir() else images.is_image(path.name):
            return images.list_images(path, expected.rules)
        if path.is_dir() or not is_array_file(path):
            return _open_table(path, encoding, expected)
        source = read_arrays(path)
    if not isinstance(source, Arrays):
        x, y = inputs_and_labels(source)
        if is_frame(x):
            table = frame_to_arrow(x) if y is None else labelled_frame(x, y, target or "y")
            return ArrowTable("The data frame", table, expected.rules)
        source = as_arrays("The array", x, y)
    # One pixel is no image. Nor is one line of them, to a model that reads columns.
    if source.x.ndim == 4 and (math.prod(source.x.shape[1:]) == 1 or (inputs and 1 in source.x.shape[1:3])):
        source = source._replace(x=source.x.reshape(len(source.x), math.prod(source.x.shape[1:])))
    return source if source.x.ndim == 4 else ArrayTable(source.label, source.x, source.y, inputs)


def labelled_frame(x: Any, y: Any, target: str) -> pa.Table:
    y = y[:, 0] if isinstance(y, np.ndarray) and y.shape[1:] == (1,) else y
    table, labels = frame_to_arrow(x), frame_to_arrow(y if is_frame(y) else {target: y})
    if labels.shape != (len(table), 1) or target in table.column_names:
        raise InputError(f"y must hold one label for each row of X, and X must not have a column {target!r} as well.")
    return table.append_column(target, labels.column(0))


def existing(path: str | os.PathLike[str]) -> Path:
    if Path(path).is_fifo() or Path(path).is_char_device() or (Path(path).name == "-" and not Path(path).exists()):
        raise InputError(
            f"{path}: standard input and pipes cannot be read twice, as dlx needs to. Save it as a CSV file."
        )
    if not (Path(path).is_file() or Path(path).is_dir()):
        raise InputError(f"{path}: no such file or folder. In a config file, paths are relative to that file.")
    return Path(path)


def _open_table(path: Path, encoding: str, expected: Expected) -> Table:
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        return ExcelTable(path, expected)
    if suffix in (".zip", ".tar", ".tgz") or path.name.endswith(".tar.gz"):
        raise InputError(f"{path} is an archive. Unpack it, and name the folder or the table inside.")
    if suffix in _UNREAD:
        raise InputError(f"{path} is {_UNREAD[suffix]} file, which dlx does not read. Save it as CSV or Parquet.")
    try:
        if path.is_dir():
            return ParquetFolder(path, expected.rules)
        if suffix in PARQUET_SUFFIXES:
            return ParquetTable(path, expected.rules)
        if suffix in (".arrow", ".feather"):
            return ArrowTable(str(path), pa.ipc.open_file(pa.memory_map(str(path))).read_all(), expected.rules)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} could not be read: {error}") from error
    return DelimitedTable(path, encoding, expected)
