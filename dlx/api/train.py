"""dlx train: one run, from a config to its directory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..checks import leaks
from ..checks.parts import check_parts, train_dev_shifts
from ..config.loading import ConfigSource, Overrides
from ..cores import one_blas_thread, usable_threads
from ..data.dataset import sample
from ..diagnosis.diagnosis import Diagnosis, Verdict
from ..diagnosis.first_reading import first_reading
from ..errors import DivergedError
from ..experiment import results
from ..experiment.experiment import Experiment, bayes_error, prepare, reopen
from ..experiment.finishing import Finishing
from ..experiment.recorder import Recorder
from ..experiment.snapshots import configured
from ..forecasting.tables import with_simple_rules
from ..inspection.examination import dev_slices, examine
from ..inspection.health import divergence_cause
from ..progress import SILENT, Progress
from ..recipes.profiles import plain_ids
from ..report import preload, refresh
from ..scoring.scores import Scores
from ..store.directory import Destination, RunSource
from ..store.run import DEV_MODEL, PLOTS, InRun, Run
from ..training.callbacks import ShowProgress
from ..training.fit import fit
from .forecasts.train import ForecastTrained, train_forecast
from .shown import Shown

_LONG_SCORING = 5e9  # multiplications
_ROWS_FOR_IDS = 5000


@dataclass(frozen=True, kw_only=True, repr=False)
class Trained(Shown, InRun, Scores):
    verdict: Verdict
    diagnosis: Diagnosis

    @property
    def headline(self) -> str:
        if self.final_model and self.refit_of:
            return f"{self.run}: refitted on {self.final_model.rows:,} rows. The figures are those of {self.refit_of}."
        return f"{self.run}: {self.training_summary}"

    def summary(self) -> list[str]:
        metric, dev = self.judged_by, self.dev.honest
        figures = f"{metric.show(self.train.score)} on train, and {metric.show(dev.score)} on dev"
        return [
            self.headline,
            f"{metric.title}: {figures} (90%: {metric.show_interval(dev.interval)}).",
            f"First reading: {self.verdict}. {self.diagnosis.sentence}",
        ]

    def picture(self) -> Path | None:
        return self.run / PLOTS / "learning_curves.png"


@one_blas_thread()
def train(
    config: ConfigSource | None = None,
    overrides: Overrides = (),
    *,
    data: Any = None,
    out: RunSource = None,
    force: bool = False,
    progress: Progress = SILENT,
) -> Trained | ForecastTrained:
    """Train one model, and write its run directory. The test set is never scored."""
    with Destination(out, force) as destination, configured(config, overrides, data) as settings:
        if settings.forecast.horizon:
            return train_forecast(settings, destination, progress)
        return train_experiment(prepare(settings, destination, progress), destination, progress)


def train_experiment(experiment: Experiment, destination: Destination, progress: Progress) -> Trained:
    found = leaks.all_leaks(experiment)
    experiment.dataset.warnings[:] = [
        *map(leaks.warning, found),
        *experiment.dataset.warnings,
        *check_parts(experiment),
        *_id_warnings(experiment),
    ]
    threads = threads_for(experiment)
    return _complete(experiment, lambda: experiment.create_run("train", destination, threads), threads, progress, found)


def threads_for(experiment: Experiment) -> int:
    """For one network's products. Several members get the cores instead."""
    return usable_threads() if experiment.config.members == 1 else 1


def _id_warnings(experiment: Experiment) -> list[str]:
    dataset, split = experiment.dataset, experiment.split
    rows = sample(split.train[split.units[split.train] == split.train], _ROWS_FOR_IDS)
    ids = [name for name in plain_ids(dataset, rows) if name not in experiment.config.split.time_columns]
    return [
        f"{name!r} is an input, but looks like an ID: every row has its own value. Add it to data.drop." for name in ids
    ]


def resume_training(run: Run, progress: Progress) -> Trained:
    if run.record.status in ("finished", "diverged"):
        return trained(run)
    experiment = reopen(run)
    return _complete(experiment, lambda: run, run.record.threads, progress, leaks.all_leaks(experiment))


def _complete(
    experiment: Experiment, open_run: Callable[[], Run], threads: int, progress: Progress, found: list[leaks.Leak]
) -> Trained:
    """Train from the run's checkpoint, or from the start if it has none, and write its results."""
    if experiment.config.members > 1:  # their steps leave the interpreter free
        preload()
    with Recorder(experiment, open_run) as recorder:
        callbacks = [recorder, ShowProgress(progress)]
        fitted = fit(
            experiment.config, experiment.dataset, experiment.split, callbacks, start=experiment.start, threads=threads
        )
        finishing = Finishing(experiment, fitted)
        results.write_model(recorder.run, fitted, model := finishing.dev_model)
        if finishing.trains_again:
            recorder.checkpoints.save()
            progress.say("Dev is scored. Training again with it, since it holds the newest rows.")
            model = finishing.model([ShowProgress(progress)], threads)
            recorder.run.write_model(finishing.dev_model, DEV_MODEL)
            recorder.run.write_model(model)
        if len(experiment.split.train) * model.members[0].cost > _LONG_SCORING:
            progress.say("Scoring every row, and writing the report.")
        results.write_trained_hashes(recorder.run, experiment, model, finishing.rows)
        _write_results(recorder.run, finishing, found)
    return trained(recorder.run)


def _write_results(run: Run, finishing: Finishing, found: list[leaks.Leak]) -> None:
    experiment, fitted, held_out, model = (
        finishing.experiment,
        finishing.fitted,
        finishing.held_out,
        finishing.dev_model,
    )
    run.write_dev_halves(fitted.halves(), model)
    dev, shifts = results.write_dev_predictions(run, experiment, fitted, held_out), train_dev_shifts(experiment)
    scores, of_rules = with_simple_rules(results.scores_of(experiment, fitted, held_out), experiment)
    run.write(scores := replace(scores, dev_shifted=bool(shifts), final_model=finishing.record))
    inspection, advice = examine(run, experiment, fitted, model, dev), [*map(leaks.advice, found), *of_rules]
    run.write(replace(inspection, findings=advice + inspection.findings))

    floor = bayes_error(experiment.config, scores.task)
    reading = first_reading(scores, [epoch.figures for epoch in fitted.first_team.history], floor, fitted.diverged)
    if fitted.diverged:
        cause = divergence_cause(experiment.config, inspection.health_at_start)
        reading = replace(reading, sentence=f"{reading.sentence} {cause}")
    findings = advice + reading.findings + inspection.findings
    run.write(replace(reading, findings=findings, slices=dev_slices(experiment, model, dev), shifts=shifts))
    refresh(run, "training", "diagnosis")


def trained(run: Run) -> Trained:
    diagnosis, record = run.read(Diagnosis), run.record
    if record.status == "diverged":
        raise DivergedError(f"{diagnosis.sentence} The run is in {run.path}.")
    scores = vars(run.read(Scores))
    return Trained(**scores, run=run.path, warnings=record.warnings, verdict=diagnosis.verdict, diagnosis=diagnosis)
