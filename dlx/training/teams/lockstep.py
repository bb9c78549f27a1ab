"""Training teams of networks side by side: steps in cohorts, a measurement after each epoch, and early stopping."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Protocol

import numpy as np

from ...engine.cohort import Cohort
from ...engine.predictor import Predictor
from ...engine.trainee import Plan
from ..learner import Learner
from ..plans import capacity
from ..stopping import Epoch, Figures, Measurement
from .team import Assignment, Follower, Team

_CHUNKS_BETWEEN_LOOKS = 16

Map = Callable[..., Iterable[Any]]


class _Networks(Protocol):
    """What is needed of a `NetworkTeam`, beyond its being a team."""

    assignment: Assignment
    learners: list[Learner]
    history: list[Epoch]

    @property
    def status(self) -> str: ...


def train_in_lockstep(teams: Sequence[_Networks], cores: int, followers: Sequence[Follower]) -> None:
    """The teams stand at the same epoch."""
    with ThreadPoolExecutor(cores) as threads:
        training = Lockstep(teams, cores, threads.map if cores > 1 else map)
        while training.cohorts:
            training.train()
            for team in training.measure():
                for follower in followers:
                    follower.measured(team)
            if any(follower.should_stop(training) for follower in followers):
                training.save_states()
                return


class Lockstep:
    """Members of one plan train as cohorts, and all are measured together. It is safe to save after `measure`."""

    def __init__(self, teams: Sequence[Any], least_cohorts: int = 1, map_over_cohorts: Map = map) -> None:
        self.teams, self.map = teams, map_over_cohorts
        by_plan: dict[Plan, list[Learner]] = {}
        for learner in (learner for team in teams for learner in team.learners if learner.running):
            by_plan.setdefault(learner.plan, []).append(learner)
        self.cohorts: list[_MeasuredCohort] = []
        for plan, learners in by_plan.items():
            count = max(math.ceil(least_cohorts / len(by_plan)), math.ceil(len(learners) / capacity(plan)))
            self.cohorts += [_MeasuredCohort(learners[part::count]) for part in range(min(count, len(learners)))]
        self.cohorts.sort(key=lambda cohort: -cohort.work)  # so that no thread is left with a long one at the end
        self._settled: dict[Learner, Measurement] = {}  # of members that have stopped, at their kept weights
        self._started = time.perf_counter() - (teams[0].history[-1].seconds if teams[0].history else 0)

    def train(self) -> None:
        """Up to the next measurement, or for a while."""
        list(self.map(_MeasuredCohort.train, [cohort for cohort in self.cohorts if not cohort.due]))

    def measure(self) -> list[Team]:
        """After `train`. Returns the teams whose history has grown."""
        for cohort in self.cohorts:
            cohort.look_for_overflow()
        measured = []
        if all(cohort.due for cohort in self.cohorts):
            latest = dict(pair for pairs in self.map(_MeasuredCohort.measure, self.cohorts) for pair in pairs)
            measured = [team for team in self.teams if any(learner in latest for learner in team.learners)]
            for team in measured:
                team.history.append(Epoch(self._figures(team, latest), time.perf_counter() - self._started))
        for team in self.teams:
            for learner in team.learners if team.status == "diverged" else ():
                if learner.running:  # one diverged member spoils the average
                    learner.record.status = "stopped"
        for cohort in self.cohorts:
            cohort.let_leave()
        self.cohorts = [cohort for cohort in self.cohorts if cohort.learners]
        return measured

    def save_states(self) -> None:
        for measured in self.cohorts:
            measured.cohort.save_states()

    def _figures(self, team: _Networks, latest: dict[Learner, Measurement]) -> Figures:
        """Of the averaged prediction or, under folds, the mean of the members' own."""
        fresh = [latest[learner] for learner in team.learners if learner in latest]
        if len(team.learners) == 1 or team.assignment.brief:
            return fresh[0].figures
        epoch = max(measured.figures.epoch for measured in fresh)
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
            self._settled[learner] = learner.measure(theta, _predictor(learner))
        return self._settled[learner]


class _MeasuredCohort:
    """Overflow is divergence, which the measurement reports, so NumPy need not warn of it."""

    def __init__(self, learners: list[Learner]) -> None:
        self.learners, self.plan = learners, learners[0].plan
        self.cohort, self.predictor = Cohort(learners, learners[0].source.device), _predictor(learners[0])
        self.work = len(learners) * self.plan.step_work
        self._ended_epoch = False

    @property
    def due(self) -> bool:
        return self.learners[0].due

    def train(self) -> None:
        with np.errstate(all="ignore"):
            self._ended_epoch = any(self.cohort.train_chunk() for _ in range(_CHUNKS_BETWEEN_LOOKS))

    def look_for_overflow(self) -> None:
        """After the epochs that are not measured."""
        if self._ended_epoch and not self.due:
            for index in np.flatnonzero(self.cohort.overflowed()).tolist():
                self.learners[index].record.status = "diverged"

    def measure(self) -> list[tuple[Learner, Measurement]]:
        found = []
        for index, learner in enumerate(self.learners):
            with np.errstate(all="ignore"):
                found.append((learner, measured := learner.measure(self.cohort.predicting[index], self.predictor)))
            learner.record.add(measured, learner.stopping, learner.meter.odd, partial(self.cohort.weights_of, index))
            if learner.running and learner.state.epoch == self.plan.epochs:
                learner.record.status = "finished"
        return found

    def let_leave(self) -> None:
        if not all(learner.running for learner in self.learners):
            self.cohort.save_states()
            self.learners = [learner for learner in self.learners if learner.running]
            if self.learners:
                self.cohort = Cohort(self.learners, self.cohort.device)


def _predictor(learner: Learner) -> Predictor:
    plan = learner.plan
    return Predictor(plan.layout, np.dtype(plan.dtype), len(learner.meter.rows), learner.source.device)
