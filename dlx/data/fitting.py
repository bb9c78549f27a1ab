"""Fitting the preprocessing, on the training rows alone."""

from dataclasses import replace

import numpy as np

from ..config.schema import Data
from ..errors import InputError
from .columns import Inputs
from .dataset import Dataset
from .encoder import Encoder, InputShape
from .statistics import TrainingRows, usable_scale
from .target import Target
from .transforms import TRANSFORMS


def fit_encoder(dataset: Dataset, rows: np.ndarray, settings: Data) -> Encoder:
    training_rows = TrainingRows(dataset, rows)
    fitted = (kind.fit(training_rows, settings) for kind in TRANSFORMS.values())
    encoder = Encoder.of(dataset.inputs, [transform for transform in fitted if transform])
    if not encoder.width:
        raise InputError("No column has a value in the training rows, so there is nothing to learn from.")
    return encoder


def rough_shape(inputs: Inputs, settings: Data) -> InputShape:
    """About what the encoder will give, without fitting anything."""
    return InputShape(max(1, sum(kind.rough_width(inputs, settings) for kind in TRANSFORMS.values())), inputs.image)


def fit_target(dataset: Dataset, rows: np.ndarray) -> Target:
    if dataset.target.classes:
        return dataset.target
    y = dataset.y[rows]
    return replace(dataset.target, center=float(y.mean()), scale=float(usable_scale(y.std(), y.mean())))
