"""Running many trials: stored ones are reused, and the rest are packed into cohorts and spread over workers."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import joblib

from ... import limits
from ...engine.cohort import memory_needed
from ...engine.member import State
from ...errors import InputError
from ...store import files
from ..experiment import Experiment
from ..progress import SILENT, Progress
from .packing import pack, rough_plan, rough_seconds
from .pools import Cluster, Cores, Here
from .trial import Outcome, Trial
from .worker import Order

_WORTH_PROCESSES = 0.6  # seconds of work
_STORED = [field.name for field in fields(Outcome) if field.name != "states"]


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None  # None is every core that this process may use
    cluster: str | None = None
    progress: Progress = SILENT

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError("--jobs must be at least 1.")


class Trials(contextlib.ExitStack):
    """A context manager. Outcomes are stored in `folder` once that is set."""

    def __init__(self, experiment: Experiment, workers: Workers, folder: Path | None = None) -> None:
        super().__init__()
        self.experiment, self.progress, self.folder = experiment, workers.progress, folder
        self.known: dict[str, Outcome] = {}
        self.paused: dict[str, list[State]] = {}
        self.room = limits.free_memory() / 4  # for paused trials. Any more start again, to the same result
        available = joblib.cpu_count()
        cores = min(workers.jobs or available, available)
        if workers.cluster:
            self.pool: Here = Cluster(workers.cluster, self)
        else:
            self.pool = Cores(cores, self) if cores > 1 and experiment.config.training.device == "cpu" else Here()

    def run(
        self, trials: Sequence[Trial], label: str, until: float = 1, deadline: float = math.inf
    ) -> list[Outcome | None]:
        """Train each for this share of its epochs. With a deadline they start in order, and None is unfinished."""
        keys = [trial.key(until) for trial in trials]
        waiting = {key: trial for key, trial in zip(keys, trials, strict=True) if not self._recall(key)}
        if waiting:
            self._train(list(waiting.values()), label, until, deadline)
        return [self.known.get(key) for key in keys]

    def run_all(self, trials: Sequence[Trial], label: str) -> list[Outcome]:
        return [outcome for outcome in self.run(trials, label) if outcome]

    def has(self, trial: Trial) -> bool:
        return self._recall(trial.key(1))

    def seconds(self, trial: Trial, epochs: float | None = None) -> float:
        return rough_seconds(trial, self.experiment.material_for(trial.config), epochs)

    def fits(self, trial: Trial) -> bool:
        plan = rough_plan(trial, self.experiment.material_for(trial.config))
        return 2 * self.pool.workers * trial.config.model.ensemble * memory_needed(plan) < limits.free_memory()

    def _train(self, trials: list[Trial], label: str, until: float, deadline: float) -> None:
        materials = [self.experiment.material_for(trial.config) for trial in trials]
        pool, jobs = self.pool, pack(trials, materials, self.pool.workers)
        total = sum(job.seconds for job in jobs)
        if isinstance(pool, Cores) and pool.parallel is None and (total < _WORTH_PROCESSES or len(jobs) == 1):
            pool, jobs = Here(), pack(trials, materials, 1)
        if deadline == math.inf:
            jobs.sort(key=lambda job: -job.seconds)  # so that no long one is left for last

        work = []
        for number, job in enumerate(jobs):
            own = [trials[index] for index in job.indices]
            states = [self.paused.pop(trial.key(1), None) for trial in own]
            work.append((materials[job.indices[0]], Order(number, own, states, until, deadline)))
        self.progress.start(label, total)
        seconds_done, trials_done = 0.0, 0
        for number, outcomes in pool.run(work):
            for trial, outcome in zip(work[number][1].trials, outcomes, strict=True):
                if outcome:
                    self._keep(trial, until, outcome)
                    trials_done += 1
            seconds_done += jobs[number].seconds
            self.progress.update(seconds_done, f"{trials_done} of {len(trials)} trainings")

    def _keep(self, trial: Trial, until: float, outcome: Outcome) -> None:
        if outcome.states and (size := 8 * sum(state.theta.nbytes for state in outcome.states)) < self.room:
            self.paused[trial.key(1)] = outcome.states
            self.room -= size
        outcome.states = None
        for key in {trial.key(until), trial.key(until if outcome.status == "running" else 1)}:
            self.known[key] = outcome
            if self.folder:
                values = {name: getattr(outcome, name) for name in _STORED}
                if not self.experiment.measure.regression:
                    values["row_errors"] = outcome.row_errors.astype(bool)
                files.write_bundle(self.folder / f"{key}.npz", values)

    def _recall(self, key: str) -> bool:
        if key not in self.known and self.folder and (path := self.folder / f"{key}.npz").exists():
            with contextlib.suppress(InputError, TypeError, KeyError):  # a damaged one is simply trained again
                values = files.read_bundle(path)
                self.known[key] = Outcome(**values | {"row_errors": values["row_errors"].astype(float)})
        return key in self.known
