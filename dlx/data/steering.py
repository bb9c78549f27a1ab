"""The columns that steer a split: each row's group and time."""

import numpy as np

from ..errors import InputError
from .cells import Text, merge_spellings, missing_levels
from .inference import infer_column
from .readers.conversion import dictionary_encoded, strings, text_of
from .readers.table import Table
from .rules import Rules


def read_groups(table: Table, name: str) -> np.ndarray:
    """A number per row. Rows with no group have nothing in common, so each is its own."""
    levels, groups = merge_spellings(_text(table, table.column(name, "split.group")))
    return np.where(missing_levels(levels)[groups], len(levels) + np.arange(len(groups)), groups)


def read_times(table: Table, name: str, date_order: str, rules: Rules) -> np.ndarray:
    name = table.column(name, "split.time")
    with table.locating(name):
        found = infer_column(name, text := _text(table, name), table.decimal, date_order, rules)
    if not found:
        raise InputError(f"split.time: {name!r} must hold dates or numbers, not values such as {text.values[0]!r}.")
    _, times = found
    if (missing := np.isnan(times)).any():
        place = table.place(int(missing.argmax()))
        raise InputError(f"split.time: {table.label}, {place}, has no {name!r}. Fill it in, or remove the row.")
    return times


def _text(table: Table, name: str) -> Text:
    return text_of([dictionary_encoded(strings(block[name])) for block in table.blocks([name])])
