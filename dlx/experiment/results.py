"""What a fit leaves in its run directory: the model, its history, the split, its dev predictions and its scores."""

import hashlib

import numpy as np

from ..data.splitting.identity import hashes_of
from ..model.model import Model
from ..scoring.class_figures import figures_on_dev
from ..scoring.metrics import error_metric
from ..scoring.scores import Baselines, Predicted, Score, Scores, Truth
from ..store import files
from ..store.run import DEV, DevPredictions, Run
from ..training.baselines import constant_baseline, linear_baseline
from ..training.fitted import Fit
from .experiment import Experiment
from .warm_start import earlier_run


def write_model(run: Run, trained: Fit, model: Model) -> None:
    """With its history."""
    run.write_model(model)
    run.write_history(trained.networks.history, with_scores=not trained.networks.learners[0].meter.by_error)


def write_trained_hashes(run: Run, experiment: Experiment, model: Model, rows: np.ndarray) -> None:
    hashes = hashes_of(experiment.dataset, rows, experiment.dataset.reader(model.inputs))
    if earlier := earlier_run(experiment.config):
        hashes = np.union1d(hashes, earlier.trained_hashes())
    run.write_split(experiment.stored_split, trained_hashes=hashes)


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
    config, split, metric, networks = experiment.config, experiment.split, experiment.metric, trained.networks
    linear, truth = linear_baseline(config, trained), Truth.of(experiment.dataset, split.dev, split.units)
    constant, constant_loss = constant_baseline(trained, split.dev)

    def score(rows: np.ndarray, last: bool = False) -> Score:
        return trained.score(rows, *trained.predict(rows, last))

    went_on = len(split.train_dev) and networks.best_epoch < networks.epochs and not trained.diverged
    return Scores(
        task=metric.task,
        metric=metric.name,
        train=score(split.train),
        train_dev=score(split.train_dev) if len(split.train_dev) else None,
        dev=trained.dev_score(held_out, constant),
        at_last_epoch=(score(split.train_dev, last=True), score(split.dev, last=True)) if went_on else None,
        best_epoch=networks.best_epoch,
        epochs=networks.epochs,
        stopped_early=networks.epochs < networks.planned_epochs,
        early_stopping=config.early_stopping.restore_best or config.early_stopping.patience is not None,
        baselines=Baselines(
            constant=trained.score(split.dev, constant, constant_loss),
            linear=linear.dev_score(linear.held_out(), constant),
        ),
        parameters=sum(team.parameters for team in trained.teams.values()),
        seconds=networks.history[-1].seconds,
        weighted=experiment.dataset.weights is not None,
        members=trained.size,
        kept_rounds=trained.kept_rounds,
        folds=split.folds,
        **figures_on_dev(
            metric, trained.calibrated_task, trained.ranked_logits, held_out.decisions, truth, split.folds > 1
        ),
    )


def _dev_identity(experiment: Experiment) -> str:
    dataset, rows, prints = experiment.dataset, experiment.split.dev, experiment.fingerprints
    source, first = (prints["dev"], dataset.own_rows) if "dev" in prints else (prints["train"], 0)
    spelled = dataset.task.spelled(dataset.y[rows])
    labels = (spelled if isinstance(spelled, np.ndarray) else np.array(spelled[0])[spelled[1]]).tolist()
    return hashlib.sha256(repr((source, (rows - first).tolist(), labels)).encode(errors="replace")).hexdigest()
