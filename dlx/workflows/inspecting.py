"""Looking inside a trained model while its data is at hand, so that the report needs only the run."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from ..analysis.health import health_findings
from ..analysis.inspection import DataSummary, Inspection, Mistake
from ..analysis.metrics import confusion_matrix, imbalance_note
from ..data.dataset import sample
from ..data.encoding import TableEncoder
from ..engine.health import layer_health
from ..model import Model
from ..store import files
from ..store.run import PICTURES, DevPredictions, Run
from .experiment import Experiment
from .trials.ensemble import Ensemble
from .trials.members import Builder

_MISTAKES = 12
_GRID, _POINTS = 120, 600
_SAMPLES, _VARIATIONS = 4, 7


def inspect_run(
    run: Run, experiment: Experiment, builder: Builder, ensemble: Ensemble, model: Model, dev: DevPredictions
) -> Inspection:
    """Also writes pictures.npz."""
    config = experiment.config
    dataset = experiment.dataset
    split = experiment.split
    member = ensemble.members[0]
    at_start = layer_health(member, builder.state(config, ensemble.plan, 0).theta)
    at_end = layer_health(member, ensemble.thetas[0])
    findings = health_findings(config, at_start, at_end)
    if classes := model.target.classes:
        confusion = confusion_matrix(dev.y, model.objective.decide(dev.logits), len(classes))
        findings += filter(None, [imbalance_note(confusion, classes)])

    worst, mistakes = _mistakes(experiment, model, dev)
    pictures = _boundary(experiment, ensemble, model) | _augmented_samples(experiment, ensemble)
    if dataset.inputs.image:
        pictures["mistakes"] = dataset.read(split.dev[worst])
    files.write_bundle(run / PICTURES, pictures)

    rows = {name: len(getattr(split, name)) for name in ("train", "train_dev", "dev", "test")}
    kinds = Counter(column.kind for column in dataset.inputs.columns)
    summary = DataSummary(model.target.name, list(classes), rows, kinds, model.encoder.width, dataset.inputs.image)
    zeros = [float((W == 0).mean()) for W in model.layout.weights(model.thetas)]
    kept, unused = _selected_inputs(model) if config.regularizer.l1 else (None, None)
    return Inspection(summary, at_start, at_end, zeros, kept, unused, mistakes, findings)


def _mistakes(experiment: Experiment, model: Model, dev: DevPredictions) -> tuple[np.ndarray, list[Mistake]]:
    decided = model.objective.decide(dev.logits)
    if classes := model.target.classes:
        size = model.probabilities(dev.logits)[np.arange(len(decided)), decided] * (decided != dev.y)
    else:
        decided = model.target.restore(decided)
        size = np.abs(decided - dev.y)

    def show(label: Any) -> str:
        return classes[label] if classes else f"{label:.6g}"

    worst = np.argsort(-size, kind="stable")[: min(_MISTAKES, np.count_nonzero(size))]
    # The report is for sharing, so it names images by class folder and file, not by where the user keeps them.
    names = ["/".join(Path(experiment.dataset.row_name(row)).parts[-2:]) for row in experiment.split.dev[worst]]
    return worst, [
        Mistake(name, show(dev.y[i]), show(decided[i]), float(size[i])) for name, i in zip(names, worst, strict=True)
    ]


def _selected_inputs(model: Model) -> tuple[list[str] | None, list[str] | None]:
    if not isinstance(encoder := model.encoder, TableEncoder):
        return None, None
    strength = np.bincount(
        encoder.input_columns(),
        np.abs(model.layout.weights(model.thetas)[0]).sum(axis=(0, 2)),
        len(encoder.inputs.columns),
    )
    names = [encoder.inputs.columns[index].name for index in np.argsort(-strength, kind="stable")]
    return names[: np.count_nonzero(strength)], names[np.count_nonzero(strength) :]


def _boundary(experiment: Experiment, ensemble: Ensemble, model: Model) -> dict[str, np.ndarray]:
    """For two numeric inputs: the model's decision over a grid, and some training rows."""
    dataset = experiment.dataset
    if [column.kind for column in dataset.inputs.columns] != ["number", "number"]:
        return {}
    rows = sample(experiment.split.train, _POINTS)
    points = dataset.read(rows)
    rows, points = rows[complete := ~np.isnan(points).any(axis=1)], points[complete]
    if not len(points):
        return {}
    margin = 0.08 * np.ptp(points, axis=0) + 1e-9 * (1 + np.abs(points).max(axis=0))
    axes = np.linspace(points.min(axis=0) - margin, points.max(axis=0) + margin, _GRID).T
    decisions = model.objective.decide(model.logits(np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)))
    return {
        "grid_axes": axes,
        "grid": decisions.reshape(_GRID, _GRID),
        "points": points,
        "point_labels": ensemble.feed.y[rows],
    }


def _augmented_samples(experiment: Experiment, ensemble: Ensemble) -> dict[str, np.ndarray]:
    """(samples, 1 + variations, height, width, channels): each image, then as training sees it."""
    feed, shape = ensemble.feed, experiment.dataset.inputs.image
    if not (shape and feed.augments):
        return {}
    rows = sample(experiment.split.train, _SAMPLES)
    inputs = feed.inputs(rows.repeat(_VARIATIONS), np.random.default_rng(0)).reshape(len(rows), _VARIATIONS, *shape)
    originals = experiment.dataset.read(rows)
    variations = (inputs * feed.encoder.scale + feed.encoder.center).clip(originals.min(), originals.max())
    return {"augmented": np.concatenate([originals[:, None], variations.astype(originals.dtype)], axis=1)}
