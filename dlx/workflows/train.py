"""dlx train: one run, from a config to its directory."""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from ..analysis.diagnosis import Diagnosis, Verdict
from ..analysis.metrics import Metrics
from ..config.loading import ConfigSource, Overrides
from ..engine.cohort import Cohort, memory_needed
from ..engine.stopping import Figures, Measurement
from ..errors import DivergedError, Interrupted
from ..store.checkpoints import Checkpoints
from ..store.run import Epoch, Run
from .configuring import configured
from .experiment import Experiment, prepare, reopen
from .finishing import finish_run, save_model
from .part_checks import check_parts
from .progress import SILENT, Progress
from .signals import deferred_signals
from .trials.ensemble import Ensemble
from .trials.members import Builder

Destination = str | os.PathLike[str] | None


@dataclass(frozen=True, kw_only=True)
class InRun:
    """A result that can be passed wherever a run directory is wanted."""

    run: Path
    warnings: list[str]

    def __fspath__(self) -> str:
        return os.fspath(self.run)


@dataclass(frozen=True, kw_only=True)
class Trained(InRun, Metrics):
    verdict: Verdict
    diagnosis: Diagnosis


def train(
    config: ConfigSource | None = None,
    overrides: Overrides = (),
    *,
    data: Any = None,
    out: Destination = None,
    force: bool = False,
    progress: Progress = SILENT,
) -> Trained:
    """Train one model, and write its run directory. The test set is never scored."""
    place = None if out is None else Path(out)
    with configured(config, overrides, data) as settings:
        return train_experiment(prepare(settings, place, force), place, progress)


def train_experiment(experiment: Experiment, out: Path | None, progress: Progress) -> Trained:
    experiment.dataset.warnings += check_parts(experiment)
    blas = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
    threads = min([joblib.cpu_count(), *blas])  # BLAS counts the machine's cores, and joblib the container's
    with threadpool_limits(threads, user_api="blas"):
        builder = Builder(experiment.material)
        ensemble = builder.ensemble(experiment.config, experiment.split)
        return _complete(experiment.create_run("train", out, threads), experiment, builder, ensemble, progress)


def resume_training(run: Run, progress: Progress) -> Trained:
    if run.record.status in ("finished", "diverged"):
        return trained(run)
    with threadpool_limits(run.record.threads, user_api="blas"):  # the count changes how products round
        experiment = reopen(run)
        builder = Builder(experiment.material)
        return _complete(run, experiment, builder, builder.ensemble(experiment.config, experiment.split), progress)


def _complete(run: Run, experiment: Experiment, builder: Builder, ensemble: Ensemble, progress: Progress) -> Trained:
    """Train from the run's checkpoint, or from the start if it has none, and write its results."""
    with run.training():
        checkpoints = Checkpoints(run, len(ensemble.members) * memory_needed(ensemble.plan) // 2)
        try:
            history = _Training(run, experiment, ensemble, checkpoints, progress).run()
            finish_run(run, experiment, builder, ensemble, history)
        except KeyboardInterrupt as interruption:
            run.update(status="interrupted")
            kept = "The best model so far is saved. " if checkpoints.path.exists() else ""
            number = getattr(interruption, "signal_number", 2)
            raise Interrupted(f"Interrupted. {kept}Go on with: dlx resume {run.path}", number) from None
        run.update(status="diverged" if ensemble.diverged else "finished")
        checkpoints.discard()
    return trained(run)


def trained(run: Run) -> Trained:
    diagnosis, record = run.read(Diagnosis), run.record
    if record.status == "diverged":
        raise DivergedError(f"{diagnosis.sentence} The run is in {run.path}.")
    metrics = vars(run.read(Metrics))
    return Trained(**metrics, run=run.path, warnings=record.warnings, verdict=diagnosis.verdict, diagnosis=diagnosis)


class _Training:
    """The cohort's loop, with a learning curve, checkpoints and a safe point to stop at."""

    def __init__(
        self, run: Run, experiment: Experiment, ensemble: Ensemble, checkpoints: Checkpoints, progress: Progress
    ) -> None:
        self.directory, self.ensemble, self.checkpoints, self.progress = run, ensemble, checkpoints, progress
        self.measure = experiment.measure
        self.history: list[Epoch] = []
        if saved := checkpoints.load(len(ensemble.members)):
            states, self.history = saved
            for member, state in zip(ensemble.members, states, strict=True):
                member.state = state
        self.cohort = Cohort(ensemble.members)
        self.settled: dict[int, Measurement] = {}  # of members that have stopped, at their kept weights

    def run(self) -> list[Epoch]:
        cohort, show, name = self.cohort, self.measure.show, self.measure.name
        started = time.perf_counter() - (self.history[-1].seconds if self.history else 0)
        self.progress.start("Training", cohort.plan.epochs)
        with deferred_signals() as signals:
            while cohort.running and not self.ensemble.diverged:
                running = cohort.running
                if cohort.advance():
                    figures = self._figures(running)
                    self.history.append(Epoch(figures, time.perf_counter() - started))
                    errors = f"train {name} {show(figures.train_error)}, dev {show(figures.dev_error)}"
                    self.progress.update(figures.epoch, f"epoch {figures.epoch}, {errors}")
                if signals or self.checkpoints.due:
                    self._save()
                if signals:
                    save_model(self.directory, self.ensemble)
                    self.directory.write_history(self.history)
                    raise Interrupted(signal_number=signals[0])
        return self.history

    def _save(self) -> None:
        self.cohort.save_states()
        self.checkpoints.save([member.state for member in self.ensemble.members], self.history)

    def _figures(self, running: list[int]) -> Figures:
        """Of the averaged prediction, in the target's units."""
        cohort = self.cohort
        figures = cohort.latest[running[0]].figures
        if len(cohort.members) > 1:
            each = [cohort.latest[i] if i in running else self._settled(i) for i in range(len(cohort.members))]
            logits = cohort.plan.objective.average([np.concatenate([m.sample_logits, m.dev_logits]) for m in each])
            penalty = float(np.mean([m.figures.cost - m.figures.train_loss for m in each]))
            figures = cohort.meters[running[0]].score(logits, penalty).figures
        scale = self.ensemble.feed.target.scale
        return figures._replace(train_error=figures.train_error * scale, dev_error=figures.dev_error * scale)

    def _settled(self, index: int) -> Measurement:
        if index not in self.settled:
            theta = self.cohort.predictor.device.xp.asarray(self.ensemble.records[index].kept_theta)
            self.settled[index] = self.cohort.meters[index].measure(theta, self.cohort.predictor)
        return self.settled[index]
