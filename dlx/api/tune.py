"""dlx tune: diagnose, apply what helps, and repeat."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..config.loading import ConfigSource, Overrides, load_config
from ..config.writing import config_text
from ..cores import one_blas_thread
from ..diagnosis.budget import Clock
from ..diagnosis.diagnosis import Tuning
from ..diagnosis.tuning import Tuner
from ..experiment.experiment import prepare
from ..experiment.snapshots import configured
from ..progress import SILENT, Progress
from ..report import preload, refresh
from ..search.resuming import resumable
from ..search.runner import Trials, Workers
from ..search.whole_model import remedies_judge
from ..store import files
from ..store.directory import Destination, RunSource
from ..store.run import BEST, TRIALS, TUNED, InRun, Run
from .diagnose import require_budget
from .shown import Shown
from .train import Trained, resume_training, train_experiment, trained

DEFAULT_BUDGET = 300.0


@dataclass(frozen=True, kw_only=True, repr=False)
class Tuned(Shown, InRun, Tuning):
    best_config: Path
    trained: Trained

    def summary(self) -> list[str]:
        steps = [f"Step {number}: {step.name}" for number, step in enumerate(self.steps, 1)]
        return [f"{self.run}: {self.stopped}", *steps, self.trained.summary()[1]]

    def picture(self) -> Path | None:
        return self.trained.picture()


@one_blas_thread()
def tune(
    config: ConfigSource | None = None,
    overrides: Overrides = (),
    *,
    budget: float = DEFAULT_BUDGET,
    data: Any = None,
    out: RunSource = None,
    force: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = SILENT,
) -> Tuned:
    """Apply remedies until none helps or the budget ends, and spend the rest on more members.

    Leaves best.yaml, and a run trained from it.
    """
    started = time.time()
    require_budget(budget)
    with Destination(out, force) as destination, configured(config, overrides, data) as settings:
        experiment = prepare(settings, destination, progress)
        with Trials(experiment, Workers(jobs, cluster, progress, preload)) as trials:
            return complete_tune(
                experiment.create_run("tune", destination, request={"budget": budget}), trials, started
            )


def complete_tune(run: Run, trials: Trials, started: float) -> Tuned:
    experiment = trials.experiment
    with resumable(run, experiment):
        trials.folder = run / TRIALS
        if not (run / BEST).exists():
            best, tuning = Tuner(remedies_judge(trials), Clock(started, run.record.request["budget"])).run()
            run.write(tuning)
            changed = experiment.config.differences(best).keys() - {"model.variants"}
            notes = {key: f"was {experiment.config.get(key)}" for key in changed}
            steps = [f"Step {number}: {step.name}" for number, step in enumerate(tuning.steps, 1)]
            files.write_text(run / BEST, config_text(best, run.path, "\n".join([*steps, tuning.stopped]), notes))
        if (run / TUNED).exists():
            resume_training(Run(run / TUNED, run.moved), trials.progress)
        else:
            best = load_config(run / BEST, run.moved)
            train_experiment(experiment.varied(best), Destination(run / TUNED), trials.progress)
        refresh(run)
    return tuned(run)


def tuned(run: Run) -> Tuned:
    result = vars(run.read(Tuning))
    return Tuned(
        **result, run=run.path, warnings=run.record.warnings, best_config=run / BEST, trained=trained(Run(run / TUNED))
    )
