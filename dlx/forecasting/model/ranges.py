"""How far off a forecast may be, from the sizes of the backtests' misses."""

from dataclasses import dataclass

import numpy as np

from ...errors import InputError

USUAL_LEVEL = 0.9
LEVELS = np.linspace(0, 0.995, 200)
_HIGHEST_LEVEL = 0.999
_LEAST_FACTOR = 0.05


@dataclass(frozen=True, eq=False)
class Ranges:
    """A miss is measured in units of scale × step^widening × factor^swelling, so that all cases can be pooled."""

    widening: float
    swelling: float  # 1 if misses grow in proportion to the season's factor, and 0 if not at all
    sizes: np.ndarray  # in those units, within which each of LEVELS of the misses fall
    surest: float  # the highest level that the backtests had enough misses for

    def reach(self, scale: np.ndarray, steps: np.ndarray, factor: np.ndarray, level: float) -> np.ndarray:
        """Half the width. Past the surest level, the misses are taken to thin out exponentially."""
        size = np.interp(min(level, self.surest), LEVELS, self.sizes) * max(
            1, np.log1p(-level) / np.log1p(-self.surest)
        )
        return size * unit_of(scale, steps, factor, self.widening, self.swelling)


def unit_of(scale: np.ndarray, steps: np.ndarray, factor: np.ndarray, widening: float, swelling: float) -> np.ndarray:
    return scale * steps**widening * np.maximum(factor, _LEAST_FACTOR) ** swelling


def require_level(level: float) -> None:
    if not 0 < level <= _HIGHEST_LEVEL:
        raise InputError(f"--range must be a share above 0 and up to {_HIGHEST_LEVEL}, such as 0.9, not {level:g}.")
