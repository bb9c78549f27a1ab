"""The derived columns of a fitted model: from a block of the user's columns to the table that its transforms see."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...engine.arrays import Graph, Value
from ..columns import Column, Inputs
from .arithmetic import evaluated
from .pairs import Pairing, sides_of
from .steps import steps_of


def table_for(inputs: Inputs) -> Inputs:
    """The user's columns in their places, and then the derived ones. No transform takes one that is `unused`."""
    if not inputs.formulas:
        return inputs
    kept = (Column(column.name, "unused") if column.formulas_only else column for column in inputs.columns)
    derived = (Column(step.name, step.kind) for step in steps_of(inputs))
    return replace(inputs, columns=(*kept, *derived), formulas=())


class Derivation:
    def __init__(self, inputs: Inputs, table: Inputs) -> None:
        """`table` is `table_for(inputs)`, with only the levels that the transforms kept."""
        self.steps, count = steps_of(inputs), len(inputs.columns)
        self.places = {column.name: place for place, column in enumerate(table.columns)}
        columns = list(table.columns)
        for place, column in enumerate(inputs.columns):
            if column.formulas_only:
                columns[place] = replace(column, levels=())
        pairs = [step for step in self.steps if step.kind == "category"]
        # A pair may need levels that are too rare for a column alone. Transforms pass over those that come last.
        for step in reversed(pairs):
            for source, needed in zip(step.sources, sides_of(columns[self.places[step.name]].levels), strict=True):
                column = columns[self.places[source]]
                columns[self.places[source]] = replace(column, levels=tuple(dict.fromkeys([*column.levels, *needed])))
        self.inputs = replace(inputs, columns=tuple(columns[:count]))  # as the user's columns must be read
        self.pairings = {
            step.name: Pairing(*(columns[self.places[name]] for name in (step.name, *step.sources))) for step in pairs
        }

    def apply(self, values: np.ndarray) -> np.ndarray:
        """From (rows, the inputs' width) to (rows, the table's). The slots of any texts and tags stay last."""
        count = len(self.inputs.columns)
        table = np.hstack([values[:, :count], np.empty((len(values), len(self.steps))), values[:, count:]])

        def values_of(name: str) -> np.ndarray:
            return table[:, self.places[name]]

        for step in self.steps:
            if pairing := self.pairings.get(step.name):
                values_of(step.name)[:] = pairing.codes(*map(values_of, step.sources))
            else:
                values_of(step.name)[:] = evaluated(step.term, values_of)
        return table

    def to_onnx(self, graph: Graph, cells: Sequence[Value]) -> list[Value]:
        """From the cells (rows, 1) of each of the user's columns to those of each of the table's."""
        table = dict(zip(self.places, cells, strict=False))
        for step in self.steps:
            if pairing := self.pairings.get(step.name):
                table[step.name] = pairing.to_onnx(graph, *(table[name] for name in step.sources))
            else:
                table[step.name] = evaluated(step.term, table.__getitem__)
        return list(table.values())

    def derived_from(self, column: int) -> list[int]:
        """The places of the columns that it goes into, directly or through others."""
        reached = [column]
        for step in self.steps:
            if any(self.places[name] in reached for name in step.sources):
                reached.append(self.places[step.name])
        return reached[1:]
