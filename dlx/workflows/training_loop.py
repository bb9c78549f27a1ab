"""One run's training loop: a learning curve, checkpoints, and a safe point to stop at."""

import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np

from ..analysis.measure import Measure
from ..engine.cohort import Cohort
from ..engine.member import Plan
from ..engine.stopping import Figures, Measurement
from ..errors import Interrupted
from ..store.checkpoints import Checkpoints
from ..store.run import Epoch, Run
from .finishing import save_model
from .progress import Progress
from .signals import deferred_signals
from .trials.ensemble import Ensemble

_LONG_STEP = 3e6  # multiplications: with fewer, threads mostly wait for the interpreter
_CHUNKS_BETWEEN_LOOKS = 16


def trains_in_threads(plan: Plan, members: int) -> bool:
    """Whether an ensemble does better with its members on a core each than with BLAS threads for all of them."""
    return members > 1 and plan.device == "cpu" and plan.batch_size * plan.layout.parameters > _LONG_STEP


class TrainingLoop:
    def __init__(self, run: Run, ensemble: Ensemble, checkpoints: Checkpoints, progress: Progress) -> None:
        self.directory = run
        self.ensemble = ensemble
        self.checkpoints = checkpoints
        self.progress = progress
        self.history: list[Epoch] = []
        members = ensemble.members
        if saved := checkpoints.load(len(members)):
            states, self.history = saved
            for member, state in zip(members, states, strict=True):
                member.state = state
        threaded = run.record.threads == 1 and trains_in_threads(ensemble.plan, len(members))
        count = min(len(members), joblib.cpu_count()) if threaded else 1
        self.cohorts = [
            Cohort(members[i * len(members) // count : (i + 1) * len(members) // count]) for i in range(count)
        ]
        self.settled: dict[tuple[Cohort, int], Measurement] = {}  # of members that have stopped, at their kept weights

    def run(self) -> list[Epoch]:
        measure = Measure(self.ensemble.feed.target.task)
        started = time.perf_counter() - (self.history[-1].seconds if self.history else 0)
        self.progress.start("Training", self.ensemble.plan.epochs)
        with deferred_signals() as signals, ThreadPoolExecutor(len(self.cohorts)) as threads:
            while (running := {c: c.running for c in self.cohorts if c.running}) and not self.ensemble.diverged:
                measured = list(threads.map(_advance, running) if len(running) > 1 else map(_advance, running))
                if all(measured):
                    figures = self._figures(running)
                    self.history.append(Epoch(figures, time.perf_counter() - started))
                    train, dev = measure.show(figures.train_error), measure.show(figures.dev_error)
                    self.progress.update(
                        figures.epoch, f"epoch {figures.epoch}, train {measure.name} {train}, dev {dev}"
                    )
                if signals or self.checkpoints.due:
                    self._save()
                if signals:
                    save_model(self.directory, self.ensemble)
                    self.directory.write_history(self.history)
                    raise Interrupted(signal_number=signals[0])
        return self.history

    def _save(self) -> None:
        for cohort in self.cohorts:
            cohort.save_states()
        self.checkpoints.save([member.state for member in self.ensemble.members], self.history)

    def _figures(self, running: dict[Cohort, list[int]]) -> Figures:
        """Of the averaged prediction, in the target's units."""
        each = [
            cohort.latest[index] if index in running.get(cohort, ()) else self._settled(cohort, index)
            for cohort in self.cohorts
            for index in range(len(cohort.members))
        ]
        figures = each[0].figures
        if len(each) > 1:
            cohort, indices = next(iter(running.items()))
            logits = cohort.plan.objective.average([measured.logits for measured in each])
            penalty = float(np.mean([measured.figures.cost - measured.figures.train_loss for measured in each]))
            figures = cohort.meters[indices[0]].score(logits, penalty).figures
        scale = self.ensemble.feed.target.scale
        return figures._replace(train_error=figures.train_error * scale, dev_error=figures.dev_error * scale)

    def _settled(self, cohort: Cohort, index: int) -> Measurement:
        if (cohort, index) not in self.settled:
            theta = cohort.predictor.device.xp.asarray(cohort.members[index].state.record.kept_theta)
            self.settled[cohort, index] = cohort.meters[index].measure(theta, cohort.predictor)
        return self.settled[cohort, index]


def _advance(cohort: Cohort) -> bool:
    """Train up to the next measurement, or for a while. Cohorts of one plan stay in step."""
    return any(cohort.running and cohort.advance() for _ in range(_CHUNKS_BETWEEN_LOOKS))
