"""Fitting the preprocessing, on the training rows alone."""

from collections.abc import Sequence

import numpy as np

from ...config.sections import Data
from ...engine.device import Device
from ...errors import InputError
from ..columns import Inputs
from .encoder import Encoder
from .passes import Passes
from .statistics import TrainingRows
from .transforms import TRANSFORMS
from .transforms.dates import Dates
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


def compiled_passes(threads: Device | None = None) -> Passes:
    """They share the threads of a processor that is given."""
    from ...engine.kernels.processor import Processor
    from .compiled_passes import CompiledPasses  # Numba is slow to import, and only training needs it

    return CompiledPasses(threads if isinstance(threads, Processor) else Processor())


def unseasonal_inputs(encoder: Encoder, columns: Sequence[int]) -> np.ndarray:
    """A mask of the inputs that these columns give, less a date's waves, whose seasons come round again."""
    mask = np.isin(encoder.sources, columns)
    for transform, span in encoder.spans:
        mask[span] &= not isinstance(transform, Dates)
    return mask


def encoded_rows(rows: TrainingRows, encoder: Encoder) -> np.ndarray:
    """The inputs of the rows that it was fitted on, as float32, without waiting for Numba."""
    x = np.empty((len(rows.rows), encoder.width), np.float32)
    encoder.encode(rows.dataset.reader(encoder.inputs)(rows.rows), x)
    for transform, span in encoder.spans:
        if transform.learns_from_targets:
            x[:, span] = transform.held_out(rows)
    return x
