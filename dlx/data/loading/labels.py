"""The target column: which task it poses, and each row's label."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ... import limits
from ...errors import InputError
from ...tasks import TASKS
from ...tasks.classification import Classification
from ...tasks.regression import Regression
from ...tasks.task import NO_LABEL, Task
from ..columns import UNSEEN, Column
from ..parsing.cells import MISSING, Cells, Text, category_key, merge_spellings, missing_levels
from ..parsing.durations import duration_notation
from ..parsing.numerals import read_numbers
from ..readers.table import Spelling
from .cell_reader import CellReader
from .inference import Found
from .schema import Schema

MOST_INTEGER_CLASSES = 20


def infer_target(
    name: str, cells: Cells, task: str, decimal: str, schema: Schema, numbered: bool = False, from_folders: bool = False
) -> Found:
    """`numbered` says that, as is usual for arrays, integers from 0 up are class numbers however many there are."""
    if schema.target:
        return schema.target, _labels(schema.target, cells)
    found = None if task == Classification.kind else _numbers(name, cells, task, decimal, schema)
    if found and (task == Regression.kind or _continuous(found[1], numbered)):
        if not np.fmin.reduce(found[1]) < np.fmax.reduce(found[1]):
            raise InputError(f"data.target: the column {name!r} needs at least two different values.")
        return found
    text = cells if isinstance(cells, Text) else _spelled(cells)
    column = _classes(name, text, schema.inference.classes_apart(text, from_folders))
    return column, _labels(column, text)


def task_of(target: Column) -> Task:
    task = next(task for task in TASKS.values() if task.label_kind == target.kind)
    return task(target.name, target.levels)


def _labels(target: Column, cells: Cells) -> np.ndarray:
    if target.kind != "category":
        return target.parsed(cells) if isinstance(cells, Text) else cells
    values, codes = merge_spellings(cells if isinstance(cells, Text) else _spelled(cells), target.apart)
    position = {label: index for index, label in enumerate(target.levels)}
    return np.array([position.get(value, NO_LABEL) for value in values], np.intp)[codes]


def read_labels(task: Task, cells: Cells, reader: CellReader, notation: str = "") -> tuple[Task, np.ndarray]:
    """New rows' labels. Classes that the target lacks are added after its own."""
    column = Column.of_target(task)
    if column.kind != "category":
        return task, reader.values(replace(column, notation=notation), cells)
    assert isinstance(cells, Text)
    values, codes = merge_spellings(cells, apart=task.classes)
    found = column.codes_of(values)
    missing = np.array([_key_is_missing(value, task.classes) for value in values], bool)
    new = (found == UNSEEN) & ~missing
    found[new], found[missing] = len(task.classes) + np.arange(new.sum()), NO_LABEL
    classes = (*task.classes, *(values[index] for index in np.flatnonzero(new).tolist()))
    limits.require_at_most(len(classes), limits.CLASSES, f"Classes in {task.target!r}", "Is it the right column?")
    return replace(task, classes=classes), found[codes]


def _numbers(name: str, cells: Cells, task: str, decimal: str, schema: Schema) -> Found | None:
    if task == Regression.kind or not isinstance(cells, Text):
        reader, column = CellReader(decimal), Column(name, "number")
        notation = duration_notation(cells.values, schema.inference.spellings) if isinstance(cells, Text) else ""
        numbers = reader.values(replace(column, notation=notation), cells)
        return replace(column, **reader.spellings.get(name, Spelling(""))._asdict()), numbers
    if len(cells.values) <= MOST_INTEGER_CLASSES and read_numbers(cells.values, decimal).bad.any():
        return None  # a word among a few integers is one more class
    found = schema.inference.column(name, cells, decimal, "", schema.rules.year)
    return found if found and found[0].kind == "number" else None


def _continuous(numbers: np.ndarray, numbered: bool) -> bool:
    known = numbers[~np.isnan(numbers)]
    distinct = np.unique(known)
    if len(distinct) <= 2:
        return False
    if (distinct % 1).any() or 2 * len(distinct) > len(known):
        return True
    class_numbers = numbered and distinct[0] == 0 and distinct[-1] == len(distinct) - 1
    return len(distinct) > MOST_INTEGER_CLASSES and not class_numbers


def _spelled(numbers: np.ndarray) -> Text:
    distinct, codes = np.unique(numbers, return_inverse=True)
    return Text([str(value).removesuffix(".0") for value in distinct.tolist()], codes)


def _classes(name: str, text: Text, apart: Collection[str]) -> Column:
    fix = "For a number, set data.task to regression."
    limits.require_at_most(len(text.values), 10 * limits.CLASSES, f"Distinct labels in {name!r}", fix)
    values, _ = merge_spellings(text, apart)
    present = [value for value, missing in zip(values, missing_levels(values), strict=True) if not missing]
    limits.require_at_most(len(present), limits.CLASSES, f"Classes in {name!r}", fix)
    if len(present) < 2:
        raise InputError(f"data.target: {name!r} needs at least two classes, but has {present or 'no labels'}.")
    return Column(name, "category", _sorted(present), apart=tuple(sorted(apart)))


def _sorted(classes: Sequence[str]) -> tuple[str, ...]:
    numbers = read_numbers(classes).values
    if np.isnan(numbers).any():
        return tuple(sorted(classes, key=lambda name: (category_key(name), name)))
    return tuple(label for _, label in sorted(zip(numbers.tolist(), classes, strict=True)))


def _key_is_missing(value: str, classes: Sequence[str]) -> bool:
    return category_key(value) in MISSING and value not in classes
