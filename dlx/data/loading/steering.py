"""The columns that steer a split: each row's group and time."""

from collections.abc import Sequence

import numpy as np

from ...config.config import Config
from ...errors import InputError
from ..columns import Column
from ..parsing.cells import Text, category_key, merge_spellings, missing_levels
from ..readers.conversion import dictionary_encoded, strings, text_of
from ..readers.table import Table
from ..splitting.stems import parts_of, stem_numbers
from .inference import Found
from .periods import in_time_order, period_numbers
from .schema import Schema


def read_groups(table: Table, name: str, trim: int) -> np.ndarray:
    """A number per row. Rows with no group have nothing in common, so each is its own."""
    levels, codes = merge_spellings(whole_column(table, table.column(name, "split.group")))
    groups = stem_numbers([parts_of(category_key(level)) for level in levels], trim)[codes] if trim else codes
    return np.where(missing_levels(levels)[codes], len(levels) + np.arange(len(codes)), groups)


def read_times(tables: Sequence[Table], config: Config, schema: Schema) -> tuple[tuple[Column, ...], np.ndarray]:
    """How the time's columns are read, and numbers that put the tables' rows in order. A row with no time gets NaN."""
    names, columns, parts = config.split.time_columns, [], []
    for name, known in zip(names, schema.times or (None,) * len(names), strict=True):
        found = [_time_part(table, table.column(name, "split.time"), known, config, schema) for table in tables]
        columns.append(found[0][0])
        parts.append(np.concatenate([values for _, values in found]))
    if np.isnan(times := in_time_order(parts)).all():
        raise InputError(f"split.time: no row of {tables[0].label} has a time in {' and '.join(map(repr, names))}.")
    return tuple(columns), times


def _time_part(table: Table, name: str, known: Column | None, config: Config, schema: Schema) -> Found:
    with table.locating(name):
        text, date_order = whole_column(table, name), config.data.known_date_order
        if known and known.kind != "category":
            return known, known.parsed(text)
        if not known and (found := schema.inference.column(name, text, table.decimal, date_order, schema.rules.year)):
            return found
    numbers = period_numbers(text.values)
    if (unread := np.isnan(numbers) & ~missing_levels(text.values)).any():
        example = text.values[int(unread.argmax())]
        raise InputError(f"split.time: {name!r} must hold dates or numbers, not values such as {example!r}.")
    return Column(name, "category"), numbers[text.codes]


def whole_column(table: Table, name: str) -> Text:
    return text_of([dictionary_encoded(strings(block[name])) for block in table.blocks([name])])
