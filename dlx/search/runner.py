"""Running many trials: stored ones are reused, and the rest are packed into cohorts and spread over workers."""

import contextlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

from .. import limits
from ..cores import available_cores
from ..errors import InputError
from ..experiment.experiment import Experiment
from ..progress import SILENT, Progress
from ..store import files
from ..training.plans import rough_plans
from .packing import pack, trial_seconds
from .pools import Cluster, Here
from .processes import Cores
from .trial import Outcome, Paused, Trial
from .worker import Job

_WORTH_PROCESSES = 0.6  # seconds of work
_TELLING_SECONDS = 4.0
_STORED = [field.name for field in fields(Outcome) if field.repr]


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None  # None is every core that this process may use
    cluster: str | None = None
    progress: Progress = SILENT
    meanwhile: Callable[[], None] = lambda: None  # for this process to do while it waits for others

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError("--jobs must be at least 1.")


class Trials(contextlib.ExitStack):
    """A context manager. Outcomes are stored in `folder` once that is set."""

    def __init__(self, experiment: Experiment, workers: Workers, folder: Path | None = None) -> None:
        super().__init__()
        self.experiment, self.progress, self.folder = experiment, workers.progress, folder
        self.known: dict[str, Outcome] = {}
        self._seconds_guessed = self._seconds_taken = 0.0  # of one core, by the trials so far
        self.paused: dict[str, Paused] = {}
        self.room = limits.free_memory() / 4  # for paused trials. Any more start again, to the same result
        available = available_cores()
        cores = min(workers.jobs or available, available)
        if workers.cluster:
            self.pool: Here = Cluster(workers.cluster, self)
        else:
            self.pool = (
                Cores(cores, self, workers.meanwhile)
                if cores > 1 and experiment.config.training.device == "cpu"
                else Here()
            )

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

    @property
    def pace(self) -> float | None:
        """How much slower than the rough guess the trials have been, once that can be told."""
        return self._seconds_taken / self._seconds_guessed if self._seconds_taken > _TELLING_SECONDS else None

    def has(self, trial: Trial) -> bool:
        return self._recall(trial.key())

    def remember(self, trial: Trial, outcome: Outcome) -> None:
        """Of a training that was done elsewhere."""
        self.known[trial.key()] = outcome

    def seconds(self, trial: Trial, epochs: float | None = None) -> float:
        return trial_seconds(trial, self.experiment.dataset_for(trial.config), epochs)

    def fits(self, trial: Trial) -> bool:
        plans = rough_plans(trial.config, self.experiment.dataset_for(trial.config), trial.split)
        return 2 * self.pool.workers * sum(plan.memory for plan in plans) < limits.free_memory()

    def _train(self, trials: list[Trial], label: str, until: float, deadline: float) -> None:
        experiment, pool = self.experiment, self.pool
        datasets = [experiment.dataset_for(trial.config) for trial in trials]
        seconds = [trial_seconds(*pair) for pair in zip(trials, datasets, strict=True)]
        packs = pack(trials, datasets, seconds, pool.workers)
        if isinstance(pool, Cores) and not pool.started and (sum(seconds) < _WORTH_PROCESSES or len(packs) == 1):
            pool, packs = Here(), pack(trials, datasets, seconds, 1)
        if deadline == math.inf:
            packs.sort(
                key=lambda indices: -sum(seconds[index] for index in indices)
            )  # so that no long one is left for last

        work = []
        for number, indices in enumerate(packs):
            together = [trials[index] for index in indices]
            paused = [self.paused.pop(trial.key(), None) for trial in together]
            job = Job(number, together, paused, experiment.start, until, deadline)
            work.append((datasets[indices[0]], job))
        self.progress.start(label, sum(seconds))
        seconds_done, trials_done = 0.0, 0
        for number, outcomes in pool.run(work):
            for index, outcome in zip(packs[number], outcomes, strict=True):
                seconds_done += seconds[index]
                if outcome:
                    self._keep(trials[index], until, outcome)
                    trials_done += 1
                    self._time(trials[index], outcome)
            self.progress.update(seconds_done, f"{trials_done} of {len(trials)} trainings")

    def _time(self, trial: Trial, outcome: Outcome) -> None:
        if not outcome.grew_trees:
            trial = replace(trial, config=trial.config.changed({"model.trees": False}))
        self._seconds_guessed += self.seconds(trial, outcome.epochs)
        self._seconds_taken += outcome.seconds

    def _keep(self, trial: Trial, until: float, outcome: Outcome) -> None:
        if (
            outcome.paused
            and (size := 2 * sum(getattr(value, "nbytes", 0) for value in outcome.paused.values())) < self.room
        ):
            self.paused[trial.key()] = outcome.paused
            self.room -= size
        outcome.paused = None
        for key in {trial.key(until), trial.key(until if outcome.status == "running" else 1)}:
            self.known[key] = outcome
            if self.folder:
                files.write_bundle(self.folder / f"{key}.npz", {name: getattr(outcome, name) for name in _STORED})

    def _recall(self, key: str) -> bool:
        if key not in self.known and self.folder and (path := self.folder / f"{key}.npz").exists():
            with contextlib.suppress(InputError, TypeError):  # a damaged one is simply trained again
                self.known[key] = Outcome(**files.read_bundle(path))
        return key in self.known
