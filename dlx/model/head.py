"""From a network's logits to what a user is told: a class or a number, and probabilities."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.target import Target
from ..engine.arrays import Value
from ..engine.losses import Objective
from .rule import Rule


@dataclass(frozen=True)
class Calibration:
    """Probabilities are softmax(log p / temperature + offsets). The offsets also undo class weights."""

    temperature: float = 1.0
    offsets: tuple[float, ...] = ()
    factor: float = 1.0  # for a number that was learnt as a logarithm


@dataclass(frozen=True)
class Head:
    """Logits are always (rows, outputs)."""

    target: Target
    loss: str
    calibration: Calibration = Calibration()
    rule: Rule | None = None  # with none, the top logit decides

    @cached_property
    def objective(self) -> Objective:
        return Objective(len(self.target.classes), self.loss)

    def decisions(self, logits: np.ndarray) -> np.ndarray:
        """Each row's class as its number, or its value in the target's units."""
        if self.rule:
            return self.rule.merits(self.probabilities(logits), len(self.target.classes)).argmax(axis=1)
        decided = self.objective.decide(logits)
        return decided if self.target.classes else self.values(decided.astype(np.float64))

    def values(self, outputs: Value) -> Value:
        """A regression's predictions. As a formula, it is also traced into ONNX."""
        values = self.target.restore(outputs, self.calibration.factor)
        return values if self.target.least is None else np.maximum(values, self.target.least)

    def labels(self, logits: np.ndarray) -> np.ndarray:
        """The decisions as the data spells them."""
        decided = self.decisions(logits)
        return self.target.labels[decided] if self.target.classes else decided

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """(rows, classes), calibrated."""
        objective = self.objective
        scores = objective.log_probabilities(logits.astype(np.float64)) / self.calibration.temperature
        scores += self.calibration.offsets or 0
        return np.exp(objective.log_probabilities(scores if objective.classes > 2 else scores[:, 1:] - scores[:, :1]))

    def beliefs(self, logits: np.ndarray) -> np.ndarray:
        """The probabilities, or (rows, 1) numbers: what can be averaged over networks."""
        return self.probabilities(logits) if self.target.classes else self.decisions(logits)[:, None]
