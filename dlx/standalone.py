"""The front of an exported model: plain Python rows in, predictions out, with NumPy alone."""

import csv
import sys
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from .data.cells import CellError, Text, inert
from .data.columns import CellReader, Column
from .errors import InputError
from .model import Model

_BLOCK_ROWS = 50_000


class Standalone:
    def __init__(self, path: Path) -> None:
        with np.load(path, allow_pickle=False) as arrays:
            self.model = Model.from_arrays(arrays)
        self.classes = self.model.target.labels

    def predict(self, rows: Any) -> np.ndarray:
        return self.model.predictions(self.logits(rows))

    def predict_proba(self, rows: Any) -> np.ndarray:
        if not self.model.target.classes:
            raise InputError("A regression has no probabilities. Use predict.")
        return self.model.probabilities(self.logits(rows))

    def logits(self, rows: Any, reader: CellReader | None = None, first_row: int = 0) -> np.ndarray:
        inputs, reader = self.model.encoder.inputs, reader or CellReader()
        if inputs.image:
            return self.model.logits(np.asarray(rows).reshape(len(rows), *inputs.image))
        if isinstance(rows, list) and rows and isinstance(rows[0], Mapping):
            rows = {name: [row.get(name) for row in rows] for name in {name: None for row in rows for name in row}}
        elif not isinstance(rows, Mapping) and not hasattr(rows, "columns"):
            matrix = np.asarray(rows, None if isinstance(rows, np.ndarray) else object).reshape(
                len(rows), len(inputs.columns)
            )
            rows = {column.name: cells for column, cells in zip(inputs.columns, matrix.T, strict=True)}
        names = {str(name).strip(): name for name in getattr(rows, "columns", rows)}
        pairs = zip(inputs.columns, inputs.find(list(names), "The data"), strict=True)
        return self.model.logits(
            np.column_stack([_values(reader, c, rows[names[name]], first_row) for c, name in pairs])
        )


def _values(reader: CellReader, column: Column, cells: Any, first_row: int) -> np.ndarray:
    numeric = column.kind == "number" and getattr(getattr(cells, "dtype", None), "kind", "O") in "fiub"
    try:
        return reader.values(column, np.asarray(cells, np.float64) if numeric else Text.of(cells)).astype(np.float64)
    except CellError as error:
        raise InputError(f"Row {first_row + error.row + 1}, column {column.name!r}: {error}") from None


def main(path: Path) -> None:
    """Predict for the comma-separated file named on the command line."""
    standalone = Standalone(path)
    reader = CellReader()
    out = csv.writer(sys.stdout, lineterminator="\n")
    model, classes, done = standalone.model, standalone.model.target.classes, 0
    try:
        with Path(sys.argv[1]).open(encoding="utf-8-sig", newline="") as file:
            rows = csv.DictReader(file)
            out.writerow(["prediction", *(f"probability_{name}" for name in classes)])
            while block := list(islice(rows, _BLOCK_ROWS)):
                logits = standalone.logits(block, reader, done)
                if classes:
                    labels = (inert(classes[index]) for index in model.objective.decide(logits))
                    out.writerows(
                        [label, *p] for label, p in zip(labels, model.probabilities(logits).tolist(), strict=True)
                    )
                else:
                    out.writerows(model.predictions(logits)[:, None].tolist())
                done += len(block)
    except (IndexError, OSError, ValueError) as error:
        sys.exit(f"Usage: python predict.py DATA.csv\n{error}")
