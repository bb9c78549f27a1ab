"""`data.weight`: how much each row counts."""

import numpy as np

from ...tasks.task import labelled
from ..columns import Column
from ..parsing.cells import CellError
from ..readers.conversion import cells_of
from ..readers.table import Block, Table
from .cell_reader import CellReader


def read_weights(table: Table, name: str, y: np.ndarray) -> np.ndarray:
    """Of a whole table, whose labels are `y`."""
    name, reader, parts, first_row = table.column(name, "data.weight"), CellReader(table.decimal), [], 0
    for block in table.blocks([name]):
        parts.append(block_weights(table, block, name, reader, y[first_row : first_row + len(block[name])], first_row))
        first_row += len(block[name])
    return np.concatenate(parts)


def block_weights(
    table: Table, block: Block, name: str, reader: CellReader, y: np.ndarray, first_row: int
) -> np.ndarray:
    """A row with no label is left out, so it needs no weight."""
    with table.locating(name, first_row):
        weights = reader.values(Column(name, "number"), cells_of(block[name], "number", table.decimal))
        weights = np.where(labelled(y), weights, 0.0)
        if (unusable := ~(weights >= 0)).any():
            found = "is empty" if np.isnan(weights[row := int(unusable.argmax())]) else f"is {weights[row]:g}"
            raise CellError(row, f"the weight {found}. Every labelled row needs a data.weight of 0 or more.")
    return weights
