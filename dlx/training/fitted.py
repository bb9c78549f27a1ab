"""What `fit` returns: one config's teams, seen as one model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..data.dataset import sample
from ..model.arrays import saved_under
from ..model.members.member import Member
from ..model.model import Halves, Model
from ..scoring.luck import IN_COMMON, signal
from ..scoring.metrics.probabilities import RankingMetric
from ..scoring.ranked import on_one_scale
from ..scoring.scores import Predicted, Score, Truth
from ..tasks.task import Task, Weights
from .shares import fitted_shares
from .teams.networks import NetworkTeam
from .teams.team import Assignment, DevLogits, Team, overall_status

_BLOCK_LOGITS = 2**20


@dataclass(eq=False)
class Fit:
    """Figures are those of the members as they are kept, unless the `last` are asked for.

    Under folds, a row is scored by one fold's members: for dev by those that did not train on it, and for train by
    some that did.
    """

    assignment: Assignment
    teams: dict[str, Team]  # by kind

    def __post_init__(self) -> None:
        self.split, self.metric = self.assignment.split, self.assignment.metric
        self.dataset, self.raw_task = self.assignment.feeds.dataset, self.assignment.task

    @property
    def networks(self) -> NetworkTeam | None:
        team = self.teams.get(NetworkTeam.kind)
        return team if isinstance(team, NetworkTeam) else None

    @property
    def first_team(self) -> Team:
        """The one whose rounds are the run's epochs and curves."""
        return next(iter(self.teams.values()))

    @property
    def shares(self) -> list[float]:
        """Of each team, in the average."""
        return self._shares_by_choice[0]

    @property
    def size(self) -> int:
        return sum(team.size for team in self.teams.values())

    @property
    def status(self) -> str:
        return overall_status({team.status for team in self.teams.values()})

    @property
    def diverged(self) -> bool:
        return self.status == "diverged"

    @property
    def went_past_its_best(self) -> bool:
        return self.first_team.best_round < self.first_team.rounds and not self.diverged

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

    def model(self, task: Task | None = None) -> Model:
        """The best so far. It is calibrated on dev, unless it is given a task that is so already."""
        by_team = [team.members() for team in self.teams.values()]
        return _model_of(by_team, self.shares, task or self.calibrated_task)

    def halves(self) -> Halves:
        by_half = zip(*(team.members_by_half() for team in self.teams.values()), strict=True)
        return Halves(*map(_model_of, by_half, self._shares_by_choice[1:], self._tasks_by_half, strict=True))

    @property
    def kept_rounds(self) -> list[int]:
        return [rounds for team in self.teams.values() for rounds in team.kept_rounds]

    def alone(self, kind: str) -> Fit:
        """With only this team."""
        return Fit(self.assignment, {kind: self.teams[kind]})

    def logits(self, rows: np.ndarray, last: bool = False) -> np.ndarray:
        """Of the averaged prediction. Under folds, for training rows, of members that trained on each."""
        if (fold := self.split.fold) is None:
            return self.logits_without(0, rows, last)
        logits = np.empty((len(rows), self.raw_task.objective.outputs), self.assignment.config.training.dtype)
        for number in range(count := self.split.folds):
            in_fold = fold[rows] == number
            logits[in_fold] = self.logits_without((number + 1) % count, rows[in_fold], last)
        return logits

    def logits_without(self, fold: int, rows: np.ndarray, last: bool = False) -> np.ndarray:
        """Of the members that did not train on this fold."""
        average, folds = self.raw_task.objective.average, self.split.folds
        counted = [(team, share) for team, share in zip(self.teams.values(), self.shares, strict=True) if share]
        by_team = [average(team.logits(range(fold, team.size, folds), rows, last)) for team, _ in counted]
        return average(by_team, [share for _, share in counted])

    def predict(self, rows: np.ndarray, last: bool = False) -> tuple[Predicted, float]:
        """With the loss. A block at a time, so that the logits of many rows and classes are never all held."""
        count = -(-len(rows) * self.size * self.raw_task.objective.outputs // _BLOCK_LOGITS)
        blocks, loss = [], 0.0
        for block in np.array_split(rows, count):
            blocks.append(Predicted.by(self.metric, self.task, logits := self.logits(block, last)))
            loss += self.loss(logits, block) * len(block) / len(rows)
        return Predicted(*map(np.concatenate, zip(*blocks, strict=True))), loss

    @cached_property
    def held_out_logits(self) -> np.ndarray:
        """Each dev row's, at the epoch that the other half of dev chose."""
        return np.where(self._is_odd[:, None], self._on_dev.by_even_half, self._on_dev.by_odd_half)

    @cached_property
    def ranked_logits(self) -> np.ndarray:
        """The same on one scale, by no label's help, so that the rows of unlike members and epochs rank together."""
        rows, (_, *by_half) = self.split.dev, self._on_dev
        fold = np.zeros(len(rows), np.intp) if self.split.fold is None else self.split.fold[rows]
        by_odd, by_even = on_one_scale(by_half, fold, self.dataset.weights_of(rows))
        return np.where(self._is_odd[:, None], by_even, by_odd)

    def held_out(self) -> Predicted:
        """Each dev row's prediction, by the epoch and the decision rule that the other half of dev chose."""
        logits = self.held_out_logits
        if not self.metric.scores_decisions:  # one calibration for all, or the two halves could not be ranked together
            task = self._task_for(logits, self.split.dev, only_to_decide=True)
            scored = self.metric.decide(task, self.ranked_logits if isinstance(self.metric, RankingMetric) else logits)
            return Predicted(task.decisions(logits), scored)
        by_odd, by_even = (task.decisions(logits) for task in self._tasks_by_half)
        return Predicted(decisions := np.where(self._is_odd, by_even, by_odd), decisions)

    def score(self, rows: np.ndarray, predicted: Predicted, loss: float = 0.0) -> Score:
        return Score.of(self.metric, Truth.of(self.dataset, rows, self.split.units), predicted, loss)

    def dev_score(self, held_out: Predicted, constant: Predicted) -> Score:
        """`constant` is what the best constant predicts on dev."""
        rows, logits, folded = self.split.dev, self.dev_logits, self.split.folds > 1
        seen = self.score(rows, Predicted.by(self.metric, self.task, logits), self.loss(logits, rows))
        truth, expected = Truth.of(self.dataset, rows, self.split.units), self.score(rows, held_out)
        if folded:
            figure = truth.out_of_fold_figure(self.metric, held_out.scored, constant.scored)
            expected = replace(expected, score_interval=figure.interval)
        some = sample(np.arange(len(rows)), max(200, _BLOCK_LOGITS // 8 // logits.shape[1]))
        clarity = signal(self.raw_task, self.ranked_logits[some], *truth.at(some))
        return replace(seen.expecting(expected), signal=clarity / math.sqrt(1 + IN_COMMON) if folded else clarity)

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
        by_choice = zip(*self._teams_on_dev, strict=True)
        return DevLogits(*map(self.raw_task.objective.average, by_choice, self._shares_by_choice, strict=True))

    @cached_property
    def _teams_on_dev(self) -> list[DevLogits]:
        average, folds = self.raw_task.objective.average, self.split.folds

        def together(members: Sequence[np.ndarray]) -> np.ndarray:
            return self.split.in_dev_order([average(members[fold::folds]) for fold in range(folds)])

        return [DevLogits(*map(together, zip(*team.dev_logits(), strict=True))) for team in self.teams.values()]

    @cached_property
    def _shares_by_choice(self) -> list[list[float]]:
        """As all of dev chose them, and as each half did."""
        given = self.assignment.feeds.start.shares
        if given or len(self.teams) == 1 or self.diverged:
            return [[given.get(kind, 1 / len(self.teams)) for kind in self.teams]] * len(DevLogits._fields)
        shares = []
        for choosing, by_team in zip(self._choosers, zip(*self._teams_on_dev, strict=True), strict=True):
            rows, logits = self.split.dev[choosing], [logits[choosing] for logits in by_team]
            shares.append(fitted_shares(self.raw_task, logits, self.encoded_labels(rows), self.loss_weights(rows)))
        return shares

    @property
    def _choosers(self) -> list[np.ndarray]:
        """Masks of all of dev, of its odd half and of its even half."""
        odd = self._is_odd
        return [np.ones_like(odd), odd if odd.any() else ~odd, ~odd]

    @cached_property
    def _is_odd(self) -> np.ndarray:
        return self.split.odd_half()

    @cached_property
    def _tasks_by_half(self) -> list[Task]:
        """With the decision rule that the odd half chose, and with the even half's."""
        halves = zip(self._choosers[1:], self._on_dev[1:], strict=True)
        return [self._task_for(logits[at], self.split.dev[at], only_to_decide=True) for at, logits in halves]


def _model_of(by_team: Sequence[Sequence[Member]], shares: Sequence[float], task: Task) -> Model:
    pairs = zip(by_team, shares, strict=True)
    weights = tuple(share / len(members) for members, share in pairs for _ in members)
    return Model(tuple(member for members in by_team for member in members), weights, task)
