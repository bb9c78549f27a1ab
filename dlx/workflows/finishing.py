"""What a run writes once its training ends: the model, its figures, a first reading and the report."""

import hashlib
import math
from dataclasses import replace

import numpy as np

from ..analysis.calibration import fit_calibration
from ..analysis.health import divergence_cause
from ..analysis.measure import Score
from ..analysis.metrics import Baselines, Metrics, balanced_accuracy, confusion_matrix
from ..analysis.reading import first_reading
from ..analysis.slices import Slice, worst_slices
from ..config.schema import Config
from ..data.dataset import sample
from ..data.repeats import hashes_of
from ..engine.cohort import Cohort
from ..model import Model
from ..report import refresh
from ..store import files
from ..store.run import DEV, MODEL, SPLIT, DevPredictions, Epoch, Run
from .experiment import Experiment, bayes_error
from .inspecting import inspect_run
from .part_checks import described, described_rows, train_dev_shifts
from .starting import earlier_run
from .trials.ensemble import Ensemble
from .trials.members import Builder

_LINEAR_STEPS, _LINEAR_BATCH = 600, 128


def save_model(run: Run, ensemble: Ensemble) -> Model:
    member, objective = ensemble.members[0], ensemble.plan.objective
    logits = objective.average([record.kept_logits for record in ensemble.records if record.kept_logits is not None])
    model = ensemble.model(fit_calibration(objective, logits, ensemble.feed.y[member.dev_rows], member.class_weights))
    files.write_bundle(run / MODEL, model.to_arrays(), durable=True)
    return model


def finish_run(run: Run, experiment: Experiment, builder: Builder, ensemble: Ensemble, history: list[Epoch]) -> None:
    dataset, split, measure = experiment.dataset, experiment.split, experiment.measure
    model = save_model(run, ensemble)
    run.write_history(history)
    _save_split(run, experiment, ensemble)
    dev = DevPredictions(
        _dev_identity(experiment),
        dataset.y[split.dev],
        split.units[split.dev],
        ensemble.logits(split.dev),
        ensemble.held_out_errors(),
    )
    files.write_bundle(run / DEV, vars(dev) | {"rows": split.dev})
    shifts = train_dev_shifts(experiment)
    metrics = replace(_metrics(experiment, builder, ensemble, dev, history[-1].seconds), dev_shifted=bool(shifts))
    run.write(metrics)
    inspection = inspect_run(run, experiment, builder, ensemble, model, dev)
    run.write(inspection)

    floor = bayes_error(experiment.config, measure.task)
    reading = first_reading(metrics, [epoch.figures for epoch in history], floor, ensemble.diverged)
    cause = f" {divergence_cause(experiment.config, inspection.health_at_start)}" if ensemble.diverged else ""
    findings = reading.findings + inspection.findings
    run.write(
        replace(
            reading,
            sentence=reading.sentence + cause,
            findings=findings,
            slices=_slices(experiment, ensemble, dev),
            shifts=shifts,
        )
    )
    refresh(run, "training", "diagnosis")


def _slices(experiment: Experiment, ensemble: Ensemble, dev: DevPredictions) -> list[Slice]:
    chosen = sample(np.arange(len(dev.y)), described_rows(experiment.dataset))
    rows = experiment.split.dev[chosen]
    columns, values = described(experiment.dataset, rows)
    if experiment.measure.regression:  # its errors are always largest at the target's extremes, which says nothing
        columns, values = columns[:-1], values[:, :-1]
    return worst_slices(columns, values, ensemble.score_logits(dev.logits[chosen], rows)[1], experiment.measure)


