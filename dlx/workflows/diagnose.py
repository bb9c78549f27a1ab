"""dlx diagnose: retrain with each remedy, and report what it really gained."""

import hashlib
import itertools
import time
from dataclasses import dataclass, replace
from pathlib import Path

from ..analysis.diagnosis import Diagnosis, Remedy
from ..analysis.inspection import Inspection
from ..analysis.metrics import Metrics
from ..analysis.reading import curve_findings, first_reading
from ..analysis.verdict import describe_gain, tested_verdict
from ..config.writing import config_text
from ..errors import InputError
from ..report import refresh
from ..store import files
from ..store.directory import RunSource, open_finished
from ..store.run import NEXT, SUSPECTS, TRIALS, Run
from .experiment import Experiment, bayes_error, reopen
from .explaining import explain
from .judging import Judge, automatic_folds
from .probing import Budget, Probing, situation_of
from .progress import SILENT, Progress
from .train import InRun
from .trials.runner import Trials, Workers
from .trials.trial import Outcome, Trial

DEFAULT_BUDGET = 120.0


@dataclass(frozen=True, kw_only=True)
class Diagnosed(InRun, Diagnosis):
    next_config: Path | None  # next.yaml
    mislabelled: Path | None


def diagnose(
    run: RunSource = None,
    *,
    quick: bool = False,
    bayes_error: float | None = None,
    budget: float = DEFAULT_BUDGET,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = SILENT,
) -> Diagnosed:
    """Say why a run is not better, and write next.yaml. `quick` only reads what is stored."""
    started, opened = time.time(), open_finished(run)
    require_budget(budget)
    diagnosis = stored = opened.read(Diagnosis)
    if not quick:
        reading = _reading(opened, stored, bayes_error)
        with Trials(reopen(opened), Workers(jobs, cluster, progress), opened / TRIALS) as trials:
            diagnosis = _test_remedies(opened, trials, reading, Budget(started, budget))
        _write_next(opened, diagnosis)
        opened.write(diagnosis)
        refresh(opened, "diagnosis")
    elif bayes_error is not None:
        diagnosis = _reading(opened, stored, bayes_error)
        if not stored.tested:  # a tested diagnosis took minutes, and a quick look never replaces it
            opened.write(diagnosis)
            refresh(opened, "diagnosis")
    next_config = opened / NEXT if diagnosis.tested else None
    suspects = opened / SUSPECTS if diagnosis.tested and (opened / SUSPECTS).exists() else None
    return Diagnosed(**vars(diagnosis), run=opened.path, warnings=[], next_config=next_config, mislabelled=suspects)


def require_budget(budget: float) -> None:
    if not budget > 0:
        raise InputError("--budget must be a number of seconds above 0.")


def _reading(run: Run, stored: Diagnosis, given_floor: float | None) -> Diagnosis:
    metrics, history = run.read(Metrics), [epoch.figures for epoch in run.history()]
    floor = bayes_error(run.config(), metrics.task, given_floor)
    reading = first_reading(metrics, history, floor, run.record.status == "diverged")
    findings = reading.findings + run.read(Inspection).findings
    return replace(reading, findings=findings, slices=stored.slices, shifts=stored.shifts)


def _test_remedies(run: Run, trials: Trials, reading: Diagnosis, budget: Budget) -> Diagnosis:
    experiment = trials.experiment
    metrics = run.read(Metrics)
    diverged = run.record.status == "diverged"
    config, own = experiment.config, Trial(experiment.config, experiment.split)
    if not diverged:
        # The run itself is the first seed of the unchanged config.
        trials.known[own.key(1)] = Outcome(
            "finished", run.dev_predictions().held_out_errors, metrics.train.error, metrics.epochs
        )
        if metrics.seconds > 1:
            budget = replace(budget, pace=metrics.seconds / trials.seconds(own, metrics.epochs))

    judge = Judge(trials, automatic_folds(experiment))
    situation = situation_of(
        experiment,
        config,
        config.training.epochs if diverged else metrics.epochs,
        metrics.stopped_early and not diverged,
    )
    found = Probing(judge, situation, budget, seeds=4 if len(judge.splits) == 1 else 2).run(reading.verdict)
    if found.baseline:
        reading = replace(reading, worthwhile=judge.measure.worthwhile(judge.measure.error(found.baseline.errors)))
    diagnosis = tested_verdict(reading, metrics, found.remedies, found.best, len(judge.rows), not found.untried)
    # The first reading's other verdicts were guesses, which the remedies have now answered.
    findings = curve_findings(metrics, [epoch.figures for epoch in run.history()]) + run.read(Inspection).findings
    findings += _photograph_limit(experiment, metrics, found.best)
    diagnosis = replace(diagnosis, untried=found.untried, method=judge.method, findings=findings)
    return diagnosis if diverged else explain(run, trials, diagnosis, budget.deadline())


def _photograph_limit(experiment: Experiment, metrics: Metrics, best: Remedy | None) -> list[str]:
    image, left = experiment.dataset.inputs.image, metrics.dev.honest_error - (best.gain if best else 0)
    if not image or min(image[:2]) < 16 or left < 0.15 * metrics.baselines.constant.error:
        return []
    return [
        f"Even with the best remedy, about {metrics.measure.show(left)} {metrics.measure.name} remains. "
        "On photographs a dense network is itself the limit, as it must learn each pattern anew at every position. "
        "A convolutional or pretrained model is the likely next step."
    ]


def _write_next(run: Run, diagnosis: Diagnosis) -> None:
    config, best = run.config(), diagnosis.next
    heading = "No remedy was shown to help, so these are the same settings."
    if best:
        heading = (
            f"{best.name[0].upper()}{best.name[1:]}: retrained, this {describe_gain(best, run.read(Metrics).measure)}."
        )
    was = {key: f"was {config.get(key)}" for key in best.change} if best else {}
    text = config_text(config.changed(best.change if best else {}), run.path, heading, was)

    path = run / NEXT
    if path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() != run.record.written.get(NEXT):
        names = (path.with_name(f"next-edited-{number}.yaml") for number in itertools.count(1))
        path.rename(next(name for name in names if not name.exists()))  # the user's edits are not ours to lose
    files.write_text(path, text)
    run.update(written={NEXT: hashlib.sha256(path.read_bytes()).hexdigest()})
