"""Loss and error on train and dev, measured alike: same weights, no dropout, no augmentation, no penalty."""

import numpy as np

from .arrays import Array
from .devices import device_named
from .member import Member
from .predictor import Predictor
from .regularizers import penalty
from .stopping import Figures, Measurement


class Meter:
    """Measures one member. What stays the same from epoch to epoch is worked out here, once."""

    def __init__(self, member: Member) -> None:
        self.member = member
        self.rows = np.concatenate([member.sample_rows, member.dev_rows])
        self.y = member.source.y[self.rows]
        samples = len(member.sample_rows)
        parts = np.zeros((4, len(self.rows)))  # train, dev, and each half of dev
        parts[0, :samples] = parts[1, samples:] = 1
        parts[2:, samples:] = member.dev_half, ~member.dev_half
        self.means = parts / np.maximum(1, parts.sum(axis=1, keepdims=True))
        self.weighted_means = self.means if member.class_weights is None else self.means * member.class_weights[self.y]

    def predictor(self) -> Predictor:
        plan = self.member.plan
        return Predictor(plan.layout, np.dtype(plan.dtype), len(self.rows), device_named(plan.device))

    def measure(self, theta: Array, predictor: Predictor) -> Measurement:
        plan, settings = self.member.plan, self.member.settings
        logits = predictor.logits([theta], self.rows, self.member.source.fill)[0]
        weights = theta[: plan.layout.weights_end]
        return self.score(logits, float(penalty(weights, settings.l1 / plan.rows, settings.l2 / plan.rows)))

    def score(self, logits: np.ndarray, penalty: float) -> Measurement:
        objective = self.member.plan.objective
        row_losses, row_errors = objective.score(logits, self.y)
        loss, error = (self.weighted_means @ row_losses).tolist(), (self.means @ row_errors).tolist()
        # Rounded, so that equal counts of mistakes tie whichever rows they fall on.
        error = [round(rate, 12) for rate in error] if objective.classes else [mean**0.5 for mean in error]
        figures = Figures(self.member.state.epoch, loss[0] + penalty, loss[0], loss[1], error[0], error[1])
        halves = [[loss[2], error[2]], [loss[3], error[3]]]
        return Measurement(figures, halves, logits)
