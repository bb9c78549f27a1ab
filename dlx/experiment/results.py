"""What a fit leaves in its run directory: the model, its history, the split, its dev predictions and its scores."""

import hashlib

import numpy as np

from ..data.splitting.identity import hashes_of
from ..model.model import Model
from ..scoring.class_figures import figures_on_dev
from ..scoring.metrics import error_metric
from ..scoring.scores import Baselines, KindScore, Predicted, Score, Scores, Truth, is_error
from ..store import files
from ..store.run import DEV, DevPredictions, Run
from ..training.baselines import constant_baseline, linear_baseline
from ..training.fitted import Fit
from .experiment import Experiment
from .warm_start import earlier_run


def write_model(run: Run, trained: Fit, model: Model) -> None:
    """With its history."""
    run.write_model(model)
    by_error = is_error(trained.metric, trained.dataset.weights) and trained.metric.threshold is None
    run.write_history(trained.first_team.history, with_scores=not by_error)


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
    config, split, metric, team = experiment.config, experiment.split, experiment.metric, trained.first_team
    linear, truth = linear_baseline(config, trained), Truth.of(experiment.dataset, split.dev, split.units)
    constant, constant_loss = constant_baseline(trained, split.dev)

    def score(rows: np.ndarray, last: bool = False) -> Score:
        return trained.score(rows, *trained.predict(rows, last))

    went_on = len(split.train_dev) and trained.went_past_its_best
    return Scores(
        task=metric.task,
        metric=metric.name,
        train=score(split.train),
        train_dev=score(split.train_dev) if len(split.train_dev) else None,
        dev=trained.dev_score(held_out, constant),
        at_last_epoch=(score(split.train_dev, last=True), score(split.dev, last=True)) if went_on else None,
        best_epoch=team.best_round,
        epochs=team.rounds,
        stopped_early=team.rounds < team.progress[1],
        early_stopping=config.early_stopping.restore_best or config.early_stopping.patience is not None,
        baselines=Baselines(
            constant=trained.score(split.dev, constant, constant_loss),
            linear=linear.dev_score(linear.held_out(), constant),
        ),
        parameters=sum(each.parameters for each in trained.teams.values()),
        seconds=sum(each.history[-1].seconds for each in trained.teams.values() if each.history),
        weighted=experiment.dataset.weights is not None,
        members=trained.size,
        kept_rounds=trained.kept_rounds,
        folds=split.folds,
        kinds=_scores_by_kind(trained, constant) if config.model.trees and not trained.diverged else {},
        **figures_on_dev(
            metric, trained.calibrated_task, trained.ranked_logits, held_out.decisions, truth, split.folds > 1
        ),
    )


def _scores_by_kind(trained: Fit, constant: Predicted) -> dict[str, KindScore]:
    scores = {}
    for (kind, team), share in zip(trained.teams.items(), trained.shares, strict=True):
        alone = trained.alone(kind)
        figure = alone.dev_score(alone.held_out(), constant).honest
        scores[kind] = KindScore(figure.score, figure.interval, share, team.size, team.best_round)
    return scores


def _dev_identity(experiment: Experiment) -> str:
    dataset, rows, prints = experiment.dataset, experiment.split.dev, experiment.fingerprints
    source, first = (prints["dev"], dataset.own_rows) if "dev" in prints else (prints["train"], 0)
    spelled = dataset.task.spelled(dataset.y[rows])
    labels = (spelled if isinstance(spelled, np.ndarray) else np.array(spelled[0])[spelled[1]]).tolist()
    return hashlib.sha256(repr((source, (rows - first).tolist(), labels)).encode(errors="replace")).hexdigest()
