"""A member that is measured as it trains."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..engine.arrays import Array, empty_logits
from ..engine.formulas.updates import penalty
from ..engine.predictor import Predictor
from ..engine.trainee import State, Trainee
from .feed import Feed
from .meter import Meter
from .stopping import Measurement, Record, Stopping


@dataclass(eq=False)
class Learner(Trainee):
    source: Feed
    meter: Meter
    stopping: Stopping
    record: Record = field(default_factory=Record)
    # Measurements that its team's history does not have yet. None stands for one that an overflow prevented.
    unreported: deque[Measurement | None] = field(default_factory=deque)

    @property
    def running(self) -> bool:
        return self.record.status == "running"

    @property
    def due(self) -> bool:
        """Whether it must be measured before it trains on. The first measurement comes before any step."""
        epoch, history = self.state.epoch, self.record.history
        on_the_beat = epoch % self.plan.eval_every == 0 or epoch == self.plan.epochs
        return on_the_beat and not (history and history[-1].epoch == epoch)

    def predictor(self) -> Predictor:
        """For the rows that are measured."""
        return Predictor(self.plan.layout, np.dtype(self.plan.dtype), len(self.meter.rows), self.source.device)

    def measure(self, theta: Array, predictor: Predictor) -> Measurement:
        settings, rows = self.hyperparameters, self.plan.rows
        logits = predictor.logits([theta], self.meter.rows, self.source.fill)[0]
        added = penalty(theta[self.plan.layout.penalised], settings.l1 / rows, settings.l2 / rows)
        return self.meter.measure(logits, self.state.epoch, float(added))

    def saved(self) -> dict[str, Any]:
        """All that training needs to go on, as arrays and JSON values."""
        logits = [measured.logits for measured in self.unreported if measured]
        return self.state.to_dict() | vars(self.record) | ({"unreported": np.array(logits)} if logits else {})

    def restore(self, saved: dict[str, Any]) -> None:
        self.state, self.record = State.from_dict(saved), Record.from_dict(saved)
        self.unreported = deque()
        if (stored := saved.get("unreported")) is not None:
            count, rows, outputs = stored.shape
            logits = empty_logits(count, rows, outputs, stored.dtype)  # laid out as they were, so that sums round alike
            logits[...] = stored
            pairs = zip(self.record.history[-count:], logits, strict=True)
            self.unreported.extend(Measurement(figures, [], of_epoch) for figures, of_epoch in pairs)
