"""Reading a training table whole, while finding out what its columns are."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from .cells import Cells, Text
from .columns import Column
from .inference import category_column, infer_column
from .matrix import Matrix
from .numerals import LARGEST, require_usable
from .readers.conversion import dictionary_encoded, looks_like_codes, plain_numbers, strings, text_of
from .readers.table import Table

_SURELY_MEASURED = 1000  # distinct values in one block


class TableScan:
    """One pass puts plain numbers straight into the matrix and sets all other columns aside as text.

    `others` are read as well, but kept out of the matrix: first the target, then the columns that steer the split.
    """

    def __init__(
        self, table: Table, inputs: Sequence[str], others: Sequence[str], categorical: Collection[str], exact: bool
    ) -> None:
        self.table, self.inputs, self.categorical = table, inputs, categorical
        self.matrix = Matrix(len(inputs), exact)
        self.texts: dict[str, list[Any]] = {name: [] for name in (*categorical, *others)}
        self.measured: dict[str, list[np.ndarray]] = {}
        self.late: list[str] = []  # columns that turned out to be text after the first block
        self.others = others
        for block in table.blocks(list(dict.fromkeys([*inputs, *others]))):
            self._add(block)
        if not self.matrix.rows:
            raise InputError(f"{table.label} has a header but no rows.")
        self.texts |= {name: [] for name in self.late}
        for block in table.blocks(self.late) if self.late else ():
            for name in self.late:
                self._set_aside(name, block[name])

    def cells(self, name: str) -> Cells:
        """One of the `others`."""
        return text_of(self.texts[name]) if name in self.texts else np.concatenate(self.measured[name])

    def columns(self, date_order: str) -> tuple[Column, ...]:
        """What each input is. This also completes the matrix."""
        return tuple(self._column(index, name, date_order) for index, name in enumerate(self.inputs))

    def infer(self, name: str, text: Text, date_order: str) -> tuple[Column, np.ndarray]:
        with self.table.locating(name):
            if name in self.categorical:
                return category_column(name, text)
            return infer_column(name, text, self.table.decimal, date_order)

    def _column(self, index: int, name: str, date_order: str) -> Column:
        if name not in self.texts:
            return Column(name, "number", style=self.table.decimal if self.table.decimal == "comma" else "")
        column, values = self.infer(name, text_of(self.texts[name]), date_order)
        self.matrix.set_column(index, values, exact=column.kind == "category")
        if name not in self.others:
            del self.texts[name]
        return column

    def _add(self, block: dict[str, Any]) -> None:
        first_row = self.matrix.rows
        if not first_row:
            self._spot_measurements(block)
        by_column = np.zeros((len(self.inputs), len(next(iter(block.values())))))
        for name, out in zip(self.inputs, by_column, strict=True):
            if name not in self.texts and (numbers := self._numbers(name, block[name])) is not None:
                out[:] = numbers
        for name, chunks in self.measured.items():
            if (numbers := self._numbers(name, block[name])) is not None:
                chunks.append(numbers)
        for name in self.texts:
            self._set_aside(name, block[name])
        if (wild := np.abs(by_column) > LARGEST).any():
            index = int(wild.any(axis=1).argmax())
            with self.table.locating(self.inputs[index], first_row):
                require_usable(by_column[index])
        self.matrix.append(by_column.T)

    def _spot_measurements(self, block: dict[str, Any]) -> None:
        """Labels are read as text, to keep their spelling. That would be slow for a million distinct numbers."""
        name = self.others[0] if self.others else None
        if name is None or name in self.categorical or name in self.others[1:]:
            return
        numbers = plain_numbers(block[name], self.table.decimal)
        if numbers is not None and len(np.unique(numbers)) > _SURELY_MEASURED:
            del self.texts[name]
            self.measured[name] = []

    def _numbers(self, name: str, column: Any) -> np.ndarray | None:
        if name in self.late:
            return None
        numbers = plain_numbers(column, self.table.decimal)
        if numbers is not None and not looks_like_codes(column, numbers):
            return numbers
        if self.matrix.rows:
            self.late.append(name)
        else:
            self.texts[name] = []
        return None

    def _set_aside(self, name: str, column: Any) -> None:
        with self.table.locating(name):
            self.texts[name].append(dictionary_encoded(strings(column)))
