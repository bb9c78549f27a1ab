"""What a fit leaves in its run directory: the model, its history, the split, its dev predictions and its scores."""

import hashlib
from dataclasses import replace

import numpy as np

from ..data.repeats import hashes_of
from ..model.model import Model
from ..scoring.metrics import BalancedError, error_metric
from ..scoring.scores import Baselines, Score, Scores
from ..store import files
from ..store.run import DEV, DevPredictions, Run
from ..training.baselines import constant_baseline, linear_baseline
from ..training.fitted import Fit, Predicted
from .experiment import Experiment
from .stored_split import write_split
from .warm_start import earlier_run


def write_model(run: Run, trained: Fit) -> Model:
    """The best so far, with its history."""
    run.write_model(model := trained.model())
    run.write_history(trained.history)
    return model


def write_trained_hashes(run: Run, experiment: Experiment, trained: Fit) -> None:
    hashes = hashes_of(experiment.dataset, experiment.split.train, trained.feed.read)
    if earlier := earlier_run(experiment.config):
        hashes = np.union1d(hashes, earlier.trained_hashes())
    write_split(run, experiment.split, experiment.row_keys, experiment.rules, trained_hashes=hashes)


def write_dev_predictions(run: Run, experiment: Experiment, trained: Fit) -> DevPredictions:
    rows, held_out, error = experiment.split.dev, trained.held_out_logits(), error_metric(experiment.metric.task)
    dev = DevPredictions(
        identity=_dev_identity(experiment),
        y=experiment.dataset.y[rows],
        units=experiment.split.units[rows],
        logits=trained.logits(rows),
        held_out_predictions=experiment.metric.decide(trained.head, held_out),
    )
    errors = error.row_errors(dev.y, error.decide(trained.head, held_out))
    files.write_bundle(run / DEV, vars(dev) | {"rows": rows, "held_out_errors": errors})
    return dev


def scores_of(experiment: Experiment, trained: Fit, dev: DevPredictions) -> Scores:
    """This also trains the linear baseline."""
    config, dataset, split, metric = experiment.config, experiment.dataset, experiment.split, experiment.metric

    def score(rows: np.ndarray, predicted: Predicted) -> Score:
        return Score.of(metric, dataset.y[rows], predicted.predictions, split.units[rows], predicted.loss)

    def score_of(fit: Fit, rows: np.ndarray, last: bool = False) -> Score:
        return score(rows, fit.predict(rows, metric, last))

    on_dev = score(split.dev, trained.assess(dev.logits, split.dev, metric))
    went_on = len(split.train_dev) and trained.best_epoch < trained.epochs and not trained.diverged
    balanced = 1 - BalancedError().score(dev.y, trained.head.decisions(dev.logits)) if dataset.target.classes else None
    return Scores(
        task=metric.task,
        metric=metric.name,
        train=score_of(trained, split.train),
        train_dev=score_of(trained, split.train_dev) if len(split.train_dev) else None,
        dev=replace(on_dev, expected_error=metric.score(dev.y, dev.held_out_predictions)),
        at_last_epoch=(score_of(trained, split.train_dev, True), score_of(trained, split.dev, True))
        if went_on
        else None,
        best_epoch=trained.best_epoch,
        epochs=trained.epochs,
        stopped_early=trained.epochs < trained.plan.epochs,
        early_stopping=config.early_stopping.restore_best or config.early_stopping.patience is not None,
        baselines=Baselines(
            constant=score(split.dev, constant_baseline(trained, split.dev, metric)),
            linear=score_of(linear_baseline(config, dataset, split, trained), split.dev),
        ),
        parameters=trained.plan.layout.parameters * len(trained.learners),
        seconds=trained.history[-1].seconds,
        balanced_accuracy=balanced,
    )


def _dev_identity(experiment: Experiment) -> str:
    dataset, rows, prints = experiment.dataset, experiment.split.dev, experiment.fingerprints
    source, first = (prints["dev"], dataset.own_rows) if "dev" in prints else (prints["train"], 0)
    labels = (
        np.array(dataset.target.classes)[dataset.y[rows]].tolist()
        if dataset.target.classes
        else dataset.y[rows].tolist()
    )
    return hashlib.sha256(repr((source, (rows - first).tolist(), labels)).encode(errors="replace")).hexdigest()
