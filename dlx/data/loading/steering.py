"""The columns that steer a split and the scores: each row's group, time and weight."""

import numpy as np

from ...config.config import Config
from ...errors import InputError
from ..columns import Column
from ..dataset import Dataset
from ..parsing.cells import Text, category_key, merge_spellings, missing_levels
from ..readers.conversion import dictionary_encoded, strings, text_of
from ..readers.table import Table
from ..splitting.stems import parts_of, stem_numbers
from .inference import Found
from .periods import in_time_order, period_numbers
from .schema import Schema
from .weights import read_weights


def read_steering_columns(dataset: Dataset, table: Table, config: Config, schema: Schema) -> tuple[Column, ...]:
    """Gives the dataset its groups, times and weights. Returns how the time's columns were read."""
    split = config.split
    columns: tuple[Column, ...] = ()
    if split.group:
        dataset.groups = read_groups(table, split.group, split.group_trim)
    if split.time:
        columns, dataset.times = read_times(table, config, schema)
    if config.data.weight:
        dataset.weights = read_weights(table, config.data.weight, dataset.y)
    return columns


def read_groups(table: Table, name: str, trim: int) -> np.ndarray:
    """A number per row. Rows with no group have nothing in common, so each is its own."""
    levels, codes = merge_spellings(_text(table, table.column(name, "split.group")))
    groups = stem_numbers([parts_of(category_key(level)) for level in levels], trim)[codes] if trim else codes
    return np.where(missing_levels(levels)[codes], len(levels) + np.arange(len(codes)), groups)


def read_times(table: Table, config: Config, schema: Schema) -> tuple[tuple[Column, ...], np.ndarray]:
    """Numbers that put the rows in order, with NaN for a row that has no time."""
    names = [table.column(name, "split.time") for name in config.split.time_columns]
    known = schema.times or (None,) * len(names)
    found = [_time_part(table, name, column, config, schema) for name, column in zip(names, known, strict=True)]
    times = in_time_order([values for _, values in found])
    if np.isnan(times).all():
        raise InputError(f"split.time: no row of {table.label} has a time in {' and '.join(map(repr, names))}.")
    return tuple(column for column, _ in found), times


def _time_part(table: Table, name: str, known: Column | None, config: Config, schema: Schema) -> Found:
    with table.locating(name):
        text, date_order = _text(table, name), config.data.known_date_order
        if known and known.kind != "category":
            return known, known.parsed(text)
        if not known and (found := schema.inference.column(name, text, table.decimal, date_order, schema.rules.year)):
            return found
    numbers = period_numbers(text.values)
    if (unread := np.isnan(numbers) & ~missing_levels(text.values)).any():
        example = text.values[int(unread.argmax())]
        raise InputError(f"split.time: {name!r} must hold dates or numbers, not values such as {example!r}.")
    return Column(name, "category"), numbers[text.codes]


def _text(table: Table, name: str) -> Text:
    return text_of([dictionary_encoded(strings(block[name])) for block in table.blocks([name])])
