"""What happens at the top of a column: a few values past the end of its scale, or a pile where it was cut off."""

import math

import numpy as np

from .sighting import Sighting, rough, written
from .tally import Tally

_SCALES = (1, 5, 10, 100)  # their tops
_LEAST_AT_THE_TOP = 30
_MOST_UNKNOWNS = 5
_LEAST_CAPPED, _LEAST_CAPPED_SHARE = 8, 0.005
_NEIGHBOURS = 10


def off_scale(tally: Tally) -> Sighting | None:
    """A rating or a percentage is crowded right up to its top, and then stops. Counts and amounts thin out."""
    if len(tally) < 4 or tally.values[0] < 0:
        return None
    for top in _SCALES:
        on, off = tally.where(tally.values <= top), tally.where(tally.values > top)
        if len(on) < 4 or not 2 <= off.rows <= 0.03 * tally.rows:
            continue
        width = max(on.step, top / 20) * (1 - 1e-9)
        last, before = on.rows_between(top - width, top), on.rows_between(top - 2 * width, top - width)
        if last >= max(_LEAST_AT_THE_TOP, 0.6 * before, 6 * off.rows_between(top, top + 2 * width), 2 * off.rows):
            why = f"the rest stop short at {top}, as on a scale"
            if len(off) > _MOST_UNKNOWNS:
                return Sighting("scale", f"a value over {top}", why, between=(top, math.inf))
            what = " or ".join(str(written(value)) for value in off.values)
            return Sighting("scale", what, why, tuple(off.values.tolist()))
    return None


def capped(tally: Tally) -> Sighting | None:
    """For a target. A pile at 1 or at 100 is only full marks."""
    if len(tally) < 3 * _NEIGHBOURS or (top := float(tally.values[-1])) in (0, *_SCALES):
        return None
    just_under = tally.counts[-1 - _NEIGHBOURS : -1].max()
    if tally.counts[-1] < max(_LEAST_CAPPED, _LEAST_CAPPED_SHARE * tally.rows, 4 * just_under):
        return None
    why = "that is its greatest value, and far commoner than those just under it"
    return Sighting("cap", f"exactly {rough(top)}", why, between=(float(np.mean(tally.values[-2:])), math.inf))
