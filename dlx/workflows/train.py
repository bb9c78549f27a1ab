"""dlx train: one run, from a config to its directory."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
from threadpoolctl import threadpool_info, threadpool_limits

from ..analysis.diagnosis import Diagnosis, Verdict
from ..analysis.metrics import Metrics
from ..config.loading import ConfigSource, Overrides
from ..engine.cohort import memory_needed
from ..errors import DivergedError, Interrupted
from ..store.checkpoints import Checkpoints
from ..store.directory import Destination, RunSource
from ..store.run import Run
from .configuring import configured
from .experiment import Experiment, prepare, reopen
from .finishing import finish_run
from .part_checks import check_parts
from .progress import SILENT, Progress
from .training_loop import TrainingLoop, trains_in_threads
from .trials.ensemble import Ensemble
from .trials.members import Builder
from .trials.packing import rough_plan
from .trials.trial import Trial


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
    out: RunSource = None,
    force: bool = False,
    progress: Progress = SILENT,
) -> Trained:
    """Train one model, and write its run directory. The test set is never scored."""
    destination = Destination(out, force)
    with configured(config, overrides, data) as settings:
        return train_experiment(prepare(settings, destination), destination, progress)


def train_experiment(experiment: Experiment, destination: Destination, progress: Progress) -> Trained:
    experiment.dataset.warnings += check_parts(experiment)
    threads = _blas_threads(experiment)
    with threadpool_limits(threads, user_api="blas"):
        builder = Builder(experiment.material)
        ensemble = builder.ensemble(experiment.config, experiment.split)
        return _complete(experiment.create_run("train", destination, threads), experiment, builder, ensemble, progress)


def _blas_threads(experiment: Experiment) -> int:
    plan = rough_plan(Trial(experiment.config, experiment.split), experiment.material)
    if trains_in_threads(plan, experiment.config.model.ensemble):
        return 1
    blas = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
    return min([joblib.cpu_count(), *blas])  # BLAS counts the machine's cores, and joblib the container's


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
            history = TrainingLoop(run, ensemble, checkpoints, progress).run()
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
