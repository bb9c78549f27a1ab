"""Fitting the preprocessing, on the training rows alone."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ...config.sections import Data
from ...engine.device import Device
from ...errors import InputError
from ..columns import Inputs
from ..deriving.derivation import table_for
from ..deriving.settings import with_settings
from ..deriving.steps import steps_of
from .derived_dataset import derived_dataset
from .encoder import Encoder
from .passes import Passes
from .statistics import TrainingRows
from .transforms import TRANSFORMS, Transform
from .transforms.dates import Dates
from .transforms.input_shape import InputShape

_ROUGH_PAIRS = 1000  # levels


def fit_encoder(rows: TrainingRows, settings: Data) -> Encoder:
    inputs = with_settings(rows.inputs, settings)
    table = rows.of_table(derived_dataset(rows.dataset, inputs))
    fitted = (_fitted(kind, table, settings) for kind in TRANSFORMS.values())
    encoder = Encoder.of(inputs, [transform for transform in fitted if transform])
    if not encoder.width:
        raise InputError("No column has a value in the training rows, so there is nothing to learn from.")
    return encoder


def _fitted(kind: type[Transform], rows: TrainingRows, settings: Data) -> Transform | None:
    """Networks and trees share what is learnt from targets, on which only one setting bears."""
    fit = partial(kind.fit, rows, settings)
    return rows.once((kind, settings.target_statistics), fit) if kind.learns_from_targets else fit()


def held_out_inputs(rows: TrainingRows, encoder: Encoder) -> dict[Transform, np.ndarray | None]:
    """Each transform's `held_out`, for the rows that it was fitted on."""
    if any(transform.learns_from_targets for transform in encoder.transforms):
        columns = (
            replace(read, stand_ins=fitted.stand_ins, markers=fitted.markers)
            for read, fitted in zip(rows.inputs.columns, encoder.inputs.columns, strict=True)
        )
        inputs = replace(rows.inputs, columns=tuple(columns), formulas=encoder.inputs.formulas)
        rows = rows.of_table(derived_dataset(rows.dataset, inputs))
    return {each: rows.once(each, partial(each.held_out, rows)) for each in encoder.transforms}


def rough_shape(inputs: Inputs, settings: Data) -> InputShape:
    """About what the encoder will give, without fitting anything."""
    table = _rough_table(inputs, settings)
    shape = sum((kind.rough_shape(table, settings) for kind in TRANSFORMS.values()), InputShape())
    return shape if shape.width else InputShape(1)


def inputs_learn_from_targets(inputs: Inputs, settings: Data) -> bool:
    table = _rough_table(inputs, settings)
    return any(kind.learns_from_targets and kind.rough_shape(table, settings).width for kind in TRANSFORMS.values())


def _rough_table(inputs: Inputs, settings: Data) -> Inputs:
    """A pair is taken to have every level that it could, up to a point."""
    if not (inputs := with_settings(inputs, settings)).formulas:
        return inputs
    counts = {column.name: len(column.levels) for column in inputs.columns}
    table, pairs = table_for(inputs), {}
    for step in steps_of(inputs):
        if step.kind == "category":
            counts[step.name] = min(math.prod(counts[name] for name in step.sources), _ROUGH_PAIRS)
            pairs[step.name] = ("",) * counts[step.name]
    columns = (
        replace(column, levels=pairs[column.name]) if column.name in pairs else column for column in table.columns
    )
    return replace(table, columns=tuple(columns))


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
    held_out = held_out_inputs(rows, encoder)
    for transform, span in encoder.spans:
        if transform.learns_from_targets:
            x[:, span] = held_out[transform]
    return x
