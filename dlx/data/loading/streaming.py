"""Reading new rows as a model's known inputs, a block at a time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from ...config.sections import Data
from ...errors import InputError
from ...tasks.task import Task
from ..columns import Inputs
from ..parsing.cells import Cells, Text, match_name
from ..parsing.numerals import read_numbers
from ..readers import images
from ..readers.arrays import Arrays
from ..readers.columnar import ArrayTable, TypedTable
from ..readers.conversion import cells_of, strings, text_of
from ..readers.opening import open_source
from ..readers.table import Block, Dialect, Table
from .cell_reader import CellReader
from .frozen import Frozen
from .labels import read_labels
from .totals import ColumnSums, total_note
from .weights import block_weights, usable_weights, without_weightless

_WATCHED_COLUMNS = 4
_IMAGE_BLOCK_VALUES = 2**24


class Rows(NamedTuple):
    values: np.ndarray  # float64 (rows, columns), or pixels, or their features
    y: np.ndarray | None
    carried: dict[str, Text]
    weights: np.ndarray | None = None


class RowStream:
    """With a `task`, labels are read too, and classes that it lacks are added to `self.task`."""

    def __init__(
        self,
        source: Any,
        settings: Data,
        inputs: Inputs,
        task: Task | None = None,
        carry: Sequence[str] = (),
        frozen: Frozen | None = None,
        dialect: Dialect | None = None,
        for_training: bool = False,
    ) -> None:
        """`frozen` is the pretrained model behind the inputs, if they have one. Without it, images come as pixels."""
        self.frozen = frozen
        self.inputs, self.task, self.carry = inputs, task, carry
        self._looks_for_totals = bool(task) and inputs.rules.leaves_out_totals and not dialect
        self._rows_before_totals: int | None = None
        names, label = [column.name for column in inputs.columns], task.target if task else None
        self.opened = open_source(source, settings, inputs.rules, label, names, keep_empty=not task, dialect=dialect)
        self.left_out = self.opened.warnings() if isinstance(self.opened, images.ImageFiles) else []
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
        wanted = settings.weight if task and isinstance(self.opened, Table) else None
        self.weight = wanted and match_name(wanted, getattr(self.opened, "names", ()))  # its column, if it has one
        self.reader = CellReader(
            decimal=getattr(self.opened, "decimal", ""),
            date_order=settings.known_date_order,
            describe=frozen.describe_texts if frozen else None,
            inherits_mark=inputs.rules.inherits_decimal_mark,
            settled=dialect.spellings if dialect else None,
            in_frame=isinstance(self.opened, TypedTable | ArrayTable),
            refuses_long_texts=for_training,
        )

    @property
    def dialect(self) -> Dialect:
        """Once all the rows have been read."""
        found = self.opened.dialect if isinstance(self.opened, Table) else Dialect()
        return replace(found, rows=self._rows_before_totals or found.rows, spellings=self.reader.spellings)

    def __iter__(self) -> Iterator[Rows]:
        return self._table_rows(self.opened) if isinstance(self.opened, Table) else self._image_rows(self.opened)

    def warnings(self) -> list[str]:
        return self.left_out + self.reader.warnings()

    def _table_rows(self, table: Table) -> Iterator[Rows]:
        names = self.inputs.find(table.names, table.label)
        carried = {name: table.column(name, "--id") for name in self.carry}
        label = [label_column(table, self.task.target)] if self.task else []
        others = [*label, *carried.values(), *filter(None, [self.weight])]
        blocks = table.blocks(list(dict.fromkeys([*names, *others])))
        if self._looks_for_totals and not isinstance(table, ArrayTable):
            blocks = self._without_totals(table, blocks, [names[i] for i in self.inputs.positions("number")] + label)
        first_row = 0
        for block in blocks:
            values, y, weights = self.reader.rows(table, block, self.inputs, names, first_row, cells_of), None, None
            if self.task:
                y, weights = self._labels_and_weights(table, block, label[0], first_row)
            yield Rows(
                values, y, {name: text_of([strings(block[heading])]) for name, heading in carried.items()}, weights
            )
            first_row += len(values)

    def _labels_and_weights(
        self, table: Table, block: Block, label: str, first_row: int
    ) -> tuple[np.ndarray, np.ndarray | None]:
        assert self.task
        weights = block_weights(table, block, self.weight, self.reader, first_row) if self.weight else None
        with table.locating(label, first_row):
            cells = cells_of(block[label], self.task.label_kind, table.decimal)
            if weights is not None and self.inputs.rules.heeds_weights:
                cells = without_weightless(cells, weights)
            y = self._labels(cells)
        if weights is None or not self.weight:
            return y, None
        with table.locating(self.weight, first_row):
            return y, usable_weights(weights, y)

    def _without_totals(self, table: Table, blocks: Iterator[Block], names: list[str]) -> Iterator[Block]:
        """For labelled rows. One column that adds up is enough, so only the label and a few others are watched."""
        names, sums = names[-_WATCHED_COLUMNS:], ColumnSums()
        for block, coming in pairwise(chain(blocks, [None])):
            assert block
            sums.add(np.array([_numbers_in(block[name], table.decimal) for name in names]))
            if coming is None and sums.end_in_totals:
                self._rows_before_totals = sums.rows - 1
                self.left_out.append(total_note(table.label, table.place(sums.rows - 1)))
                block = {name: column[:-1] for name, column in block.items()}
            if len(block[names[0]]):
                yield block

    def _image_rows(self, source: Arrays | images.ImageFiles) -> Iterator[Rows]:
        assert self.inputs.image
        size, channels = self.inputs.image[:2], self.inputs.image[2]
        y = self._labels(image_labels(source, self.task.label_kind)) if self.task else None
        step = max(1, _IMAGE_BLOCK_VALUES // math.prod(self.inputs.image))
        for start in range(0, len(source.x if isinstance(source, Arrays) else source.names), step):
            at = slice(start, start + step)
            if self.frozen:
                values = self.frozen.describe_images(source, at)
            elif isinstance(source, Arrays):
                values = images.conform(source.x[at], size, channels, self.inputs.cropped)
            else:
                values = images.decode(source.paths[at], size, channels, self.inputs.deep, self.inputs.cropped)
            carried = {} if isinstance(source, Arrays) else {"file": Text.of(source.names[at])}
            yield Rows(values, None if y is None else y[at], carried)

    def _labels(self, cells: Cells) -> np.ndarray:
        assert self.task
        self.task, y = read_labels(self.task, cells, self.reader, self.inputs.target_notation)
        return y


def _numbers_in(column: Any, decimal: str) -> np.ndarray:
    """NaN for any cell that is not one."""
    cells = cells_of(column, "number", decimal)
    return read_numbers(cells.values, decimal).values[cells.codes] if isinstance(cells, Text) else cells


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


def image_labels(source: Arrays | images.ImageFiles, kind: str) -> Cells:
    if isinstance(source, images.ImageFiles):
        if not any(labels := source.labels()):
            raise InputError(f"{source.root} needs one subfolder of images for each class.")
        return Text.of(labels)
    if source.y is None:
        raise InputError(
            f"{source.label} has no labels. An .npz holds them as y; an IDX file has a labels file beside it."
        )
    return cells_of(source.y, kind, "")
