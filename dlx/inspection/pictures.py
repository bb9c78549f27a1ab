"""The arrays behind the report's pictures: pictures.npz."""

import numpy as np

from ..data.dataset import sample
from ..data.encoding.transforms import Images
from ..engine.devices import with_compiled_forests
from ..experiment.experiment import Experiment
from ..model.model import Model
from ..training.feed import Feed

_GRID, _POINTS = 120, 600
_SAMPLES, _VARIATIONS = 4, 7


def pictures_of(experiment: Experiment, feed: Feed, model: Model, mistaken_rows: np.ndarray) -> dict[str, np.ndarray]:
    images = next((transform for transform in feed.encoder.transforms if isinstance(transform, Images)), None)
    if not experiment.dataset.inputs.image:
        return _boundary(experiment, feed, model)
    pictures = {"mistakes": experiment.dataset.read(mistaken_rows)}
    return (
        pictures | {"augmented": _augmented_samples(experiment, feed, images)} if images and feed.augments else pictures
    )


def _boundary(experiment: Experiment, feed: Feed, model: Model) -> dict[str, np.ndarray]:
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
    logits = model.logits(np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2), with_compiled_forests())
    decisions = model.task.encode(model.task.decisions(logits))
    return {
        "grid_axes": axes,
        "grid": decisions.reshape(_GRID, _GRID),
        "points": points,
        "point_labels": feed.y[rows],
    }


def _augmented_samples(experiment: Experiment, feed: Feed, images: Images) -> np.ndarray:
    """(samples, 1 + variations, height, width, channels): each image, then as training sees it."""
    rows = sample(experiment.split.train, _SAMPLES)
    inputs = feed.inputs(rows.repeat(_VARIATIONS), np.random.default_rng(0)).reshape(len(rows), _VARIATIONS, -1)
    originals = experiment.dataset.read(rows)
    variations = images.restore(inputs).clip(originals.min(), originals.max())
    return np.concatenate([originals[:, None], variations.astype(originals.dtype)], axis=1)
