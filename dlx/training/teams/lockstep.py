"""Training teams of networks side by side. Their cohorts share the cores, and keep loosely in step."""

from collections.abc import Sequence
from concurrent.futures import ALL_COMPLETED, FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import Any

from ...cores import limit_blas_in_helper
from .cohorts import Findings, MeasuredCohort, in_cohorts
from .histories import Histories, Networks
from .team import Follower, Team

_MOST_AHEAD = 16  # measurements
_UNREPORTED_LOGITS = 2**23


def train_in_lockstep(teams: Sequence[Networks], cores: int, followers: Sequence[Follower]) -> None:
    """The teams stand at the same epoch."""
    with Lockstep(teams, cores) as training:
        while training.cohorts:
            training.train()
            for team in training.measure():
                for follower in followers:
                    follower.measured(team)
            if any(follower.should_stop(training) for follower in followers):
                training.save_states()
                return


class Lockstep(ExitStack):
    """A context manager. A cohort may get some measurements ahead of the slowest, so that no core waits.

    Nothing that a member does depends on how far the others have got. When one diverges, the rest of its team stop
    where the quickest of them could have been by then.
    """

    def __init__(self, teams: Sequence[Any], cores: int = 1) -> None:
        super().__init__()
        self.teams, self._histories = teams, Histories(teams)
        self.cohorts = in_cohorts((each for team in teams for each in team.learners if each.running), cores)
        self._lead = {learner: _lead(team) for team in teams for learner in team.learners}
        self._threads = None
        self._under_way: dict[MeasuredCohort, Future[Findings]] = {}
        self._begun: list[MeasuredCohort] = []  # without threads
        if cores > 1:
            self._threads = ThreadPoolExecutor(cores, initializer=limit_blas_in_helper)
            self.callback(self._threads.shutdown, cancel_futures=True)

    def train(self) -> None:
        """Each cohort that is free, to the end of its epoch or for a while. Threads and GPUs go on after it returns."""
        for cohort in self.cohorts:
            if cohort in self._under_way or any(len(each.unreported) > self._lead[each] for each in cohort.learners):
                continue
            if self._threads:
                self._under_way[cohort] = self._threads.submit(cohort.advance)
            else:
                cohort.train()
                self._begun.append(cohort)

    def measure(self) -> list[Team]:
        """After `train`, it waits for at least one cohort. Returns the teams whose history has grown."""
        has_weights_to_keep = all(team.history for team in self.teams)  # the first measurement comes before any step
        wait(self._under_way.values(), return_when=FIRST_COMPLETED if has_weights_to_keep else ALL_COMPLETED)
        found = {cohort: cohort.look() for cohort in self._begun}
        self._begun.clear()
        for cohort in [cohort for cohort, future in self._under_way.items() if future.done()]:
            found[cohort] = self._under_way.pop(cohort).result()
        for cohort, findings in found.items():
            for learner, measured in findings.items():
                learner.unreported.append(measured)
            cohort.let_leave()
        grown: list[Any] = self._histories.extend({each for cohort in self.cohorts for each in cohort.learners})
        self._stop_the_spoilt()
        self.cohorts = [cohort for cohort in self.cohorts if cohort.learners]
        return grown

    def save_states(self) -> None:
        """After `measure`. Nothing trains from now until the next `train`."""
        self._under_way = {cohort: future for cohort, future in self._under_way.items() if not future.cancel()}
        while self._under_way:
            self.measure()
        for measured in self.cohorts:
            measured.cohort.save_states()

    def _stop_the_spoilt(self) -> None:
        for cohort in self.cohorts if self._histories.spoilt else ():
            if cohort not in self._under_way:
                for learner in self._histories.spoilt.intersection(cohort.learners):
                    if len(learner.unreported) >= self._lead[learner]:
                        learner.record.status = "stopped"
                cohort.let_leave()


def _lead(team: Networks) -> int:
    """By how many measurements a member may be ahead of its team's history, and still train on.

    Trials are paused at a measurement, so theirs are never ahead.
    """
    logits = sum(len(learner.meter.rows) * learner.plan.layout.outputs for learner in team.learners)
    return 0 if team.assignment.brief else min(_MOST_AHEAD, _UNREPORTED_LOGITS // logits)
