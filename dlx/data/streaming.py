"""Reading new rows as a model's known inputs, a block at a time."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..config.schema import Data
from ..errors import InputError
from .cells import Cells, Text
from .columns import CellReader, Inputs
from .labels import read_labels
from .readers import images
from .readers.arrays import Arrays
from .readers.columnar import ArrayTable
from .readers.conversion import cells_of, strings, text_of
from .readers.opening import open_source
from .readers.table import Table
from .target import Target

_IMAGE_BLOCK_VALUES = 2**24


class Rows(NamedTuple):
    values: np.ndarray  # float64 (rows, columns), or pixels
    y: np.ndarray | None
    carried: dict[str, Text]


class RowStream:
    """With a `target`, labels are read too, and classes that it lacks are added to `self.target`."""

    def __init__(
        self, source: Any, settings: Data, inputs: Inputs, target: Target | None = None, carry: Sequence[str] = ()
    ) -> None:
        self.inputs, self.target, self.carry = inputs, target, carry
        names = [column.name for column in inputs.columns]
        self.opened = open_source(source, settings, target.name if target else None, names)
        if (
            inputs.image
            and isinstance(table := self.opened, ArrayTable)
            and table.x.shape[1] == math.prod(inputs.image)
        ):
            self.opened = Arrays(table.label, table.x.reshape(-1, *inputs.image), table.y)
        if isinstance(self.opened, Table) == bool(inputs.image):
            raise InputError(f"The model reads {'images, not a table' if inputs.image else 'a table, not images'}.")
        if carry and inputs.image:
            raise InputError("Images have no columns to carry through. Their file names are always written.")
        self.reader = CellReader(getattr(self.opened, "decimal", ""), settings.known_date_order)

    def __iter__(self) -> Iterator[Rows]:
        return self._table_rows(self.opened) if isinstance(self.opened, Table) else self._image_rows(self.opened)

    def _table_rows(self, table: Table) -> Iterator[Rows]:
        columns, unpack = self.inputs.find(table.names, table.label), partial(cells_of, decimal=table.decimal)
        carried = {name: table.column(name, "--id") for name in self.carry}
        label = [label_column(table, self.target.name)] if self.target else []
        first_row = 0
        for block in table.blocks(list(dict.fromkeys([*(name for name, _ in columns), *label, *carried.values()]))):
            values, y = self.reader.rows(table, block, columns, first_row, unpack), None
            if self.target:
                with table.locating(label[0], first_row):
                    y = self._labels(unpack(block[label[0]], "category" if self.target.classes else "number"))
            yield Rows(values, y, {name: text_of([strings(block[own])]) for name, own in carried.items()})
            first_row += len(values)

    def _image_rows(self, source: Arrays | images.ImageFiles) -> Iterator[Rows]:
        assert self.inputs.image
        size, channels = self.inputs.image[:2], self.inputs.image[2]
        y = self._labels(image_labels(source, bool(self.target.classes))) if self.target else None
        step = max(1, _IMAGE_BLOCK_VALUES // math.prod(self.inputs.image))
        for start in range(0, len(source.x if isinstance(source, Arrays) else source.names), step):
            at = slice(start, start + step)
            if isinstance(source, Arrays):
                pixels, carried = images.conform(source.x[at], size, channels), {}
            else:
                pixels = images.decode(source.paths[at], size, channels)
                carried = {"file": Text.of(source.names[at])}
            yield Rows(pixels, None if y is None else y[at], carried)

    def _labels(self, cells: Cells) -> np.ndarray:
        assert self.target
        self.target, y = read_labels(self.target, cells, self.reader)
        return y


def label_column(table: Table, name: str | None) -> str:
    if isinstance(table, ArrayTable):
        if table.y is None:
            raise InputError(f"{table.label} has no labels. Give y as well as X.")
        return table.label_name
    if name is None:
        raise InputError(
            f"data.target must name the column to predict. {table.label} has: {', '.join(table.names[:50])}."
        )
    return table.column(name, "data.target")


def image_labels(source: Arrays | images.ImageFiles, as_text: bool) -> Cells:
    if isinstance(source, images.ImageFiles):
        if not any(labels := source.labels()):
            raise InputError(f"{source.root} needs one subfolder of images for each class.")
        return Text.of(labels)
    if source.y is None:
        raise InputError(
            f"{source.label} has no labels. An .npz holds them as y; an IDX file has a labels file beside it."
        )
    return cells_of(source.y, "category" if as_text else "number", "")
