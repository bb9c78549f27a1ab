"""What is predicted: its classes, or its units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..engine.arrays import Value

_LARGEST_LOG = 100.0  # keeps a diverged network's figures finite


@dataclass(frozen=True)
class Target:
    name: str
    classes: tuple[str, ...] = ()  # sorted, as the data spells them; none for regression
    center: float = 0.0
    scale: float = 1.0
    least: float | None = None  # that is ever predicted
    log_shift: float | None = None  # if set, the network learns log(y + log_shift)
    log_floor: float = 1.0  # the least that training took the logarithm of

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

    def standardise(self, y: np.ndarray) -> np.ndarray:
        """In the units that the network works in."""
        return y if self.classes else (self.transformed(y) - self.center) / self.scale

    def transformed(self, y: np.ndarray) -> np.ndarray:
        return y if self.log_shift is None else np.log(np.maximum(y + self.log_shift, self.log_floor))

    def restore(self, outputs: Value, factor: float = 1.0) -> Value:
        """From the network's units to the target's."""
        values = outputs * self.scale + self.center
        if self.log_shift is None:
            return values
        return factor * np.exp(np.minimum(values, _LARGEST_LOG)) - self.log_shift
