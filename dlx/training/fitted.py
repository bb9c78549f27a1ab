"""What `fit` returns: one config's members seen as one model, and the record of their training."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..data.feed import Feed
from ..engine.member import Plan
from ..engine.predictor import Predictor
from ..model.head import Head
from ..model.model import Model, Networks
from ..scoring.calibration import fit_calibration
from ..scoring.metric import Metric
from .learner import Learner
from .stopping import Epoch

_BLOCK_LOGITS = 2**20


class Predicted(NamedTuple):
    loss: float
    predictions: np.ndarray  # as the metric decides them


@dataclass(eq=False)
class Fit:
    """Figures are at each member's kept weights, unless the `last` are asked for. Usually there is one member."""

    learners: list[Learner]
    feed: Feed
    brief: bool  # measured only as much as early stopping needs, so the history is just the first member's
    history: list[Epoch] = field(default_factory=list)

    @property
    def plan(self) -> Plan:
        return self.learners[0].plan

    @property
    def status(self) -> str:
        statuses = {learner.record.status for learner in self.learners}
        return next(status for status in ("diverged", "running", "finished", "stopped") if status in statuses)

    @property
    def diverged(self) -> bool:
        return self.status == "diverged"

    @property
    def epochs(self) -> int:
        return max(learner.state.epoch for learner in self.learners)

    @property
    def best_epoch(self) -> int:
        """The middle member's."""
        return sorted(learner.record.kept_epoch for learner in self.learners)[len(self.learners) // 2]

    @cached_property
    def head(self) -> Head:
        """Not calibrated."""
        return Head(self.feed.target, self.plan.objective.loss)

    def thetas(self, last: bool = False) -> np.ndarray:
        return np.array([learner.state.theta if last else learner.record.kept_theta for learner in self.learners])

    def model(self) -> Model:
        """The best so far, calibrated on dev."""
        first, objective = self.learners[0], self.plan.objective
        kept = [logits for learner in self.learners if (logits := learner.record.kept_logits) is not None]
        y = self.feed.y[first.meter.dev_rows]
        calibration = fit_calibration(objective, objective.average(kept), y, first.class_weights)
        networks = Networks(self.feed.encoder, *self.plan.layout.folded(self.thetas()))
        return Model((networks,), replace(self.head, calibration=calibration))

    def logits(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([logits for _, logits in self._blocks(rows, last=False)])

    def held_out_logits(self) -> np.ndarray:
        """Each dev row's, at the epoch that the other half of dev chose."""
        each = [logits for learner in self.learners if (logits := learner.record.held_out_logits) is not None]
        return self.plan.objective.average(each)

    def predict(self, rows: np.ndarray, metric: Metric, last: bool = False) -> Predicted:
        """A block at a time, so that the logits of many rows and classes are never all held."""
        blocks = [self.assess(logits, block, metric) for block, logits in self._blocks(rows, last)]
        loss = np.average([block.loss for block in blocks], weights=[len(block.predictions) for block in blocks])
        return Predicted(float(loss), np.concatenate([block.predictions for block in blocks]))

    def assess(self, logits: np.ndarray, rows: np.ndarray, metric: Metric) -> Predicted:
        losses = self.plan.objective.losses(logits.astype(np.float64), self.feed.y[rows])
        weights = self.learners[0].row_weights(rows)
        return Predicted(
            float(np.mean(losses if weights is None else losses * weights)), metric.decide(self.head, logits)
        )

    def _blocks(self, rows: np.ndarray, last: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        plan, device = self.plan, self.feed.device
        blocks = np.array_split(rows, -(-len(rows) * len(self.learners) * plan.objective.outputs // _BLOCK_LOGITS))
        predictor = Predictor(plan.layout, np.dtype(plan.dtype), len(blocks[0]), device)
        thetas = device.xp.asarray(self.thetas(last))
        for block in blocks:
            yield block, plan.objective.average(list(predictor.logits(thetas, block, self.feed.fill)))
