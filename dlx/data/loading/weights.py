"""`data.weight`: how much each row counts."""

import numpy as np

from ...tasks.task import labelled
from ..columns import Column
from ..parsing.cells import CellError, Cells, Text
from ..readers.conversion import cells_of
from ..readers.table import Block, Table
from .cell_reader import CellReader


def read_weights(table: Table, name: str) -> np.ndarray:
    """Of a whole table, as they are written."""
    name, reader, parts, first_row = table.column(name, "data.weight"), CellReader(table.decimal), [], 0
    for block in table.blocks([name]):
        parts.append(block_weights(table, block, name, reader, first_row))
        first_row += len(block[name])
    return np.concatenate(parts)


def block_weights(table: Table, block: Block, name: str, reader: CellReader, first_row: int) -> np.ndarray:
    with table.locating(name, first_row):
        return reader.values(Column(name, "number"), cells_of(block[name], "number", table.decimal))


def usable_weights(weights: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A row with no label is left out, so it needs no weight."""
    weights = np.where(labelled(y), weights, 0.0)
    if (unusable := ~(weights >= 0)).any():
        found = "is empty" if np.isnan(weights[row := int(unusable.argmax())]) else f"is {weights[row]:g}"
        raise CellError(row, f"the weight {found}. Every labelled row needs a data.weight of 0 or more.")
    return weights


def without_weightless(labels: Cells, weights: np.ndarray) -> Cells:
    """A row of weight 0 loses its label, and with it any part in anything."""
    if not isinstance(labels, Text):
        return np.where(weights == 0, np.nan, labels)
    used, codes = np.unique(np.where(weights == 0, -1, labels.codes), return_inverse=True)
    return Text([labels.values[code] if code >= 0 else "" for code in used.tolist()], codes)
