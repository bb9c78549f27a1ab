"""Training fits side by side: steps in cohorts, a measurement after each epoch, and early stopping."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..engine.cohort import Cohort
from ..engine.member import Plan
from ..engine.predictor import Predictor
from .fitted import Fit
from .learner import Learner
from .plans import capacity
from .stopping import Epoch, Figures, Measurement

_CHUNKS_BETWEEN_LOOKS = 16

Map = Callable[..., Iterable[Any]]


class Lockstep:
    """Members of one plan train as cohorts, and all are measured together. It is safe to save after `measure`."""

    def __init__(self, fits: Sequence[Fit], least_cohorts: int = 1, map_over_cohorts: Map = map) -> None:
        self.fits, self.map = fits, map_over_cohorts
        by_plan: dict[Plan, list[Learner]] = {}
        for learner in (learner for fit in fits for learner in fit.learners if learner.running):
            by_plan.setdefault(learner.plan, []).append(learner)
        self.cohorts: list[_MeasuredCohort] = []
        for plan, learners in by_plan.items():
            count = max(math.ceil(least_cohorts / len(by_plan)), math.ceil(len(learners) / capacity(plan)))
            self.cohorts += [_MeasuredCohort(learners[part::count]) for part in range(min(count, len(learners)))]
        self.cohorts.sort(key=lambda own: -own.work)  # so that no thread is left with a long one at the end
        self._settled: dict[Learner, Measurement] = {}  # of members that have stopped, at their kept weights
        self._started = time.perf_counter() - (fits[0].history[-1].seconds if fits[0].history else 0)

    def train(self) -> None:
        """Up to the next measurement, or for a while. A GPU is still at work when this returns."""
        list(self.map(_MeasuredCohort.train, [own for own in self.cohorts if not own.due]))

    def measure(self) -> list[Fit]:
        """After `train`. Returns the fits whose history has grown."""
        for cohort in self.cohorts:
            cohort.look_for_overflow()
        measured = []
        if all(own.due for own in self.cohorts):
            latest = dict(pair for pairs in self.map(_MeasuredCohort.measure, self.cohorts) for pair in pairs)
            measured = [fit for fit in self.fits if any(learner in latest for learner in fit.learners)]
            for fit in measured:
                fit.history.append(Epoch(self._figures(fit, latest), time.perf_counter() - self._started))
        for fit in self.fits:
            for learner in fit.learners if fit.diverged else ():
                if learner.running:  # one diverged member spoils the average
                    learner.record.status = "stopped"
        for cohort in self.cohorts:
            cohort.let_leave()
        self.cohorts = [cohort for cohort in self.cohorts if cohort.learners]
        return measured

    def save_states(self) -> None:
        """Bring each running member's State up to date."""
        for own in self.cohorts:
            own.cohort.save_states()

    def _figures(self, fit: Fit, latest: dict[Learner, Measurement]) -> Figures:
        """Of the averaged prediction or, under folds, the mean of the members' own."""
        fresh = [latest[learner] for learner in fit.learners if learner in latest]
        if len(fit.learners) == 1 or fit.brief:
            return fresh[0].figures
        epoch = max(own.figures.epoch for own in fresh)
        each = [latest.get(learner) or self._settle(learner) for learner in fit.learners]
        with np.errstate(all="ignore"):
            if fit.split.fold is not None:
                return Figures(epoch, *np.mean([own.figures[1:] for own in each], axis=0).tolist())
            penalty = float(np.mean([own.figures.cost - own.figures.train_loss for own in each]))
            logits = fit.plan.objective.average([own.logits for own in each])
            return fit.learners[0].meter.measure(logits, epoch, penalty).figures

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
