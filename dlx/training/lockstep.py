"""Training fits of one plan side by side: steps in cohorts, a measurement after each epoch, and early stopping."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from ..engine.cohort import Cohort
from ..engine.device import Device
from ..engine.predictor import Predictor
from .fitted import Fit
from .learner import Learner
from .plans import capacity
from .stopping import Epoch, Figures, Measurement

_CHUNKS_BETWEEN_LOOKS = 16
Map = Callable[..., Iterable[None]]


class Lockstep:
    """All running members stand at the same step whenever `advance` returns, so that is a safe point to save at."""

    def __init__(self, fits: Sequence[Fit], least_cohorts: int = 1, map_over_cohorts: Map = map) -> None:
        self.fits, self.map = fits, map_over_cohorts
        learners = [learner for fit in fits for learner in fit.learners if learner.running]
        count = min(len(learners), max(least_cohorts, math.ceil(len(learners) / capacity(fits[0].plan))))
        self.latest: dict[Learner, Measurement] = {}
        self.cohorts = [
            _MeasuredCohort(learners[part::count], fits[0].feed.device, self.latest) for part in range(count)
        ]
        self.predictor = self.cohorts[0].predictor
        self._settled: dict[Learner, Measurement] = {}  # of members that have stopped, at their kept weights
        self._started = time.perf_counter() - (fits[0].history[-1].seconds if fits[0].history else 0)

    def advance(self) -> list[Fit]:
        """Train up to the next measurement, or for a while. Returns the fits whose history has grown."""
        self.latest.clear()
        list(self.map(_MeasuredCohort.advance, self.cohorts))
        measured = [fit for fit in self.fits if any(learner in self.latest for learner in fit.learners)]
        for fit in measured:
            fit.history.append(Epoch(self._figures(fit), time.perf_counter() - self._started))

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

    def _figures(self, fit: Fit) -> Figures:
        """Of the averaged prediction, in the target's units."""
        first = next(learner for learner in fit.learners if learner in self.latest)
        figures = self.latest[first].figures
        if len(fit.learners) > 1 and not fit.brief:
            each = [self.latest.get(learner) or self._settle(learner) for learner in fit.learners]
            penalty = float(np.mean([own.figures.cost - own.figures.train_loss for own in each]))
            with np.errstate(all="ignore"):
                logits = fit.plan.objective.average([own.logits for own in each])
                figures = first.meter.score(logits, figures.epoch, penalty).figures
        scale = fit.feed.target.scale
        return figures._replace(train_error=figures.train_error * scale, dev_error=figures.dev_error * scale)

    def _settle(self, learner: Learner) -> Measurement:
        if learner not in self._settled:
            theta = self.predictor.device.xp.asarray(learner.record.kept_theta)
            self._settled[learner] = learner.measure(theta, self.predictor)
        return self._settled[learner]


class _MeasuredCohort:
    def __init__(self, learners: list[Learner], device: Device, latest: dict[Learner, Measurement]) -> None:
        self.learners, self.latest, self.plan = learners, latest, learners[0].plan
        self.cohort = Cohort(learners, device)
        self.predictor = Predictor(self.plan.layout, np.dtype(self.plan.dtype), len(learners[0].meter.rows), device)

    def advance(self) -> None:
        """The first measurement comes before any step."""
        with np.errstate(all="ignore"):  # overflow is divergence, which the measurement reports
            if not self.learners[0].record.history or self._train():
                self._measure()

    def let_leave(self) -> None:
        if not all(learner.running for learner in self.learners):
            self.cohort.save_states()
            self.learners = [learner for learner in self.learners if learner.running]
            if self.learners:
                self.cohort = Cohort(self.learners, self.cohort.device)

    def _train(self) -> bool:
        """True if a measurement is due."""
        if not any(self.cohort.train_chunk() for _ in range(_CHUNKS_BETWEEN_LOOKS)):
            return False
        epoch = self.learners[0].state.epoch
        if epoch % self.plan.eval_every == 0 or epoch == self.plan.epochs:
            return True
        for index in np.flatnonzero(self.cohort.overflowed()).tolist():
            self.learners[index].record.status = "diverged"
        return False

    def _measure(self) -> None:
        for index, learner in enumerate(self.learners):
            self.latest[learner] = measured = learner.measure(self.cohort.theta[index], self.predictor)
            learner.record.add(
                measured, learner.stopping, learner.meter.dev_half, partial(self.cohort.weights_of, index)
            )
            if learner.running and learner.state.epoch == self.plan.epochs:
                learner.record.status = "finished"
