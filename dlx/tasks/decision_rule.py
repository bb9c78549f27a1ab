"""From calibrated probabilities to one class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..engine.arrays import Value

NEVER = 2.0  # as a threshold


@dataclass(frozen=True)
class DecisionRule:
    """One of a threshold, an emphasis or costs. With none of them, the likeliest class."""

    positive: int | None = None
    threshold: float = 0.5  # the positive class is predicted from this probability up
    emphasis: Sequence[float] = ()  # multiplies each class's probability
    costs: Sequence[Sequence[float]] = ()  # [actual][predicted]

    def merits(self, probabilities: Value, classes: int) -> Value:
        """(rows, classes), highest for the class to predict. As a formula, it is also traced into ONNX."""
        if self.positive is not None:  # a threshold puts that class first, or last
            passed = (probabilities >= self.threshold).astype(np.float64)
            return probabilities + (np.arange(classes) == self.positive) * (4.0 * passed - 2.0)
        if len(self.costs):
            return -(probabilities @ np.array(self.costs, np.float64))
        return probabilities * np.array(self.emphasis) if len(self.emphasis) else probabilities

    def describe(self, classes: Sequence[str]) -> str:
        if self.positive is not None and self.threshold == NEVER:
            return f"It never predicts {classes[self.positive]!r}: no threshold reached the required precision on dev."
        if self.positive is not None:
            return f"It predicts {classes[self.positive]!r} when its probability is {self.threshold:.3g} or more."
        if len(self.costs):
            return "It predicts the class with the least expected cost."
        if len(self.emphasis):
            return "It predicts the class whose probability most exceeds its share of the rows."
        return "It predicts the likeliest class."
