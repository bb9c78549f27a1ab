"""The learning rate over time, as a share of its peak."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Schedule:
    name: str = "constant"  # cosine | step
    warmup: float = 0.0  # share of the steps
    step_every: int = 10  # epochs
    step_factor: float = 0.5

    def factor(self, step: int, steps_per_epoch: int, epochs: int) -> float:
        """For the step that follows `step` finished ones."""
        steps = steps_per_epoch * epochs
        warmup_steps = int(self.warmup * steps)
        if step < warmup_steps:
            return (step + 1) / warmup_steps
        if self.name == "cosine":
            return (1 + math.cos(math.pi * (step - warmup_steps) / (steps - warmup_steps))) / 2
        if self.name == "step":
            return self.step_factor ** (step // (steps_per_epoch * self.step_every))
        return 1.0