def _metrics(
    experiment: Experiment, builder: Builder, ensemble: Ensemble, dev: DevPredictions, seconds: float
) -> Metrics:
    split, measure, objective = experiment.split, experiment.measure, ensemble.plan.objective

    def score(rows: np.ndarray, figures: tuple[float, np.ndarray]) -> Score:
        return measure.score(figures[1], figures[0], split.units[rows])

    linear, stopping = _linear_baseline(experiment, builder), experiment.config.early_stopping
    confusion = confusion_matrix(dev.y, objective.decide(dev.logits), objective.classes) if objective.classes else None
    at_last_epoch = None
    if len(split.train_dev) and ensemble.best_epoch < ensemble.epochs and not ensemble.diverged:
        unseen, last = (score(rows, ensemble.score(rows, last=True)) for rows in (split.train_dev, split.dev))
        at_last_epoch = unseen, last
    return Metrics(
        at_last_epoch=at_last_epoch,
        task=measure.task,
        train=score(split.train, ensemble.score(split.train)),
        train_dev=score(split.train_dev, ensemble.score(split.train_dev)) if len(split.train_dev) else None,
        dev=replace(
            score(split.dev, ensemble.score_logits(dev.logits, split.dev)),
            expected_error=measure.error(dev.held_out_errors),
        ),
        best_epoch=ensemble.best_epoch,
        epochs=ensemble.epochs,
        stopped_early=ensemble.epochs < ensemble.plan.epochs,
        early_stopping=stopping.restore_best or stopping.patience is not None,
        baselines=Baselines(
            score(split.dev, ensemble.constant_score(split.dev)), score(split.dev, linear.score(split.dev))
        ),
        parameters=ensemble.plan.layout.parameters * len(ensemble.members),
        seconds=seconds,
        balanced_accuracy=None if confusion is None else balanced_accuracy(confusion),
    )


def _linear_baseline(experiment: Experiment, builder: Builder) -> Ensemble:
    """Logistic or linear regression on the same inputs, for a fixed number of steps."""
    data, split = experiment.config.data, experiment.split
    epochs = math.ceil(_LINEAR_STEPS / math.ceil(len(split.train) / _LINEAR_BATCH))
    rate = min(0.2, 0.7 / math.sqrt(builder.material.inputs_estimate(experiment.config)))
    settings = {
        "data.normalize": "standard" if data.normalize == "none" else data.normalize,
        "model": {"layers": [], "zero_output": True},
        "regularizer.l2": 1.0,
        "training": {
            "learning_rate": rate,
            "schedule": "cosine",
            "warmup": 0.05,
            "epochs": epochs,
            "eval_every": epochs,
        },
        "training.dtype": experiment.config.training.dtype,
        "training.batch_size": _LINEAR_BATCH,
        "early_stopping.restore_best": False,
    }
    if builder.material.start:
        builder = Builder(replace(builder.material, start=None))
    if len(split.train) > 2 * _LINEAR_STEPS * _LINEAR_BATCH:
        split = replace(split, train=sample(split.train, 2 * _LINEAR_STEPS * _LINEAR_BATCH))
    linear = builder.ensemble(Config(data=data).changed(settings), split, measured_rows=64)
    Cohort(linear.members).train()
    return linear


def _save_split(run: Run, experiment: Experiment, ensemble: Ensemble) -> None:
    hashes = hashes_of(experiment.dataset, experiment.split.train, ensemble.feed.read)
    if earlier := earlier_run(experiment.config):
        hashes = np.union1d(hashes, earlier.trained_hashes())
    parts = {name: getattr(experiment.split, name) for name in ("train", "train_dev", "dev", "test", "units")}
    files.write_bundle(run / SPLIT, parts | {"trained_hashes": hashes})


def _dev_identity(experiment: Experiment) -> str:
    dataset, rows, prints = experiment.dataset, experiment.split.dev, experiment.fingerprints
    source, first = (prints["dev"], dataset.own_rows) if "dev" in prints else (prints["train"], 0)
    labels = (
        np.array(dataset.target.classes)[dataset.y[rows]].tolist()
        if dataset.target.classes
        else dataset.y[rows].tolist()
    )
    return hashlib.sha256(repr((source, (rows - first).tolist(), labels)).encode(errors="replace")).hexdigest()
