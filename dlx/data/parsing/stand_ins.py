"""Cells that mean "unknown", by data.missing: stand-ins such as 999, and markers such as `refused`."""

from collections.abc import Collection, Iterable

import numpy as np

from ...engine.arrays import Value
from .cells import Text, category_key
from .dates import read_dates
from .numerals import read_numbers

_SLACK = 2.0**-22  # a fraction may have been through float32, in a frame or in a large table


def blanked(values: Value, stand_ins: Iterable[float]) -> Value:
    """With NaN for each of these numbers."""
    for stand_in in stand_ins:
        slack = _SLACK * abs(stand_in) if stand_in % 1 else 0.0
        values = np.where(np.abs(values - stand_in) <= slack, np.nan, values)
    return values


def without_markers(text: Text, markers: Collection[str]) -> Text:
    """With empty cells for those that have these category keys."""
    if not markers:
        return text
    return Text(["" if category_key(value) in markers else value for value in text.values], text.codes)


def wordy_markers(listed: Iterable[float | str]) -> tuple[str, ...]:
    """The keys of those that are neither numbers nor dates, and so must go before a column can be read as either."""
    texts = [value for value in listed if isinstance(value, str)]
    return tuple(
        category_key(text) for text in texts if read_numbers([text]).bad[0] and read_dates([text], "dmy").bad[0]
    )
