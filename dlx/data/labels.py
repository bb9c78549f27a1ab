"""The target column: which task it poses, and each row's label."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from .. import limits
from ..errors import InputError
from .cells import MISSING, Cells, Text, category_key, merge_spellings, missing_levels
from .columns import UNSEEN, CellReader, Column
from .inference import infer_column
from .numerals import read_numbers
from .rules import Rules
from .target import Target

NO_LABEL = -1  # among classes; NaN among numbers
MOST_INTEGER_CLASSES = 20
_INNER_CAPITAL = re.compile(r"[a-z]+[A-Z]")


def infer_target(
    name: str, cells: Cells, task: str, decimal: str, rules: Rules, numbered: bool = False, exact: bool = False
) -> tuple[Target, np.ndarray]:
    """`numbered` says that, as is usual for arrays, integers from 0 up are class numbers however many there are.

    `exact` says that each spelling is a class of its own, as each folder is.
    """
    numbers = None if task == "classification" else _numbers(name, cells, task, decimal, rules)
    if numbers is not None and (task == "regression" or (task == "auto" and _continuous(numbers, numbered))):
        if not np.fmin.reduce(numbers) < np.fmax.reduce(numbers):
            raise InputError(f"data.target: the column {name!r} needs at least two different values.")
        return Target(name), numbers
    text = cells if isinstance(cells, Text) else _spelled(cells)
    apart = () if rules.format_1 else set(text.values) if exact else _alphabet(text.values)
    apart = apart if rules.format_1 or rules.format_2 else {*apart, *_notation(text)}
    return _classes(name, text, apart)


def read_labels(target: Target, cells: Cells, reader: CellReader) -> tuple[Target, np.ndarray]:
    """New rows' labels. Classes that the target lacks are added after its own."""
    if not target.classes:
        return target, reader.values(Column(target.name, "number"), cells)
    assert isinstance(cells, Text)
    values, codes = merge_spellings(cells, apart=target.classes)
    found = Column(target.name, "category", target.classes).codes_of(values)
    missing = np.array([_key_is_missing(value, target.classes) for value in values], bool)
    new = (found == UNSEEN) & ~missing
    found[new], found[missing] = len(target.classes) + np.arange(new.sum()), NO_LABEL
    classes = (*target.classes, *(values[index] for index in np.flatnonzero(new).tolist()))
    limits.require_at_most(len(classes), limits.CLASSES, f"Classes in {target.name!r}", "Is it the right column?")
    return replace(target, classes=classes), found[codes]


def labelled(y: np.ndarray) -> np.ndarray:
    return ~np.isnan(y) if y.dtype.kind == "f" else y != NO_LABEL


def _numbers(name: str, cells: Cells, task: str, decimal: str, rules: Rules) -> np.ndarray | None:
    if task == "regression" or not isinstance(cells, Text):
        return CellReader(decimal).values(Column(name, "number"), cells)
    if len(cells.values) <= MOST_INTEGER_CLASSES and read_numbers(cells.values, decimal).bad.any():
        return None  # a word among a few integers is one more class
    column, numbers = infer_column(name, cells, decimal, "", rules) or (None, None)
    return numbers if column and column.kind == "number" else None


def _alphabet(values: Sequence[str]) -> set[str]:
    """Where many letters come in both cases, the case is part of the label. Y and y, N and n are only sloppy."""
    paired = {value for value in values if len(value) == 1 and value != value.swapcase() and value.swapcase() in values}
    return paired if len(paired) >= 6 else set()


def _notation(text: Text) -> set[str]:
    """Where several labels such as hid and hId are each about as common as their twin, the case is part of them."""
    groups: dict[str, dict[str, int]] = {}
    for value, count in zip(text.values, text.counts().tolist(), strict=True):
        groups.setdefault(value.strip().casefold(), {})[value.strip()] = count
    twins = [
        counts
        for counts in groups.values()
        if len(counts) > 1
        and 2 * min(counts.values()) >= max(counts.values())
        and any(map(_INNER_CAPITAL.match, counts))
    ]
    return {value for counts in twins for value in counts} if len(twins) >= 3 else set()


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


def _classes(name: str, text: Text, apart: Collection[str]) -> tuple[Target, np.ndarray]:
    fix = "For a number, set data.task to regression."
    limits.require_at_most(len(text.values), 10 * limits.CLASSES, f"Distinct labels in {name!r}", fix)
    values, codes = merge_spellings(text, apart)
    present = [value for value, missing in zip(values, missing_levels(values), strict=True) if not missing]
    limits.require_at_most(len(present), limits.CLASSES, f"Classes in {name!r}", fix)
    if len(present) < 2:
        raise InputError(f"data.target: {name!r} needs at least two classes, but has {present or 'no labels'}.")
    classes = _sorted(present)
    position = {label: index for index, label in enumerate(classes)}
    return Target(name, classes), np.array([position.get(value, NO_LABEL) for value in values], np.intp)[codes]


def _sorted(classes: Sequence[str]) -> tuple[str, ...]:
    numbers = read_numbers(classes).values
    if np.isnan(numbers).any():
        return tuple(sorted(classes, key=lambda name: (category_key(name), name)))
    return tuple(label for _, label in sorted(zip(numbers.tolist(), classes, strict=True)))


def _key_is_missing(value: str, classes: Sequence[str]) -> bool:
    return category_key(value) in MISSING and value not in classes
