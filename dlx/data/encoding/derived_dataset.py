"""A data set with its stand-ins blanked and its derived columns added, for transforms to be fitted on."""

import threading
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from ... import limits
from ..columns import UNSEEN, Column, Inputs
from ..dataset import Dataset
from ..deriving.arithmetic import evaluated
from ..deriving.derivation import table_for
from ..deriving.pairs import pairs_among
from ..deriving.steps import steps_of
from ..loading.matrix import Matrix

# Each is as large as the data, so only the latest is kept: the folds of one fit all ask for the same.
_latest: WeakKeyDictionary[Dataset, tuple[Inputs, Dataset]] = WeakKeyDictionary()
_making = threading.Lock()


def derived_dataset(dataset: Dataset, inputs: Inputs) -> Dataset:
    """`inputs` are its own, with any stand-ins and formulas. Nothing here is learnt, so it serves every fold."""
    if not inputs.formulas and inputs == dataset.inputs:
        return dataset
    with _making:
        if dataset not in _latest or _latest[dataset][0] != inputs:
            _latest.pop(dataset, None)
            _latest[dataset] = inputs, _derived(dataset, inputs)
        return _latest[dataset][1]


def _derived(dataset: Dataset, inputs: Inputs) -> Dataset:
    steps, count, rows = steps_of(inputs), len(inputs.columns), np.arange(len(dataset.y))
    size = len(rows) * (dataset.values.shape[1] + len(steps)) * dataset.values.itemsize
    limits.require_memory(2 * size, "The table with its derived inputs", "Use fewer rows or columns.")
    matrix = Matrix.with_room(dataset.values, dataset.offsets, count, len(steps))
    table = table_for(inputs)
    places = {column.name: place for place, column in enumerate(table.columns)}
    columns = [*inputs.columns, *table.columns[count:]]

    def values_of(name: str) -> np.ndarray:
        return matrix.values[:, places[name]].astype(np.float64) + matrix.offsets[places[name]]

    for place, column in enumerate(inputs.columns):
        if column.stand_ins:
            matrix.set_column(place, dataset.column(rows, place, column.stand_ins), exact=False)
        elif column.markers and column.kind == "category":
            columns[place] = _with_empty_level(column)
            recoded = columns[place].renumbering(column)
            matrix.set_column(place, recoded[values_of(column.name).astype(np.intp)], exact=True)
    for place, step in enumerate(steps, count):
        if step.kind == "category":
            first, second = (columns[places[name]] for name in step.sources)
            levels, codes = pairs_among(first, second, [values_of(name).astype(np.int64) for name in step.sources])
            columns[place] = replace(columns[place], levels=levels)
            matrix.set_column(place, codes, exact=True)
        else:
            matrix.set_column(place, evaluated(step.term, values_of), exact=False)

    seen = (bare if bare.kind == "unused" else column for bare, column in zip(table.columns, columns, strict=True))
    return replace(dataset, inputs=replace(table, columns=tuple(seen)), values=matrix.values, offsets=matrix.offsets)


def _with_empty_level(column: Column) -> Column:
    return column if column.codes_of([""])[0] != UNSEEN else replace(column, levels=(*column.levels, ""))
