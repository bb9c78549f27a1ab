"""A few rows that are a copy of the rest, but with the other sign or in another unit."""

import math

import numpy as np

from .sighting import Sighting, rough
from .tally import Tally

_LEAST_FLIPPED, _MOST_FLIPPED = 3, 0.15  # rows; and a share of them, past which a mirror image may well be real
_FEW_FLIPPED = 0.05
_LEAST_CONVERTED = 10
_LEAST_BESIDE_A_NARROW_VALLEY = 30  # rows. Among fewer, luck leaves such gaps
_MANY_VALUES = 10
_NEARLY_ALIKE = 0.05
_SHALLOWEST = 0.25  # a valley's rows, against those of the smaller heap
_FACTORS = {
    2.2046: "kilograms and pounds",
    2.54: "inches and centimetres",
    3.2808: "metres and feet",
    10: "centimetres and millimetres",
    12: "years and months",
    30.48: "feet and centimetres",
    39.37: "metres and inches",
    60: "hours and minutes",
    100: "fractions and percentages, or metres and centimetres",
    1000: "kilograms and grams, or thousands and ones",
    3600: "hours and seconds",
    1e6: "millions and ones",
}


def flipped_signs(tally: Tally) -> Sighting | None:
    """Refunds and losses come as near to 0 as they like. Flipped values mirror a column that keeps away from it."""
    if not len(tally) or not tally.values[0] < 0 < tally.values[-1]:
        return None
    positive, negative = tally.where(tally.values > 0), tally.where(tally.values < 0).scaled(-1)
    flipped, usual = sorted((positive, negative), key=lambda side: side.rows)
    if not _LEAST_FLIPPED <= flipped.rows <= _MOST_FLIPPED * tally.rows:
        return None
    if len(usual) < _MANY_VALUES or len(flipped) < 2:
        return None
    low, high = usual.values[[0, -1]]
    keeps_away = usual.quantile(0.01) > 0.25 * usual.quantile(0.5) and low > 3 * usual.step
    within = 0.9 * low <= flipped.quantile(0.1) and flipped.quantile(0.9) <= 1.1 * high
    # A few flipped rows may all come from one source, and so be unlike the rest. Many could be a heap of their own.
    allowed = 2 * _NEARLY_ALIKE if flipped.rows < _FEW_FLIPPED * tally.rows else 0
    if not keeps_away or not within or flipped.unlikeness(usual) > allowed:
        return None
    side, between = ("negative", (-math.inf, -1e-300)) if flipped is negative else ("positive", (0, math.inf))
    return Sighting("sign", f"a {side} value", "but for their sign they are just like the rest", between=between)


def mixed_units(tally: Tally) -> Sighting | None:
    """Two heaps with a valley between them, which have one shape once a known factor is taken out."""
    sizes = tally.where(tally.values > 0)
    if len(sizes) < 2 * _MANY_VALUES or tally.values[0] < 0:
        return None
    middle, found = sizes.quantile(0.5), []
    for factor in _FACTORS:
        for shift in (factor, 1 / factor):
            if (border := _valley(sizes, middle, shift)) is None:
                continue
            small, large = sizes.where(sizes.values <= border), sizes.where(sizes.values > border)
            if min(len(small), len(large)) >= _MANY_VALUES // 2:
                found.append((small.scaled(factor).unlikeness(large), factor, border, small.rows < large.rows))
    if not found:
        return None
    unlikeness, factor, border, few_are_small = min(found)
    if unlikeness > (_NEARLY_ALIKE if factor >= 10 else 0):  # sound columns often have two heaps that lie close
        return None
    what = f"a value {'under' if few_are_small else 'over'} {rough(float(f'{border:.2g}'))}"
    why = f"they are like the rest, but {rough(factor)} times {'smaller' if few_are_small else 'larger'}"
    between = (0, border) if few_are_small else (border, math.inf)
    return Sighting("units", what, f"{why}, as with {_FACTORS[factor]}", between=between)


def _valley(sizes: Tally, middle: float, shift: float) -> float | None:
    """The emptiest place between the median and that many times the median, if it parts two heaps."""
    beyond = sizes.rows_between(*sorted((middle * shift**0.7, middle * shift**1.3)))
    if beyond < max(_LEAST_CONVERTED, 0.005 * sizes.rows):
        return None
    edges = np.sort(middle * shift ** np.linspace(0.1, 0.9, 9))
    around = sizes.rows_up_to(edges[2:]) - sizes.rows_up_to(edges[:-2])  # each a third as wide as the heap
    if around.min() > _SHALLOWEST * beyond / 3:
        return None
    if abs(math.log10(shift)) < 1 and beyond < _LEAST_BESIDE_A_NARROW_VALLEY:
        return None
    emptiest = np.flatnonzero(around == around.min())
    return float(edges[1 + emptiest[len(emptiest) // 2]])
