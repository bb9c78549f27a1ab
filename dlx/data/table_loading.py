"""Reading a training table whole, while finding out what its columns are."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from .cells import Cells
from .columns import Column
from .inference import category_column, infer_column
from .matrix import Matrix
from .numerals import LARGEST, require_usable
from .readers.conversion import dictionary_encoded, looks_like_codes, plain_numbers, strings, text_of
from .readers.table import Block, Table

_SURELY_MEASURED = 1000  # distinct values in one block


class TableScan:
    """One pass puts plain numbers straight into the matrix, and sets all other columns aside as text."""

    def __init__(
        self, table: Table, inputs: Sequence[str], label: str, categorical: Collection[str], exact: bool
    ) -> None:
        self.table, self.inputs, self.label, self.categorical = table, inputs, label, categorical
        self.matrix = Matrix(len(inputs), exact)
        self.texts: dict[str, list[Any]] = {name: [] for name in categorical}
        self.label_numbers: list[np.ndarray] = []
        self.late: list[str] = []  # columns that turned out to be text after the first block
        for block in table.blocks([*inputs, label]):
            self._add(block)
        if not self.matrix.rows:
            raise InputError(f"{table.label} has a header but no rows.")
        self.texts |= {name: [] for name in self.late}
        for block in table.blocks(self.late) if self.late else ():
            self._set_aside(block, self.late)

    def labels(self) -> Cells:
        return text_of(self.texts[self.label]) if self.label in self.texts else np.concatenate(self.label_numbers)

    def columns(self, date_order: str) -> tuple[Column, ...]:
        """What each input is. This also completes the matrix."""
        return tuple(self._column(index, name, date_order) for index, name in enumerate(self.inputs))

    def _column(self, index: int, name: str, date_order: str) -> Column:
        if name not in self.texts:
            return Column(name, "number", style="comma" if self.table.decimal == "comma" else "")
        text = text_of(self.texts.pop(name))
        with self.table.locating(name):
            if name in self.categorical:
                column, values = category_column(name, text)
            else:
                column, values = infer_column(name, text, self.table.decimal, date_order)
        self.matrix.set_column(index, values, exact=column.kind == "category")
        return column

    def _add(self, block: Block) -> None:
        by_column = np.zeros((len(self.inputs), len(block[self.label])))
        for name, out in zip(self.inputs, by_column, strict=True):
            if (numbers := self._numbers(name, block[name])) is not None:
                out[:] = numbers
        if (numbers := self._numbers(self.label, block[self.label])) is not None:
            # Classes are read as text, to keep their spelling. That would be slow for a million distinct numbers.
            if self.matrix.rows or len(np.unique(numbers)) > _SURELY_MEASURED:
                self.label_numbers.append(numbers)
            else:
                self.texts[self.label] = []
        self._set_aside(block, self.texts)
        if (wild := (np.abs(by_column) > LARGEST).any(axis=1)).any():
            with self.table.locating(self.inputs[int(wild.argmax())], self.matrix.rows):
                require_usable(by_column[wild.argmax()])
        self.matrix.append(by_column.T)

    def _numbers(self, name: str, column: Any) -> np.ndarray | None:
        """None for a column that is text, from this block on."""
        if name in self.texts or name in self.late:
            return None
        numbers = plain_numbers(column, self.table.decimal)
        if numbers is not None and not looks_like_codes(column, numbers):
            return numbers
        if self.matrix.rows:
            self.late.append(name)
        else:
            self.texts[name] = []
        return None

    def _set_aside(self, block: Block, names: Collection[str]) -> None:
        for name in names:
            with self.table.locating(name):
                self.texts[name].append(dictionary_encoded(strings(block[name])))
