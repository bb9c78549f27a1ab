"""Fitting the preprocessing, on the training rows alone."""

from dataclasses import replace

import numpy as np

from ..config.schema import Config
from ..config.sections import Data
from ..errors import InputError
from .columns import Inputs
from .dataset import Dataset
from .encoder import Encoder
from .statistics import TrainingRows, usable_scale
from .target import Target
from .transforms import TRANSFORMS
from .transforms.input_shape import InputShape


def fit_encoder(rows: TrainingRows, settings: Data) -> Encoder:
    fitted = (kind.fit(rows, settings) for kind in TRANSFORMS.values())
    encoder = Encoder.of(rows.inputs, [transform for transform in fitted if transform])
    if not encoder.width:
        raise InputError("No column has a value in the training rows, so there is nothing to learn from.")
    return encoder


def rough_shape(inputs: Inputs, settings: Data) -> InputShape:
    """About what the encoder will give, without fitting anything."""
    shape = sum((kind.rough_shape(inputs, settings) for kind in TRANSFORMS.values()), InputShape())
    return shape if shape.width else InputShape(1)


def inputs_learn_from_targets(inputs: Inputs, settings: Data) -> bool:
    return any(kind.learns_from_targets and kind.rough_shape(inputs, settings).width for kind in TRANSFORMS.values())


def fit_target(dataset: Dataset, rows: np.ndarray, config: Config) -> Target:
    """How a regression's target is brought to the network's units."""
    target = replace(dataset.target, least=config.model.min_prediction)
    if target.classes:
        return target
    y = dataset.y[rows]
    if learns_logarithm(config):
        shift = 1.0 if config.metric.name == "rmsle" or y.min() <= 0 else 0.0
        least = target.least if shift == 0 else max(0.0, target.least or 0.0)
        target = replace(target, least=least, log_shift=shift, log_floor=shift or float(y.min()) / 100)
        y = target.transformed(y)
    center, spread = y.mean(), y.std()
    if config.metric.name == "mae":  # chosen where there are outliers, which would dwarf all other rows
        center = np.median(y)
        spread = np.abs(y - center).clip(max=np.quantile(np.abs(y - center), 0.95) or None).mean()
    return replace(target, center=float(center), scale=float(usable_scale(spread, center)))


def learns_logarithm(config: Config) -> bool:
    return config.data.target_transform == "log" or config.metric.name == "rmsle"
