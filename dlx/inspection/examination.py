"""Looking inside a trained model while its data is at hand, so that the report needs only the run."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..checks.parts import described, described_rows
from ..data.dataset import sample
from ..data.encoding.encoder import Encoder
from ..engine.health import layer_health
from ..engine.layers import Dense
from ..experiment.experiment import Experiment
from ..explaining.slices import Slice, worst_slices
from ..model.members.network import NetworkMember
from ..model.model import Model
from ..scoring.confusion import imbalance_notes
from ..scoring.metrics import error_metric
from ..store import files
from ..store.run import PICTURES, DevPredictions, Run
from ..training.fitted import Fit
from ..training.learner import Learner
from ..training.starts import initial_state
from .health import health_findings
from .inspection import DataSummary, Inspection, Mistake
from .pictures import pictures_of

_MISTAKES = 12


def examine(run: Run, experiment: Experiment, trained: Fit, model: Model, dev: DevPredictions) -> Inspection:
    """Also writes pictures.npz."""
    dataset, split, feed = experiment.dataset, experiment.split, trained.first_team.feeds[0]
    worst, mistakes = _mistakes(experiment, model, dev)
    files.write_bundle(run / PICTURES, pictures_of(experiment, feed, model, split.dev[worst]))

    rows = {name: len(getattr(split, name)) for name in ("train", "train_dev", "dev", "test")}
    kinds, task = Counter(column.kind for column in dataset.inputs.columns), model.task
    summary = DataSummary(task.target, list(task.classes), rows, kinds, feed.encoder.width, dataset.inputs.image)
    inspection = Inspection(summary, [], [], [], mistakes=mistakes)
    if trained.networks:
        inspection = _with_layers(inspection, experiment, trained.networks.learners[0], model)
    notes = imbalance_notes(experiment.metric, dev.y, task.decisions(dev.logits), task.classes, dev.weights)
    return replace(inspection, findings=inspection.findings + notes)


def _with_layers(inspection: Inspection, experiment: Experiment, learner: Learner, model: Model) -> Inspection:
    """Those of the first network."""
    config, networks = experiment.config, [each for each in model.groups[0] if isinstance(each, NetworkMember)]
    encoder, layout, thetas = networks[0].encoder, networks[0].layout, np.array([each.theta for each in networks])
    first_weights = initial_state(config.member(0), learner.plan, experiment.start, 0).theta
    at_start = layer_health(learner, first_weights, learner.meter.train_rows)
    at_end = layer_health(learner, np.asarray(learner.record.kept_theta), learner.meter.train_rows)
    selects = config.regularizer.l1 and encoder.inputs.columns and isinstance(layout.layers[0], Dense)
    kept, unused = _selected_inputs(encoder, layout.weights(thetas)[0]) if selects else (None, None)
    return replace(
        inspection,
        health_at_start=at_start,
        health=at_end,
        zero_weights=[float((W == 0).mean()) for W in layout.weights(thetas)],
        kept_inputs=kept,
        unused_inputs=unused,
        findings=health_findings(config.member(0), at_start, at_end),
    )


def dev_slices(experiment: Experiment, model: Model, dev: DevPredictions) -> list[Slice]:
    chosen = sample(np.arange(len(dev.y)), described_rows(experiment.dataset))
    columns, values = described(experiment.dataset, experiment.split.dev[chosen])
    if not model.task.counts_mistakes:
        columns, values = columns[:-1], values[:, :-1]
    error = error_metric(model.task.kind)
    return worst_slices(columns, values, dev.truth.at(chosen), error.decide(model.task, dev.logits[chosen]), error)


def _mistakes(experiment: Experiment, model: Model, dev: DevPredictions) -> tuple[np.ndarray, list[Mistake]]:
    decided = model.task.decisions(dev.logits)
    size, show = model.task.mistake_sizes(dev.logits, dev.y), model.task.show
    worst = np.argsort(-size, kind="stable")[: min(_MISTAKES, np.count_nonzero(size))]
    # The report is for sharing, so it names images by class folder and file, not by where the user keeps them.
    names = ["/".join(Path(experiment.dataset.row_name(row)).parts[-2:]) for row in experiment.split.dev[worst]]
    return worst, [
        Mistake(name, show(dev.y[i]), show(decided[i]), float(size[i])) for name, i in zip(names, worst, strict=True)
    ]


def _selected_inputs(encoder: Encoder, first_weights: np.ndarray) -> tuple[list[str], list[str]]:
    """The columns that still have a weight, strongest first, and those that have none."""
    columns = encoder.names
    strength = np.bincount(encoder.sources, np.abs(first_weights).sum(axis=(0, 2)), len(columns))
    names = [columns[index] for index in np.argsort(-strength, kind="stable")]
    return names[: np.count_nonzero(strength)], names[np.count_nonzero(strength) :]
