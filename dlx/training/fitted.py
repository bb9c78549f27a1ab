"""What `fit` returns: one config's members seen as one model, and the record of their training."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

import numpy as np

from ..data.dataset import Dataset
from ..data.feed import Feed
from ..data.splits import Split
from ..engine.member import Plan
from ..engine.predictor import Predictor
from ..model.head import Head
from ..model.model import Model, Networks
from ..scoring.calibration import evening_factors, fitted_head
from ..scoring.metric import Metric
from ..scoring.scores import Predicted, Score, Truth
from .learner import Learner
from .stopping import Epoch

_BLOCK_LOGITS = 2**20


@dataclass(eq=False)
class Fit:
    """Figures are at each member's kept weights, unless the `last` are asked for. Usually there is one member.

    Under folds, figures are those of single members: dev's of the one that did not train on the row, and train's of
    one that did.
    """

    learners: list[Learner]
    split: Split
    metric: Metric
    raw_head: Head  # not calibrated, and with no decision rule
    brief: bool  # measured only as much as early stopping needs, so the history is just the first member's
    history: list[Epoch] = field(default_factory=list)

    @property
    def feed(self) -> Feed:
        """The first member's."""
        return self.learners[0].source

    @property
    def plan(self) -> Plan:
        """The first member's."""
        return self.learners[0].plan

    @property
    def dataset(self) -> Dataset:
        return self.feed.dataset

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
    def planned_epochs(self) -> int:
        return max(learner.plan.epochs for learner in self.learners)

    @property
    def best_epoch(self) -> int:
        """The middle member's."""
        return sorted(learner.record.kept_epoch for learner in self.learners)[len(self.learners) // 2]

    @cached_property
    def dev_logits(self) -> np.ndarray:
        return self._on_dev([learner.record.kept_logits for learner in self.learners])

    @cached_property
    def head(self) -> Head:
        """With the metric's decision rule. It is calibrated only if that rule needs it."""
        return self._head_for(self.dev_logits, self.split.dev, only_to_decide=True)

    @cached_property
    def calibrated_head(self) -> Head:
        return self._head_for(self.dev_logits, self.split.dev, only_to_decide=False)

    @cached_property
    def sharpness(self) -> dict[Learner, float]:
        """What each member's logits are multiplied by. Under folds, that makes unlike ones equally sure of themselves.

        Their rows can then be ranked together, and the surest does not outvote the rest.
        """
        if self.split.fold is None or not self.raw_head.target.classes or self.diverged:
            return dict.fromkeys(self.learners, 1.0)
        folds = [(np.asarray(own.record.kept_logits), self.dataset.y[own.meter.dev_rows]) for own in self.learners]
        return dict(zip(self.learners, evening_factors(self.raw_head, folds), strict=True))

    def model(self) -> Model:
        """The best so far."""
        groups = [
            Networks(alike[0].source.encoder, *alike[0].plan.layout.folded(self.thetas(alike, last=False)))
            for alike in _alike(self.learners)
        ]
        return Model(tuple(groups), self.calibrated_head)

    def logits(self, rows: np.ndarray, last: bool = False) -> np.ndarray:
        """Of the averaged prediction. Under folds, for training rows, of a member that trained on each."""
        if self.split.fold is None:
            return self.logits_by(self.learners, rows, last)
        logits = np.empty((len(rows), self.plan.objective.outputs), self.plan.dtype)
        for fold, learner in enumerate([*self.learners[1:], self.learners[0]]):
            own = self.split.fold[rows] == fold
            logits[own] = self.logits_by([learner], rows[own], last)
        return logits

    def predict(self, rows: np.ndarray, last: bool = False) -> tuple[Predicted, float]:
        """With the loss. A block at a time, so that the logits of many rows and classes are never all held."""
        count = -(-len(rows) * len(self.learners) * self.plan.objective.outputs // _BLOCK_LOGITS)
        blocks, loss = [], 0.0
        for block in np.array_split(rows, count):
            blocks.append(Predicted.by(self.metric, self.head, logits := self.logits(block, last)))
            loss += self.loss(logits, block) * len(block) / len(rows)
        return Predicted(*map(np.concatenate, zip(*blocks, strict=True))), loss

    def held_out(self) -> Predicted:
        """Each dev row's prediction, by the epoch and the decision rule that the other half of dev chose."""
        records, rows = [learner.record for learner in self.learners], self.split.dev
        odd = self._by_fold([learner.meter.odd for learner in self.learners])
        halves = []
        for choosing, each in (
            (odd, [own.odd_logits for own in records]),
            (~odd, [own.even_logits for own in records]),
        ):
            logits = self._on_dev(each)
            # Probabilities are calibrated on all rows, or the two halves could not be ranked together.
            fitting = choosing if choosing.any() and self.metric.scores_decisions else np.ones(len(rows), bool)
            head = self._head_for(logits[fitting], rows[fitting], only_to_decide=True)
            halves.append(Predicted.by(self.metric, head, logits[~choosing]))
        order = np.argsort(np.argsort(odd, kind="stable"))
        return Predicted(*(np.concatenate(pair)[order] for pair in zip(*halves, strict=True)))

    def score(self, rows: np.ndarray, predicted: Predicted, loss: float = 0.0) -> Score:
        return Score.of(self.metric, Truth.of(self.dataset, rows, self.split.units), predicted, loss)

    def dev_score(self, held_out: Predicted) -> Score:
        rows, logits = self.split.dev, self.dev_logits
        seen = self.score(rows, Predicted.by(self.metric, self.head, logits), self.loss(logits, rows))
        return seen.expecting(self.score(rows, held_out))

    def loss(self, logits: np.ndarray, rows: np.ndarray) -> float:
        losses = self.plan.objective.losses(logits.astype(np.float64), self.feed.y[rows])
        weights = self.learners[0].row_weights(rows)
        return float(np.mean(losses if weights is None else losses * weights))

    def _head_for(self, logits: np.ndarray, rows: np.ndarray, only_to_decide: bool) -> Head:
        if only_to_decide and self.raw_head.target.classes and not self.metric.reads_probabilities:
            return self.raw_head
        weights = self.dataset.weights_of(rows)
        usable = weights if weights is not None and weights.any() else None
        return fitted_head(self.metric, self.raw_head, logits, self.dataset.y[rows], usable)

    def _on_dev(self, each: Sequence[np.ndarray | None]) -> np.ndarray:
        """The members' logits on their own dev rows, as those of the split's."""
        logits = [own * self.sharpness[by] for own, by in zip(each, self.learners, strict=True) if own is not None]
        return self.plan.objective.average(logits) if self.split.fold is None else self._by_fold(logits)

    def _by_fold(self, each: Sequence[np.ndarray]) -> np.ndarray:
        if self.split.fold is None:
            return each[0]
        return np.concatenate(each)[np.argsort(np.concatenate([own.meter.dev_rows for own in self.learners]))]

    def logits_by(self, learners: list[Learner], rows: np.ndarray, last: bool = False) -> np.ndarray:
        each: list[np.ndarray] = []
        for alike in _alike(learners):
            feed, plan = alike[0].source, alike[0].plan
            predictor = Predictor(plan.layout, np.dtype(plan.dtype), len(rows), feed.device)
            each += list(predictor.logits(feed.device.xp.asarray(self.thetas(alike, last)), rows, feed.fill))
        return self.plan.objective.average(each)

    def thetas(self, learners: list[Learner] | None = None, last: bool = False) -> np.ndarray:
        """(members, P), of some that share a layout, or of all."""
        learners = learners or self.learners
        thetas = np.array([learner.state.predicting if last else learner.record.kept_theta for learner in learners])
        for learner, theta in zip(learners, thetas, strict=True):
            output = learner.plan.layout.by_layer(theta)[-1]
            output["W"] *= self.sharpness[learner]
            output["b"] *= self.sharpness[learner]
        return thetas


def _alike(learners: list[Learner]) -> list[list[Learner]]:
    """Runs of members that share their preprocessing and their layers."""
    return [list(own) for _, own in groupby(learners, lambda learner: (learner.source.encoder, learner.plan.layout))]
