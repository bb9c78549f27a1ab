"""The columns that steer a split: each row's group and time."""

import numpy as np

from ...config.config import Config
from ...errors import InputError
from ..columns import Column
from ..dataset import Dataset
from ..parsing.cells import Text, merge_spellings, missing_levels
from ..readers.conversion import dictionary_encoded, strings, text_of
from ..readers.table import Table
from .inference import Found
from .schema import Schema
from .weights import read_weights


def read_steering_columns(dataset: Dataset, table: Table, config: Config, schema: Schema) -> tuple[Column, ...]:
    """Gives the dataset its groups, times and weights. Returns how the time's columns were read."""
    split = config.split
    columns: tuple[Column, ...] = ()
    if split.group:
        dataset.groups = read_groups(table, split.group)
    if split.time:
        column, dataset.times = read_times(table, split.time_columns[0], config.data.known_date_order, schema)
        columns = (column,)
    if config.data.weight:
        dataset.weights = read_weights(table, config.data.weight, dataset.y)
    return columns


def read_groups(table: Table, name: str) -> np.ndarray:
    """A number per row. Rows with no group have nothing in common, so each is its own."""
    levels, groups = merge_spellings(_text(table, table.column(name, "split.group")))
    return np.where(missing_levels(levels)[groups], len(levels) + np.arange(len(groups)), groups)


def read_times(table: Table, name: str, date_order: str, schema: Schema) -> Found:
    name = table.column(name, "split.time")
    with table.locating(name):
        text = _text(table, name)
        if schema.times:
            return schema.times[0], schema.times[0].parsed(text)
        found = schema.inference.column(name, text, table.decimal, date_order, schema.rules.year)
    if not found:
        raise InputError(f"split.time: {name!r} must hold dates or numbers, not values such as {text.values[0]!r}.")
    _, times = found
    if (missing := np.isnan(times)).any():
        place = table.place(int(missing.argmax()))
        raise InputError(f"split.time: {table.label}, {place}, has no {name!r}. Fill it in, or remove the row.")
    return found


def _text(table: Table, name: str) -> Text:
    return text_of([dictionary_encoded(strings(block[name])) for block in table.blocks([name])])
