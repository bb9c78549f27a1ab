"""A member that is measured as it trains."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..data.feed import Feed
from ..engine.arrays import Array
from ..engine.member import Member, State
from ..engine.predictor import Predictor
from ..engine.updates import penalty
from ..model.head import Head
from ..scoring.metrics import error_metric
from .stopping import Figures, Measurement, Record, Stopping


class Meter:
    """Loss and error on train and dev, measured alike: no dropout, no augmentation, no penalty.

    What stays the same from epoch to epoch is worked out here, once.
    """

    def __init__(
        self,
        feed: Feed,
        loss: str,
        class_weights: np.ndarray | None,
        train_rows: np.ndarray,
        dev_rows: np.ndarray,
        dev_half: np.ndarray,  # a boolean per dev row, which cuts dev in two
    ) -> None:
        self.train_rows, self.dev_rows, self.dev_half = train_rows, dev_rows, dev_half
        self.rows = np.concatenate([train_rows, dev_rows])
        self.y = feed.y[self.rows]
        self.head = Head(feed.target.standardised(), loss)  # as y is
        self.metric = error_metric(feed.target.task)

        parts = np.zeros((4, len(self.rows)))  # train, dev, and each half of dev
        parts[0, : len(train_rows)] = parts[1, len(train_rows) :] = 1
        parts[2:, len(train_rows) :] = dev_half, ~dev_half
        self.means = parts / np.maximum(1, parts.sum(axis=1, keepdims=True))
        self.weighted_means = self.means if class_weights is None else self.means * class_weights[self.y]

    def score(self, logits: np.ndarray, epoch: int, penalty: float) -> Measurement:
        train_loss, dev_loss, *half_losses = (self.weighted_means @ self.head.objective.losses(logits, self.y)).tolist()
        means = (self.means @ self.metric.row_errors(self.y, self.metric.decide(self.head, logits))).tolist()
        # Rates are rounded, so that equal counts of mistakes tie whichever rows they fall on.
        errors = [round(mean, 12) if self.metric.is_rate else self.metric.from_mean(mean) for mean in means]
        train_error, dev_error, *half_errors = errors
        figures = Figures(epoch, train_loss + penalty, train_loss, dev_loss, train_error, dev_error)
        return Measurement(figures, [list(half) for half in zip(half_losses, half_errors, strict=True)], logits)


@dataclass(eq=False)
class Learner(Member):
    meter: Meter
    stopping: Stopping
    record: Record = field(default_factory=Record)

    @property
    def running(self) -> bool:
        return self.record.status == "running"

    def measure(self, theta: Array, predictor: Predictor) -> Measurement:
        own, rows = self.hyperparameters, self.plan.rows
        logits = predictor.logits([theta], self.meter.rows, self.source.fill)[0]
        added = penalty(theta[self.plan.layout.penalised], own.l1 / rows, own.l2 / rows)
        return self.meter.score(logits, self.state.epoch, float(added))

    def saved(self) -> dict[str, Any]:
        """All that training needs to go on, as arrays and JSON values."""
        return self.state.to_dict() | vars(self.record)

    def restore(self, saved: dict[str, Any]) -> None:
        self.state, self.record = State.from_dict(saved), Record.from_dict(saved)
