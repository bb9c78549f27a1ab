"""Cells that someone has already filled in with the column's mean or median."""

import numpy as np

from .sighting import Sighting, written
from .tally import Tally

_LEAST_ROWS, _LEAST_SHARE, _MOST_SHARE = 8, 0.005, 0.4
_NEIGHBOURS = 5  # on each side
_MANY_VALUES = 15


def filled_in(tally: Tally) -> Sighting | None:
    if len(tally) < 4:
        return None
    for place in dict.fromkeys(_suspects(tally)):
        value, rows = float(tally.values[place]), int(tally.counts[place])
        if not 0 < place < len(tally) - 1 or value == 0 or rows < max(_LEAST_ROWS, _LEAST_SHARE * tally.rows):
            continue
        others = np.arange(len(tally)) != place
        rest, is_finer = tally.where(others), tally.decimals[place] > tally.decimals[others].max()
        if not is_finer and not _is_a_spike(tally, place):
            continue
        rounding = 0.5 * 10.0 ** -tally.decimals[place if is_finer else others].max()
        if average := _average_that_it_is(value, rest, rounding):
            why = f"that is the {average} of the other values"
            return Sighting("fill", f"exactly {written(value)}", why, (value,))
    return None


def _suspects(tally: Tally) -> tuple[int, int]:
    """The commonest value, and the one with the most decimals: a mean of whole numbers is seldom whole."""
    return int(tally.counts.argmax()), int(tally.decimals.argmax())


def _is_a_spike(tally: Tally, place: int) -> bool:
    """People round to favourite numbers, but then there are several."""
    rows = tally.counts[place]
    if len(tally) < _MANY_VALUES or rows > _MOST_SHARE * tally.rows:
        return False
    rival = np.delete(tally.counts, place).max()
    nearby = np.delete(tally.counts, place)[max(0, place - _NEIGHBOURS) : place + _NEIGHBOURS]
    # A peak that is natural has slopes, whereas a fill stands on level ground.
    is_level = nearby.max() <= 3 * np.median(nearby) + 3
    value = tally.values[place]
    could_be_a_favourite = len(tally) < 2 * _MANY_VALUES or (value % 10 == 0 and value == float(f"{value:.1g}"))
    return bool(is_level and rows > (4 if could_be_a_favourite else 2) * rival and rows - rival > 4 * np.sqrt(rival))


def _average_that_it_is(value: float, rest: Tally, rounding: float) -> str:
    """It was worked out on rows that are not all here, so it need only be as near as a sample's would be."""
    mean = np.average(rest.values, weights=rest.counts)
    error = np.sqrt(np.average((rest.values - mean) ** 2, weights=rest.counts) / rest.rows)
    if abs(value - mean) <= 2.5 * error + rounding:
        return "mean"
    reach = min(0.4, 1.25 / np.sqrt(rest.rows))
    low, high = rest.quantile(0.5 - reach) - 2 * rounding, rest.quantile(0.5 + reach) + 2 * rounding
    return "median" if low <= value <= high else ""
