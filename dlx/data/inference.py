"""Deciding what a column of text holds: numbers, dates or categories."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from .cells import Text
from .columns import Column
from .dates import Dates, date_cells, is_compact, read_dates
from .durations import read_durations
from .numerals import Numbers, number_cells, read_numbers, require_usable
from .rules import Rules

_SAMPLE = 200
_ZERO_PADDED = re.compile(r"\s*0\d+\s*")
_DECIMAL = re.compile(r"\d[.,]\d")


def infer_column(
    name: str, text: Text, decimal: str, date_order: str, rules: Rules
) -> tuple[Column, np.ndarray] | None:
    """The column and its values, or None for categories. A few bad cells are an error: they never make categories."""
    fix = f"Correct it, or list {name!r} in data.categorical or data.drop."
    if not _zero_padded(text.values):
        numbers = _reading(text, lambda values: read_numbers(values, decimal))
        if isinstance(numbers, Numbers):
            return Column(name, "number", style=numbers.mark), require_usable(number_cells(text, numbers, fix))
    if rules.format_1 and any(map(is_compact, text.values[:_SAMPLE])):
        return None
    dates = _reading(text, lambda values: read_dates(values, date_order, this_year=0 if rules.format_1 else rules.year))
    if isinstance(dates, Dates):
        return Column(name, "date", style=dates.order, last_year=dates.last_year), date_cells(text, dates, fix)
    if not rules.format_1 and isinstance(seconds := _reading(text, read_durations), Numbers):
        return Column(name, "number"), number_cells(text, seconds, fix)
    return None


def mostly_numbers(column: Column) -> bool:
    """Whether a category column could be taken for one of numbers, as ticket codes can."""
    sample = column.levels[:: 1 + len(column.levels) // _SAMPLE]
    return len(sample) > 20 and 0 < read_numbers(sample).bad.mean() < 0.5


def _reading(text: Text, read: Callable[[Sequence[str]], Numbers | Dates]) -> Numbers | Dates | None:
    """The reading, if the cells that it fails on look like slips rather than the rule."""
    if len(text.values) > _SAMPLE and read(text.values[:: len(text.values) // _SAMPLE]).bad.mean() > 0.5:
        return None
    reading, counts = read(text.values), text.counts()
    good = ~np.isnan(reading.values)
    good_cells, bad_cells = counts[good].sum(), counts[reading.bad].sum()
    slips = bad_cells <= max(2, good_cells / 9) and bad_cells < good_cells
    markers = reading.bad.sum() <= 3 and good.sum() > 20  # such as "no data", however often
    measured = bad_cells < good_cells and (reading.values > np.floor(reading.values)).any()  # codes have no decimals
    return reading if bad_cells == 0 or slips or markers or measured else None


def _zero_padded(values: Sequence[str]) -> bool:
    return any(map(_ZERO_PADDED.fullmatch, values)) and not any(map(_DECIMAL.search, values))
