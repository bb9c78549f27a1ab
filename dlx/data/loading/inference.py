"""Deciding what a column holds, the first time that it is read. A run keeps the answers in its schema."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import partial

import numpy as np

from ..columns import Column
from ..parsing.cells import Text
from ..parsing.date_forms import Spellings
from ..parsing.dates import ParsedDates, date_cells, date_notation, last_year_around, read_dates
from ..parsing.durations import duration_notation, read_durations
from ..parsing.numerals import ParsedNumbers, number_cells, read_numbers, require_usable
from ..parsing.tags import other_separator, slots_for_tags
from ..parsing.words import slots_for
from ..readers.images import are_deep
from .spellings import SpellingGroups, alphabet, notation, told_apart

_SAMPLE = 200
_ZERO_PADDED = re.compile(r"\s*0\d+\s*")
_DECIMAL = re.compile(r"\d[.,]\d")


Found = tuple[Column, np.ndarray]  # a column, and its values


class Inference:
    checks_header = True  # for a first row of data that was taken for names
    spellings: Spellings = "usual"  # of dates and times

    def column(self, name: str, text: Text, decimal: str, date_order: str, year: int) -> Found | None:
        """None for categories. A few bad cells are an error: they never make categories."""
        return self.numbers(name, text, decimal) or self.dates(name, text, date_order, year) or self.times(name, text)

    def numbers(self, name: str, text: Text, decimal: str) -> Found | None:
        if _zero_padded(text.values) or not (numbers := _reading(text, partial(read_numbers, usual=decimal))):
            return None
        return Column(name, "number", style=numbers.mark), require_usable(number_cells(text, numbers, _fix(name)))

    def dates(self, name: str, text: Text, date_order: str, year: int) -> Found | None:
        notation = date_notation(text.values, self.spellings)
        read = partial(read_dates, usual=date_order, this_year=year, notation=notation, spellings=self.spellings)
        if not (dates := _reading(text, read)):
            return None
        column = Column(name, "date", style=dates.order, last_year=self.last_year(dates), notation=notation)
        return column, date_cells(text, dates, _fix(name))

    def last_year(self, dates: ParsedDates) -> int:
        return last_year_around(dates)

    def times(self, name: str, text: Text) -> Found | None:
        """Times of day, and lengths of time."""
        notation = duration_notation(text.values, self.spellings)
        if not (seconds := _reading(text, partial(read_durations, notation=notation))):
            return None
        return Column(name, "number", notation=notation), number_cells(text, seconds, _fix(name))

    def category(self, name: str, apart: Collection[str]) -> Column:
        return Column(name, "category", apart=tuple(sorted(apart)))

    def levels_apart(self, text: Text, groups: SpellingGroups, y: np.ndarray) -> set[str]:
        return told_apart(text, groups, y)

    def classes_apart(self, text: Text, from_folders: bool) -> set[str]:
        """Each folder is a class, however it is spelt."""
        return set(text.values) if from_folders else alphabet(text.values) | notation(text)

    def tags(self, name: str, text: Text) -> Column:
        separator = other_separator(text.values)
        return Column(name, "tags", style=separator, slots=slots_for_tags(text.values, separator))

    def text_slots(self, text: Text) -> int:
        return slots_for(text.values)

    def are_deep(self, paths: Sequence[str]) -> bool:
        return are_deep(paths)


def _fix(name: str) -> str:
    return f"Correct it, or list {name!r} in data.categorical or data.drop."


def mostly_numbers(column: Column) -> bool:
    """Whether a category column could be taken for one of numbers, as ticket codes can."""
    sample = column.levels[:: 1 + len(column.levels) // _SAMPLE]
    return len(sample) > 20 and 0 < read_numbers(sample).bad.mean() < 0.5


def _reading[Parsed: (ParsedNumbers, ParsedDates)](
    text: Text, read: Callable[[Sequence[str]], Parsed]
) -> Parsed | None:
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
