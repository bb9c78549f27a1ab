"""Whether `dlx init` crops and mirrors images, as measured on some of the training ones."""

import math

import numpy as np

from ..data.dataset import sample
from ..data.readers import images
from ..experiment.experiment import Experiment
from .harm import cropping_does_harm, mirroring_does_harm
from .tables import Recipe

_IMAGES, _MOST_IMAGES = 900, 2000
_FEWEST_A_CLASS, _MOST_A_CLASS = 24, 300
_SIDE = 32


def crop_and_flip(experiment: Experiment) -> Recipe:
    """For a network that sees the pixels. Grey images are never mirrored, since so many of them are writing."""
    dataset, recipe = experiment.dataset, Recipe()
    crops_files = dataset.inputs.cropped and bool(dataset.files)
    if not dataset.task.counts_mistakes:  # a number may be a place or a size, which either would change
        return {"data.image_fit": ("stretch", "the whole picture counts")} if crops_files else {}
    rows = _judged_rows(experiment)
    pixels, labels = _small(dataset.values[rows]), dataset.y[rows]
    if crops_files:
        paths = [dataset.files[row] for row in rows]
        whole = images.decode(paths, pixels.shape[1:3], pixels.shape[3], dataset.inputs.deep)
        if cropping_does_harm(whole, pixels, labels):
            pixels, recipe["data.image_fit"] = whole, ("stretch", "a crop would cut off what tells the classes apart")
    if pixels.shape[3] == 3:
        recipe["regularizer.augment.flip"] = (
            (None, "a mirror would hide what tells the classes apart")
            if mirroring_does_harm(pixels, labels)
            else ("horizontal", "it did no harm to a quick model on the training images")
        )
    return recipe


def left_and_right_matter(experiment: Experiment) -> bool:
    """To the classes of a set of images."""
    dataset, rows = experiment.dataset, _judged_rows(experiment)
    return mirroring_does_harm(_small(dataset.values[rows]), dataset.y[rows])


def _judged_rows(experiment: Experiment) -> np.ndarray:
    """Training rows, evenly from the classes. Copies are left out, since each would give the other away."""
    train, units = experiment.split.train, experiment.split.units
    rows = np.sort(train[np.unique(units[train], return_index=True)[1]])
    y = experiment.dataset.y[rows]
    classes = sample(np.unique(y), _MOST_IMAGES // _FEWEST_A_CLASS)
    each = int(np.clip(_IMAGES // len(classes), _FEWEST_A_CLASS, _MOST_A_CLASS))
    return np.concatenate([sample(rows[y == label], each) for label in classes])


def _small(pixels: np.ndarray) -> np.ndarray:
    _, height, width, channels = pixels.shape
    scale = min(1, _SIDE / math.sqrt(height * width))
    return images.conform(pixels, (max(1, round(scale * height)), max(1, round(scale * width))), channels)
