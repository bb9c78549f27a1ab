"""The front of an exported model: plain Python rows in, predictions out, with NumPy alone."""

import csv
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..data.loading.cell_reader import CellReader
from ..data.parsing.cells import Cells, Text, inert
from ..data.readers.table import Table, data_rows
from ..errors import InputError, printable
from ..pretrained.portable import read_encoder
from ..tasks.task import OutputColumn
from .arrays import from_arrays

ENCODER = "encoder"  # the folder of a pretrained model, beside model.npz
_BLOCK_ROWS = 50_000


class Standalone:
    def __init__(self, path: Path) -> None:
        with np.load(path, allow_pickle=False) as arrays:
            self.model = from_arrays(arrays)
        self.classes = self.model.task.class_labels
        self.encoder: Any = read_encoder(path.with_name(ENCODER)) if self.model.inputs.pretrained else None

    def reader(self) -> CellReader:
        return CellReader(
            describe=self.encoder and self.encoder.features, inherits_mark=self.model.inputs.rules.inherits_decimal_mark
        )

    def read_images(self, files: Iterable[str | os.PathLike[str]]) -> Any:
        """The files' pixels, as `predict` takes them. Only this needs Pillow."""
        from ..data.readers import decoding
        from ..pretrained.resizing import Resizing

        inputs = self.model.inputs
        if not inputs.image:
            raise InputError("The model reads a table, not images.")
        paths = [os.fspath(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
        if not inputs.pretrained:
            return decoding.decode_batch(paths, inputs.image[:2], inputs.image[2], inputs.deep, inputs.cropped)
        resizing = Resizing(inputs.pretrained.side, self.encoder.patch, inputs.rules.photograph_fit)
        return [resizing.pixels(decoding.upright(path, resizing.side)) for path in paths]

    def predict(self, rows: Any) -> np.ndarray:
        return self.model.task.labels(self.logits(rows))

    def predict_proba(self, rows: Any) -> np.ndarray:
        return self.model.task.probabilities(self.logits(rows))

    def logits(self, rows: Any, reader: CellReader | None = None, first_row: int = 0) -> np.ndarray:
        inputs = self.model.inputs
        if inputs.image and self.encoder:
            return self.model.logits(self.encoder.features(rows))
        if inputs.image:
            return self.model.logits(np.asarray(rows).reshape(len(rows), *inputs.image))
        block = by_column(rows, [column.name for column in inputs.columns])
        table = Table("The data", list(block))
        names = inputs.find(table.names, table.label)
        return self.model.logits((reader or self.reader()).rows(table, block, inputs, names, first_row, cells_of))


def by_column(rows: Any, names: list[str]) -> dict[str, Any]:
    """From a list of dicts, a dict of columns, a data frame, or a matrix whose columns have these names."""
    if isinstance(rows, list) and rows and isinstance(rows[0], Mapping):
        rows = {name: [row.get(name) for row in rows] for name in {name: None for row in rows for name in row}}
    elif not isinstance(rows, Mapping) and not hasattr(rows, "columns"):
        matrix = np.asarray(rows, None if isinstance(rows, np.ndarray) else object).reshape(len(rows), len(names))
        rows = dict(zip(names, matrix.T, strict=True))
    return {str(name).strip(): rows[name] for name in getattr(rows, "columns", rows)}


def cells_of(column: Any, kind: str, decimal: str) -> Cells:
    if kind == "number" and getattr(getattr(column, "dtype", None), "kind", "O") == "m":
        return np.asarray(column) / np.timedelta64(1, "s")
    if kind == "number" and isinstance(column, list) and all(isinstance(cell, int | float | None) for cell in column):
        return np.array(column, np.float64)  # real numbers have no decimal mark to doubt
    numeric = kind == "number" and getattr(getattr(column, "dtype", None), "kind", "O") in "fiub"
    return np.asarray(column, np.float64) if numeric else Text.of(column)


def records_in(file: IO[str]) -> Iterator[dict[str, str]]:
    """The same rows as `dlx predict` finds."""
    lines = csv.reader(file)
    header = next((cells for cells in lines if any(cell.strip() for cell in cells)), [])
    for number, cells in data_rows(enumerate(lines, 1), len(header), keep_empty=True):
        if len(cells) != len(header):
            raise InputError(f"Row {number} has {len(cells)} cells, and the header {len(header)} columns.")
        yield dict(zip(header, cells, strict=True))


def written(column: OutputColumn) -> list[Any]:
    if isinstance(column, np.ndarray):
        return column.tolist()
    names, places = column
    return [inert(names[place]) for place in places.tolist()]


def main(path: Path) -> None:
    """Predict for the comma-separated file named on the command line."""
    standalone = Standalone(path)
    reader = standalone.reader()
    out = csv.writer(sys.stdout, lineterminator="\n")
    task, done = standalone.model.task, 0
    try:
        with Path(sys.argv[1]).open(encoding="utf-8-sig", newline="") as file:
            rows = records_in(file)
            out.writerow(task.columns(np.zeros((0, task.objective.outputs))))
            while block := list(islice(rows, _BLOCK_ROWS)):
                columns = task.columns(standalone.logits(block, reader, done).astype(np.float64))
                out.writerows(zip(*map(written, columns.values()), strict=True))
                done += len(block)
        for warning in reader.warnings():
            print(f"Warning: {printable(warning)}", file=sys.stderr)
    except (IndexError, OSError, ValueError) as error:
        sys.exit(f"Usage: python predict.py DATA.csv\n{error}")
