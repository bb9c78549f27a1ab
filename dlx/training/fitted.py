"""What `fit` returns: one config's teams, seen as one model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..data.splitting.splits import Split
from ..model.model import Model
from ..scoring.scores import Predicted, Score, Truth
from ..tasks.task import Task, Weights
from .teams.networks import NetworkTeam
from .teams.team import Assignment, DevLogits, Team, overall_status, saved_under

_BLOCK_LOGITS = 2**20


@dataclass(eq=False)
class Fit:
    """Figures are those of the members as they are kept, unless the `last` are asked for.

    Under folds, a row is scored by one member of each team: for dev by the one that did not train on it, and for
    train by one that did.
    """

    assignment: Assignment
    teams: dict[str, Team]  # by kind
    shares: list[float]  # of each team, in the average

    def __post_init__(self) -> None:
        self.split, self.metric = self.assignment.split, self.assignment.metric
        self.dataset, self.raw_task = self.assignment.feeds.dataset, self.assignment.task

    @property
    def networks(self) -> NetworkTeam:
        """The team that has epochs, curves and layers to show."""
        team = self.teams[NetworkTeam.kind]
        assert isinstance(team, NetworkTeam)
        return team

    @property
    def size(self) -> int:
        return sum(team.size for team in self.teams.values())

    @property
    def status(self) -> str:
        return overall_status({team.status for team in self.teams.values()})

    @property
    def diverged(self) -> bool:
        return self.status == "diverged"

    def saved(self) -> dict[str, Any]:
        each = {kind: team.saved() for kind, team in self.teams.items()}
        return {f"{kind}/{key}": value for kind, saved in each.items() for key, value in saved.items()}

    def restore(self, saved: Mapping[str, Any]) -> None:
        for kind, team in self.teams.items():
            team.restore(saved_under(f"{kind}/", saved))

    @property
    def dev_logits(self) -> np.ndarray:
        return self._on_dev.kept

    @cached_property
    def task(self) -> Task:
        """With the metric's decision rule. It is calibrated only if that rule needs it."""
        return self._task_for(self.dev_logits, self.split.dev, only_to_decide=True)

    @cached_property
    def calibrated_task(self) -> Task:
        return self._task_for(self.dev_logits, self.split.dev, only_to_decide=False)

    def model(self) -> Model:
        """The best so far."""
        teams = list(zip(self.teams.values(), self.shares, strict=True))
        members = tuple(member for team, _ in teams for member in team.members())
        weights = tuple(share / team.size for team, share in teams for _ in range(team.size))
        return Model(members, weights, self.calibrated_task)

    def logits(self, rows: np.ndarray, last: bool = False) -> np.ndarray:
        """Of the averaged prediction. Under folds, for training rows, of members that trained on each."""
        average = self.raw_task.objective.average
        if (fold := self.split.fold) is None:
            by_team = [average(team.logits(range(team.size), rows, last)) for team in self.teams.values()]
            return average(by_team, self.shares)
        logits = np.empty((len(rows), self.raw_task.objective.outputs), self.assignment.config.training.dtype)
        for number in range(count := self.split.folds):
            in_fold = fold[rows] == number
            logits[in_fold] = self.logits_without((number + 1) % count, rows[in_fold], last)
        return logits

    def logits_without(self, fold: int, rows: np.ndarray, last: bool = False) -> np.ndarray:
        """Of the members that did not train on this fold."""
        by_team = [team.logits([fold], rows, last)[0] for team in self.teams.values()]
        return self.raw_task.objective.average(by_team, self.shares)

    def predict(self, rows: np.ndarray, last: bool = False) -> tuple[Predicted, float]:
        """With the loss. A block at a time, so that the logits of many rows and classes are never all held."""
        count = -(-len(rows) * self.size * self.raw_task.objective.outputs // _BLOCK_LOGITS)
        blocks, loss = [], 0.0
        for block in np.array_split(rows, count):
            blocks.append(Predicted.by(self.metric, self.task, logits := self.logits(block, last)))
            loss += self.loss(logits, block) * len(block) / len(rows)
        return Predicted(*map(np.concatenate, zip(*blocks, strict=True))), loss

    def held_out(self) -> Predicted:
        """Each dev row's prediction, by the epoch and the decision rule that the other half of dev chose."""
        rows, odd = self.split.dev, self._in_dev_order([turn.halves() for turn in self._turns])
        halves = []
        for choosing, logits in ((odd, self._on_dev.by_odd_half), (~odd, self._on_dev.by_even_half)):
            # Probabilities are calibrated on all rows, or the two halves could not be ranked together.
            fitting = choosing if choosing.any() and self.metric.scores_decisions else np.ones(len(rows), bool)
            task = self._task_for(logits[fitting], rows[fitting], only_to_decide=True)
            halves.append(Predicted.by(self.metric, task, logits[~choosing]))
        order = np.argsort(np.argsort(odd, kind="stable"))
        return Predicted(*(np.concatenate(pair)[order] for pair in zip(*halves, strict=True)))

    def score(self, rows: np.ndarray, predicted: Predicted, loss: float = 0.0) -> Score:
        return Score.of(self.metric, Truth.of(self.dataset, rows, self.split.units), predicted, loss)

    def dev_score(self, held_out: Predicted) -> Score:
        rows, logits = self.split.dev, self.dev_logits
        seen = self.score(rows, Predicted.by(self.metric, self.task, logits), self.loss(logits, rows))
        return seen.expecting(self.score(rows, held_out))

    def encoded_labels(self, rows: np.ndarray) -> np.ndarray:
        return self.raw_task.encode(self.dataset.y[rows], self.assignment.config.training.dtype)

    def loss_weights(self, rows: np.ndarray) -> Weights:
        return None if self.assignment.loss_weights is None else self.assignment.loss_weights[rows]

    def loss(self, logits: np.ndarray, rows: np.ndarray) -> float:
        losses = self.raw_task.objective.losses(logits.astype(np.float64), self.encoded_labels(rows))
        return float(np.mean(losses if (weights := self.loss_weights(rows)) is None else losses * weights))

    def _task_for(self, logits: np.ndarray, rows: np.ndarray, only_to_decide: bool) -> Task:
        task, y, weights = self.raw_task, self.dataset.y[rows], self.dataset.weights_of(rows)
        weights = weights if weights is not None and weights.any() else None
        if self.metric.reads_probabilities or not only_to_decide:
            task = task.calibrated(logits, y, weights, shifted=self.metric.reads_probabilities)
        return self.metric.with_rule(task, logits, y, weights)

    @cached_property
    def _on_dev(self) -> DevLogits:
        """The whole model's, on the split's dev rows."""
        average = self.raw_task.objective.average
        together = average if self.split.fold is None else self._in_dev_order
        by_team = [[together(each) for each in zip(*team.dev_logits(), strict=True)] for team in self.teams.values()]
        return DevLogits(*(average(each, self.shares) for each in zip(*by_team, strict=True)))

    @cached_property
    def _turns(self) -> list[Split]:
        return [self.split.turn(fold) for fold in range(self.split.folds)]

    def _in_dev_order(self, by_fold: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate(by_fold)[np.argsort(np.concatenate([turn.dev for turn in self._turns]))]
