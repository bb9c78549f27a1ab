"""Cohorts that are measured after their epochs, and that members leave when they stop."""

import math
from collections.abc import Hashable, Iterable
from functools import partial
from itertools import compress

import numpy as np

from ...engine.cohort import Cohort
from ..learner import Learner
from ..plans import capacity
from ..stopping import Measurement

_CHUNKS_BETWEEN_LOOKS = 16

type Findings = dict[Learner, Measurement | None]  # None for a member that overflowed before its measurement


def in_cohorts(learners: Iterable[Learner], least: int) -> list[MeasuredCohort]:
    """Those with the most work come first, so that no thread is left with a long one at the end."""
    alike: dict[Hashable, list[Learner]] = {}
    for learner in learners:  # those of a restored team may have got to different places
        place = learner.state.epoch, learner.state.position, len(learner.record.history)
        alike.setdefault((learner.plan, learner.source.augments, place), []).append(learner)
    cohorts = []
    for members in alike.values():
        count = max(math.ceil(least / len(alike)), math.ceil(len(members) / capacity(members[0].plan)))
        cohorts += [MeasuredCohort(members[part::count]) for part in range(min(count, len(members)))]
    return sorted(cohorts, key=lambda cohort: -len(cohort.learners) * cohort.plan.step_work)


class MeasuredCohort:
    """Overflow is divergence, which the measurement reports, so NumPy need not warn of it."""

    def __init__(self, learners: list[Learner]) -> None:
        self.learners, self.plan = learners, learners[0].plan
        self.cohort, self.predictor = Cohort(learners, learners[0].source.device), learners[0].predictor()
        self._ended_epoch = False

    def advance(self) -> Findings:
        self.train()
        return self.look()

    def train(self) -> None:
        """To the end of the epoch, or for a while."""
        if not self.learners[0].due:
            with np.errstate(all="ignore"):
                self._ended_epoch = any(self.cohort.train_chunk() for _ in range(_CHUNKS_BETWEEN_LOOKS))

    def look(self) -> Findings:
        """After `train`."""
        if self.learners[0].due:
            return {learner: self._measure(index, learner) for index, learner in enumerate(self.learners)}
        overflowed = list(compress(self.learners, self.cohort.overflowed())) if self._ended_epoch else []
        for learner in overflowed:
            learner.record.status = "diverged"
        return dict.fromkeys(overflowed)

    def let_leave(self) -> None:
        if not all(learner.running for learner in self.learners):
            self.cohort.save_states()
            self.learners = [learner for learner in self.learners if learner.running]
            if self.learners:
                self.cohort = Cohort(self.learners, self.cohort.device)

    def _measure(self, index: int, learner: Learner) -> Measurement:
        with np.errstate(all="ignore"):
            measured = learner.measure(self.cohort.predicting[index], self.predictor)
        learner.record.add(measured, learner.stopping, learner.meter.odd, partial(self.cohort.weights_of, index))
        if learner.running and learner.state.epoch == self.plan.epochs:
            learner.record.status = "finished"
        return measured
