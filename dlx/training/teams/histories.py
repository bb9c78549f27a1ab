"""The teams' learning curves. A line is written once every member that still trains has been measured for it."""

import time
from collections.abc import Collection, Sequence
from typing import Protocol

import numpy as np

from ..learner import Learner
from ..stopping import Epoch, Figures, Measurement
from .team import Assignment


class Networks(Protocol):
    """What is needed of a `NetworkTeam`, beyond its being a team."""

    assignment: Assignment
    learners: list[Learner]
    history: list[Epoch]


class Histories:
    def __init__(self, teams: Sequence[Networks]) -> None:
        self._open = list(teams)
        self.spoilt: set[Learner] = set()  # of teams whose curve has ended in divergence: one member spoils the mean
        self._settled: dict[Learner, Measurement] = {}  # of members that have stopped, at their kept weights
        self._started = time.perf_counter() - (teams[0].history[-1].seconds if teams[0].history else 0)

    def extend(self, training: Collection[Learner]) -> list[Networks]:
        """By all the lines that wait for none of the members in `training`. Returns the teams that gained any."""
        grown: dict[Networks, None] = {}
        while self._has_a_line(training):
            for team in list(self._open):
                latest = {learner: learner.unreported.popleft() for learner in team.learners if learner.unreported}
                measured = {learner: found for learner, found in latest.items() if found}
                if measured and len(measured) == len(latest):
                    team.history.append(Epoch(self._figures(team, measured), time.perf_counter() - self._started))
                    grown[team] = None
                ended = (learner for learner in latest if not learner.unreported and learner not in training)
                if any(learner.record.status == "diverged" for learner in ended):
                    self._open.remove(team)
                    self.spoilt.update(team.learners)
        return list(grown)

    def _has_a_line(self, training: Collection[Learner]) -> bool:
        learners = [learner for team in self._open for learner in team.learners]
        awaited = any(learner in training and not learner.unreported for learner in learners)
        return not awaited and any(learner.unreported for learner in learners)

    def _figures(self, team: Networks, latest: dict[Learner, Measurement]) -> Figures:
        """Of the averaged prediction or, under folds, the mean of the members' own."""
        if len(team.learners) == 1 or team.assignment.brief:
            return next(iter(latest.values())).figures
        epoch = max(measured.figures.epoch for measured in latest.values())
        each = [latest.get(learner) or self._settle(learner) for learner in team.learners]
        with np.errstate(all="ignore"):
            if team.assignment.split.fold is not None:
                return Figures(epoch, *np.mean([measured.figures[1:] for measured in each], axis=0).tolist())
            penalty = float(np.mean([measured.figures.cost - measured.figures.train_loss for measured in each]))
            logits = team.assignment.task.objective.average([measured.logits for measured in each])
            return team.learners[0].meter.measure(logits, epoch, penalty).figures

    def _settle(self, learner: Learner) -> Measurement:
        if learner not in self._settled:
            theta = learner.source.device.xp.asarray(learner.record.kept_theta)
            self._settled[learner] = learner.measure(theta, learner.predictor())
        return self._settled[learner]
