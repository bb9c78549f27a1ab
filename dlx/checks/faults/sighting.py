"""What one test found in one column."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...data.parsing.stand_ins import blanked

Kind = Literal["stand-in", "fill", "sign", "units", "scale", "cap"]


@dataclass(frozen=True)
class Sighting:
    kind: Kind
    what: str  # the rows have, such as "the value 999"
    why: str  # a clause on why that is suspect
    unknowns: tuple[float, ...] = ()  # the suspect values, if data.missing could take them away
    between: tuple[float, float] = (math.inf, math.inf)  # or else where they lie: above the first, and up to the second

    def marks(self, cells: np.ndarray) -> np.ndarray:
        """Which of a column's cells are suspect."""
        if self.unknowns:
            return np.isnan(blanked(cells, self.unknowns)) & ~np.isnan(cells)
        return (cells > self.between[0]) & (cells <= self.between[1])


def written(value: float) -> int | float:
    """With no more digits than data.missing needs to find it."""
    return int(value) if value == round(value) and abs(value) < 2**53 else float(str(np.float32(value)))


def rough(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 or value == round(value) else f"{value:.4g}"
