"""Numbers and dates that were typed where the value was not known: 999, −1, 0, 1900-01-01."""

import re

import numpy as np

from .. import names
from .sighting import Sighting, rough, written
from .tally import Tally

_LEAST_ROWS = 3
_NINES = re.compile(r"(9+[789]|88+|77+)(\.9+|\.25)?")
_NINES_AFTER_A_MINUS = re.compile(rf"{_NINES.pattern}|[789]|9\.9+")
_NEIGHBOURS = 5
_MOST_ZEROS = 0.5  # of the rows. More are an amount that is usually nothing
_YEAR = 365.25 * 86400
# The first days of programs and databases, and the usual ways to say never.
_FIRST_DAYS = ("0001-01-01", "1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1904-01-01", "1970-01-01")
_LAST_DAYS = ("2099-01-01", "2099-12-31", "2999-12-31", "9999-01-01", "9999-09-09", "9999-12-31")
_DATES = np.array([*_FIRST_DAYS, *_LAST_DAYS], "M8[s]").astype(np.float64)


def stand_ins(name: str, tally: Tally) -> Sighting | None:
    """They are taken off the ends one after another, since a survey may have 97, 98 and 99."""
    found: list[float] = []
    rest = tally
    while peeled := _nines(rest) or _negative_nines(rest) or _minus_one(rest) or _zero(name, rest):
        found += peeled
        rest = rest.where(~np.isin(rest.values, peeled))
    if not found:
        return None
    what = " or ".join(str(written(value)) for value in sorted(found))
    why = f"the other values run from {rough(rest.values[0])} to {rough(rest.values[-1])}"
    return Sighting("stand-in", what, why, tuple(sorted(found)))


def stand_in_dates(tally: Tally) -> Sighting | None:
    is_usual = np.isin(tally.values, _DATES) & (tally.counts >= _LEAST_ROWS)
    if not is_usual.any() or len(rest := tally.where(~is_usual)) < _NEIGHBOURS:
        return None
    first, last = rest.values[[0, -1]]
    if not (found := [value for value in tally.values[is_usual].tolist() if not first - _YEAR < value < last + _YEAR]):
        return None
    why = f"the other dates run from {as_date(first)} to {as_date(last)}"
    return Sighting("stand-in", " or ".join(map(as_date, found)), why, tuple(found))


def as_date(seconds: float) -> str:
    return str(np.datetime64(round(seconds), "s").astype("M8[D]"))


def zeros_alongside(tally: Tally) -> Sighting | None:
    """For a column that is 0 in just the rows where another's 0 is a stand-in. That is most of the evidence."""
    rest = tally.where(tally.values != 0)
    if len(rest) < 3 * _NEIGHBOURS or len(rest) == len(tally):
        return None
    return Sighting("stand-in", "0", "", (0.0,))


def _nines(tally: Tally, usual: re.Pattern[str] = _NINES) -> list[float]:
    """At the top, well clear of the rest."""
    count = 0
    while count < min(3, len(tally)) and usual.fullmatch(str(written(tally.values[-1 - count]))):
        count += 1
    for top in range(1, count + 1):
        rest, suspects = tally.where(np.arange(len(tally)) < len(tally) - top), tally.values[-top:]
        if len(rest) < 2 or (rows := tally.rows - rest.rows) < _LEAST_ROWS or "9" not in str(written(suspects[-1])):
            continue
        gap, span = suspects[0] - rest.values[-1], rest.values[-1] - rest.values[0]
        # A long tail has gaps too, but they come among values that are each rare.
        is_no_tail = rows >= 3 * rest.counts[-_NEIGHBOURS:].mean() or rest.counts[-_NEIGHBOURS:].min() >= rows / 4
        if gap > 3 * span or (is_no_tail and rows >= 2 * _LEAST_ROWS and gap > max(0.1 * span, 2.5 * rest.step)):
            return suspects.tolist()
    return []


def _negative_nines(tally: Tally) -> list[float]:
    return [-value for value in _nines(tally.scaled(-1), _NINES_AFTER_A_MINUS)]


def _minus_one(tally: Tally) -> list[float]:
    """−1 under values that are never negative, unless it just goes on from them, as in a code of −1, 0 and 1."""
    if len(tally) <= _NEIGHBOURS or tally.values[0] != -1 or tally.values[1] < 0 or tally.counts[0] < _LEAST_ROWS:
        return []
    rest, rows = tally.where(tally.values >= 0), tally.counts[0]
    is_apart = rest.values[0] + 1 > 1.5 * min(1, rest.step)
    is_a_spike = rows > 3 * rest.counts[:_NEIGHBOURS].max()
    # Counts thin out from 0, so a −1 that is rarer than 0 is no part of their slope.
    under_counts = len(rest) >= 8 and rest.counts[0] > max(2 * rows, rest.counts[1]) and rest.counts[1] > rest.counts[3]
    return [-1.0] if is_apart or is_a_spike or under_counts else []


def _zero(name: str, tally: Tally) -> list[float]:
    """Amounts are often truly 0, and then others come near it. A measurement keeps its distance."""
    rest = tally.where(tally.values != 0)
    zeros = tally.rows - rest.rows
    if not _LEAST_ROWS <= zeros <= _MOST_ZEROS * tally.rows or len(rest) < 3 * _NEIGHBOURS:
        return []
    sizes = Tally.of(np.abs(rest.values).repeat(rest.counts))
    low, middle, high = (sizes.quantile(share) for share in (0.01, 0.5, 0.99))
    if sizes.values[0] < 3 * sizes.step:
        return []
    if names.says(name, names.NEVER_ZERO) and not names.says(name, names.AMOUNT):
        return [0.0] if low > 0.15 * middle else []
    return [0.0] if low > 0.5 * middle and high < 2 * middle else []
