"""What a fit leaves in its run directory: the model, its history, the split, its dev predictions and its scores."""

import hashlib
from dataclasses import replace

import numpy as np

from ..data.repeats import hashes_of
from ..model.model import Model
from ..scoring.metrics import Auc, BalancedError, Precision, Recall, error_metric
from ..scoring.scores import Baselines, Figure, Predicted, Score, Scores, Truth
from ..store import files
from ..store.run import DEV, DevPredictions, Run
from ..training.baselines import constant_baseline, linear_baseline
from ..training.fitted import Fit
from ..training.spread import fit_spread
from .experiment import Experiment
from .stored_split import write_split
from .warm_start import earlier_run


def finished_model(experiment: Experiment, trained: Fit, held_out: Predicted) -> Model:
    """A regression's gets its ranges."""
    model = trained.model()
    if model.target.classes:
        return model
    return replace(model, spread=fit_spread(experiment.config, trained, held_out.decisions))


def write_model(run: Run, trained: Fit, model: Model) -> None:
    """With its history."""
    run.write_model(model)
    run.write_history(trained.history, with_scores=not trained.learners[0].meter.by_error)


def write_trained_hashes(run: Run, experiment: Experiment, model: Model) -> None:
    hashes = hashes_of(experiment.dataset, experiment.split.train, experiment.dataset.reader(model.inputs))
    if earlier := earlier_run(experiment.config):
        hashes = np.union1d(hashes, earlier.trained_hashes())
    write_split(run, experiment.parts, experiment.row_keys, experiment.rules, trained_hashes=hashes)


def write_dev_predictions(run: Run, experiment: Experiment, trained: Fit, held_out: Predicted) -> DevPredictions:
    rows = experiment.split.dev
    y, weights, _ = Truth.of(experiment.dataset, rows)
    units = experiment.split.units[rows]
    dev = DevPredictions(_dev_identity(experiment), y, units, trained.dev_logits, held_out.scored, weights)
    errors = error_metric(experiment.metric.task).row_errors(y, held_out.decisions)
    files.write_bundle(run / DEV, vars(dev) | {"rows": rows, "held_out_errors": errors})
    return dev


def scores_of(experiment: Experiment, trained: Fit, held_out: Predicted) -> Scores:
    """This also trains the linear baseline."""
    config, split, metric, head = experiment.config, experiment.split, experiment.metric, trained.head
    classes, linear = head.target.classes, linear_baseline(config, trained)

    def score(rows: np.ndarray, last: bool = False) -> Score:
        return trained.score(rows, *trained.predict(rows, last))

    went_on = len(split.train_dev) and trained.best_epoch < trained.epochs and not trained.diverged
    scores = Scores(
        task=metric.task,
        metric=metric.name,
        train=score(split.train),
        train_dev=score(split.train_dev) if len(split.train_dev) else None,
        dev=trained.dev_score(held_out),
        at_last_epoch=(score(split.train_dev, last=True), score(split.dev, last=True)) if went_on else None,
        best_epoch=trained.best_epoch,
        epochs=trained.epochs,
        stopped_early=trained.epochs < trained.planned_epochs,
        early_stopping=config.early_stopping.restore_best or config.early_stopping.patience is not None,
        baselines=Baselines(
            constant=trained.score(split.dev, *constant_baseline(trained, split.dev)),
            linear=linear.dev_score(linear.held_out()),
        ),
        parameters=sum(learner.plan.layout.parameters for learner in trained.learners),
        seconds=trained.history[-1].seconds,
        weighted=experiment.dataset.weights is not None,
        members=len(trained.learners),
        folds=split.folds,
    )
    if not classes:
        return scores
    truth = Truth.of(experiment.dataset, split.dev, split.units)
    return replace(
        scores,
        balanced_accuracy=1 - BalancedError().score(truth.y, head.decisions(trained.dev_logits), truth.weights),
        positive=None if metric.positive is None else classes[metric.positive],
        threshold=min(1.0, head.rule.threshold) if head.rule and head.rule.positive is not None else None,
        decision=head.rule.describe(classes) if head.rule else "",
        dev_figures=_positive_class_figures(trained, truth, held_out),
    )


def _positive_class_figures(trained: Fit, truth: Truth, held_out: Predicted) -> dict[str, Figure]:
    """Precision and recall are held out, since a threshold fitted on dev flatters them there."""
    positive, auc = trained.metric.positive, Auc(trained.metric.positive)
    if positive is None or np.isnan(
        auc.score(truth.y, ranks := auc.decide(trained.calibrated_head, trained.dev_logits), truth.weights)
    ):
        return {}
    figures = {auc.name: truth.figure(auc, ranks)}
    return figures | {
        own.name: truth.figure(own, held_out.decisions) for own in (Precision(positive), Recall(positive))
    }


def _dev_identity(experiment: Experiment) -> str:
    dataset, rows, prints = experiment.dataset, experiment.split.dev, experiment.fingerprints
    source, first = (prints["dev"], dataset.own_rows) if "dev" in prints else (prints["train"], 0)
    labels = (
        np.array(dataset.target.classes)[dataset.y[rows]].tolist()
        if dataset.target.classes
        else dataset.y[rows].tolist()
    )
    return hashlib.sha256(repr((source, (rows - first).tolist(), labels)).encode(errors="replace")).hexdigest()
