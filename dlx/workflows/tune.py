"""dlx tune: diagnose, apply what helps, and repeat."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..analysis.diagnosis import Remedy
from ..analysis.ranking import Tuning
from ..analysis.verdict import describe_gain
from ..config.loading import ConfigSource, Overrides, load_config
from ..config.schema import Config
from ..config.writing import as_overrides, config_text
from ..report import refresh
from ..store import files
from ..store.directory import Destination, RunSource
from ..store.run import BEST, TRIALS, TUNED, Run
from .configuring import configured
from .diagnose import require_budget
from .experiment import prepare
from .judging import Judge, automatic_folds
from .probing import Budget, Probing, situation_of
from .progress import SILENT, Progress
from .searching import resumable
from .train import InRun, Trained, resume_training, train_experiment, trained
from .trials.runner import Trials, Workers

DEFAULT_BUDGET = 300.0
_MOST_ROUNDS = 12
_ROUND_SHARE = 0.8  # of the time left, since what a round finds must still be trained


@dataclass(frozen=True, kw_only=True)
class Tuned(InRun, Tuning):
    best_config: Path
    trained: Trained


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
    """Apply remedies until none helps or the budget ends. Leaves best.yaml, and a run trained from it."""
    started, destination = time.time(), Destination(out, force)
    require_budget(budget)
    with configured(config, overrides, data) as settings:
        experiment = prepare(settings, destination)
        with Trials(experiment, Workers(jobs, cluster, progress)) as trials:
            return complete_tune(
                experiment.create_run("tune", destination, request={"budget": budget}), trials, started
            )


def complete_tune(run: Run, trials: Trials, started: float) -> Tuned:
    experiment = trials.experiment
    with resumable(run):
        trials.folder = run / TRIALS
        if not (run / BEST).exists():
            best, tuning = _search(
                Judge(trials, automatic_folds(experiment)), Budget(started, run.record.request["budget"])
            )
            run.write(tuning)
            changed = {key: f"was {experiment.config.get(key)}" for key in experiment.config.differences(best)}
            heading = "\n".join(f"Step {number}: {step.name}" for number, step in enumerate(tuning.steps, 1))
            files.write_text(run / BEST, config_text(best, run.path, heading or "No remedy helped.", changed))
        if (run / TUNED).exists():
            resume_training(Run(run / TUNED), trials.progress)
        else:
            best = load_config(run / BEST)
            train_experiment(replace(experiment, config=best), Destination(run / TUNED), trials.progress)
        refresh(run)
    return tuned(run)


def tuned(run: Run) -> Tuned:
    result = vars(run.read(Tuning))
    return Tuned(
        **result, run=run.path, warnings=run.record.warnings, best_config=run / BEST, trained=trained(Run(run / TUNED))
    )


def _search(judge: Judge, budget: Budget) -> tuple[Config, Tuning]:
    config, steps = judge.trials.experiment.config, list[Remedy]()
    for round_number in range(_MOST_ROUNDS):
        (current,) = judge.score([config], 1, "Training the current config", deadline=budget.deadline())
        if not current:
            return config, Tuning(judge.measure.task, "The budget ran out.", steps)
        outcome = current.outcomes[0]
        epochs = config.training.epochs if current.diverged else outcome.epochs
        situation = situation_of(judge.trials.experiment, config, epochs, outcome.status == "stopped")
        final_training = judge.trials.seconds(judge.trials_for(config, 1)[0], epochs)
        left = budget.deadline() - time.time() - final_training
        probing = Probing(judge, situation, Budget(time.time(), left * _ROUND_SHARE), seeds=2)
        if round_number == 0:
            best = probing.leap()
        elif not (best := (found := probing.run(None)).best):
            which = "remedy that fits in the budget" if found.untried else "remedy"
            return config, Tuning(judge.measure.task, f"No further {which} helps.", steps)
        if best:
            config = config.changed(best.change)
            steps.append(best)
            judge.trials.progress.say(describe_step(len(steps), best, judge))
    return config, Tuning(judge.measure.task, f"It stopped after {_MOST_ROUNDS} rounds.", steps)


def describe_step(number: int, step: Remedy, judge: Judge) -> str:
    reason = step.family.replace("_", " ")
    return f'Step {number}: {reason}. "{step.name}" {describe_gain(step, judge.measure)}: {as_overrides(step.change)}'
