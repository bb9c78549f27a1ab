"""Looking inside a trained model while its data is at hand, so that the report needs only the run."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from ..data.dataset import sample
from ..engine.health import layer_health
from ..engine.layers import Dense
from ..experiment.experiment import Experiment
from ..model.model import Model, Networks
from ..scoring.confusion import imbalance_note
from ..scoring.metrics import error_metric
from ..store import files
from ..store.run import PICTURES, DevPredictions, Run
from ..training.fitted import Fit
from ..training.members import initial_state
from .health import health_findings
from .inspection import DataSummary, Inspection, Mistake
from .part_checks import described, described_rows
from .pictures import pictures_of
from .slices import Slice, worst_slices

_MISTAKES = 12
_BLOCK_LOGITS = 2**17


def examine(run: Run, experiment: Experiment, trained: Fit, model: Model, dev: DevPredictions) -> Inspection:
    """Also writes pictures.npz."""
    config, dataset, split = experiment.config, experiment.dataset, experiment.split
    learner, networks = trained.learners[0], model.groups[0]
    first_weights = initial_state(config.member(0), trained.plan, experiment.start, 0).theta
    at_start = layer_health(learner, first_weights, learner.meter.train_rows)
    at_end = layer_health(learner, np.asarray(learner.record.kept_theta), learner.meter.train_rows)
    findings = health_findings(config.member(0), at_start, at_end)
    if classes := model.target.classes:
        findings += filter(None, [imbalance_note(experiment.metric, dev.y, model.head.decisions(dev.logits), classes)])

    worst, mistakes = _mistakes(experiment, model, dev)
    files.write_bundle(run / PICTURES, pictures_of(experiment, trained.feed, model, split.dev[worst]))

    rows = {name: len(getattr(split, name)) for name in ("train", "train_dev", "dev", "test")}
    kinds = Counter(column.kind for column in dataset.inputs.columns)
    summary = DataSummary(model.target.name, list(classes), rows, kinds, networks.encoder.width, dataset.inputs.image)
    zeros = [float((W == 0).mean()) for W in networks.layout.weights(networks.thetas)]
    selects = config.regularizer.l1 and dataset.inputs.columns and isinstance(networks.layout.layers[0], Dense)
    kept, unused = _selected_inputs(networks) if selects else (None, None)
    return Inspection(summary, at_start, at_end, zeros, kept, unused, mistakes, findings)


def dev_slices(experiment: Experiment, model: Model, dev: DevPredictions) -> list[Slice]:
    chosen = sample(np.arange(len(dev.y)), described_rows(experiment.dataset))
    columns, values = described(experiment.dataset, experiment.split.dev[chosen])
    if not model.target.classes:  # its errors are always largest at the target's extremes, which says nothing
        columns, values = columns[:-1], values[:, :-1]
    error = error_metric(model.target.task)
    return worst_slices(columns, values, dev.y[chosen], error.decide(model.head, dev.logits[chosen]), error)


def _mistakes(experiment: Experiment, model: Model, dev: DevPredictions) -> tuple[np.ndarray, list[Mistake]]:
    decided = model.head.decisions(dev.logits)
    if classes := model.target.classes:
        size, wrong = np.zeros(len(decided)), np.flatnonzero(decided != dev.y)
        for rows in np.array_split(wrong, 1 + len(wrong) * len(classes) // _BLOCK_LOGITS):
            size[rows] = model.head.probabilities(dev.logits[rows])[np.arange(len(rows)), decided[rows]]
    else:
        size = np.abs(decided - dev.y)

    def show(label: Any) -> str:
        return classes[label] if classes else f"{label:.6g}"

    worst = np.argsort(-size, kind="stable")[: min(_MISTAKES, np.count_nonzero(size))]
    # The report is for sharing, so it names images by class folder and file, not by where the user keeps them.
    names = ["/".join(Path(experiment.dataset.row_name(row)).parts[-2:]) for row in experiment.split.dev[worst]]
    return worst, [
        Mistake(name, show(dev.y[i]), show(decided[i]), float(size[i])) for name, i in zip(names, worst, strict=True)
    ]


def _selected_inputs(networks: Networks) -> tuple[list[str], list[str]]:
    """The columns that still have a weight, strongest first, and those that have none."""
    columns, first_weights = networks.encoder.inputs.columns, networks.layout.weights(networks.thetas)[0]
    strength = np.bincount(networks.encoder.sources, np.abs(first_weights).sum(axis=(0, 2)), len(columns))
    names = [columns[index].name for index in np.argsort(-strength, kind="stable")]
    return names[: np.count_nonzero(strength)], names[np.count_nonzero(strength) :]
