"""All rows in one compact matrix. Splits are row numbers into it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from ..tasks.task import Task
from .columns import Inputs
from .parsing.overflow import Overflow
from .parsing.stand_ins import blanked
from .parsing.term_counts import TermCounts

_BLOCK_WORDS = 2**19
_COPIES = 10  # of a row, on average, which is enough to tell their weights apart


@dataclass(eq=False)
class Dataset:
    inputs: Inputs
    task: Task
    values: np.ndarray  # column values (rows, columns) less `offsets`, or pixels (rows, height, width, channels)
    y: np.ndarray
    own_rows: int  # those of data.path. Any others are a separate dev set's
    offsets: np.ndarray | None = None
    groups: np.ndarray | None = None  # of the own rows
    times: np.ndarray | None = None
    files: list[str] = field(default_factory=list)  # of images
    warnings: list[str] = field(default_factory=list)
    merged: dict[str, list[str]] = field(default_factory=dict)  # by column, the spellings that were read as one
    weights: np.ndarray | None = None  # data.weight
    features: np.ndarray | None = None  # of the images, under a pretrained model
    overflows: list[Overflow] = field(default_factory=list)  # of the cells that their slots have no room for

    def weights_of(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.weights is None else self.weights[rows]

    def counting(self, rows: np.ndarray) -> np.ndarray | None:
        """The weights by which preprocessing is fitted, and the settings are chosen."""
        return self.weights_of(rows) if self.inputs.rules.heeds_weights else None

    def sample_as_counted(self, rows: np.ndarray, most: int) -> np.ndarray:
        """Like a sample of the table with each row written out as often as its weight says."""
        if (weights := self.counting(rows)) is None or not weights.any():
            return sample(rows, most)
        size, totals = min(most, _COPIES * len(rows)), np.cumsum(weights)
        return rows[np.searchsorted(totals, (np.arange(size) + 0.5) * totals[-1] / size)]

    @property
    def own_labels(self) -> tuple[np.ndarray, np.ndarray | None]:
        """With how much each counts."""
        return self.y[: self.own_rows], self.counting(np.arange(self.own_rows))

    def read(self, rows: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
        """The rows' pixels, or their values as float64."""
        block = self._read_compactly(rows, columns)
        return block if self.offsets is None else block.astype(np.float64, copy=False)

    def column(self, rows: np.ndarray, index: int, stand_ins: Sequence[float] = ()) -> np.ndarray:
        """One column's values, with NaN for these."""
        return blanked(self.read(rows, np.array([index]))[:, 0], self._as_kept(index, stand_ins))

    def reader(self, inputs: Inputs) -> Callable[[np.ndarray], np.ndarray]:
        """What a model is given: `read`, by the levels and stand-ins of `inputs`, and float32 if that loses nothing."""
        if self.features is not None:
            return partial(np.asarray(self.features).take, axis=0)
        recode = self.inputs.recoder(inputs)
        unknown = {i: self._as_kept(i, column.stand_ins) for i, column in enumerate(inputs.columns) if column.stand_ins}

        def read(rows: np.ndarray) -> np.ndarray:
            block = recode(self._read_compactly(rows))
            for index, stand_ins in unknown.items():
                block[:, index] = blanked(block[:, index], stand_ins)
            return block

        return read

    def _as_kept(self, index: int, numbers: Sequence[float]) -> list[float]:
        """What these numbers are read back as. A large table rounds them."""
        offset = 0.0 if self.offsets is None else float(self.offsets[index])
        return [float(self.values.dtype.type(number - offset)) + offset for number in numbers]

    def _read_compactly(self, rows: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
        values = np.asarray(self.values)  # a worker gets a memory map, whose every operation is slower
        block = values.take(rows, axis=0) if columns is None else values[rows[:, None], columns]
        if self.offsets is None or not self.offsets.any():
            return block
        return block + (self.offsets if columns is None else self.offsets[columns])

    def in_blocks(self, rows: np.ndarray, width: int = 0, values: int = 2**16) -> list[np.ndarray]:
        """The rows in pieces whose values, or `width` inputs, stay in cache."""
        size = max(16, values // max(width, self.values[0].size))
        return [rows[start : start + size] for start in range(0, len(rows), size)]

    @cached_property
    def term_counts(self) -> dict[int, TermCounts]:
        """Of each column of free text. Every member and trial takes its own rows of them."""
        blocks = self.in_blocks(np.arange(len(self.values)), values=_BLOCK_WORDS)
        return {
            column: TermCounts.in_blocks(self.values[block, place.words] for block in blocks)
            for column, place in self.inputs.texts.items()
        }

    def row_name(self, row: int) -> str:
        """How a user finds a row: an image's file, or its number among its file's data rows, from 1."""
        if self.files:
            return self.files[row]
        return str(row + 1) if row < self.own_rows else f"dev {row - self.own_rows + 1}"


def sample(rows: np.ndarray, most: int) -> np.ndarray:
    """At most this many of the rows, always the same ones."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
