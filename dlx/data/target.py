"""What is predicted: its classes, or its units."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Target:
    name: str
    classes: tuple[str, ...] = ()  # sorted, as the data spells them; none for regression
    center: float = 0.0
    scale: float = 1.0
    least: float | None = None  # that is ever predicted

    @property
    def task(self) -> str:
        return "classification" if self.classes else "regression"

    @cached_property
    def labels(self) -> np.ndarray:
        """The classes as integers, floats or booleans if that is exactly what they spell, and otherwise as text."""
        if set(self.classes) == {"False", "True"}:
            return np.array([name == "True" for name in self.classes])
        for number in (int, float):
            try:
                if all(str(number(name)) == name for name in self.classes):
                    return np.array([number(name) for name in self.classes])
            except ValueError:
                continue
        return np.array(self.classes, object)

    def standardised(self) -> "Target":
        """The same target, in the units that the network works in."""
        least = None if self.least is None else (self.least - self.center) / self.scale
        return replace(self, center=0.0, scale=1.0, least=least)

    def standardise(self, y: np.ndarray) -> np.ndarray:
        return y if self.classes else (y - self.center) / self.scale
