"""The model as an ONNX file: raw columns or pixels in, `prediction` and `probabilities` out."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ..data.columns import UNSEEN, Column, Inputs, spellings
from ..data.parsing.stand_ins import blanked
from ..model.members.member import Member
from ..model.model import Model
from ..store import files
from .onnx_graph import OPSET_WITH_PATTERNS, USUAL_OPSET, Graph, Node

_OUTPUTS = ("prediction", "probabilities")


def write_onnx(model: Model, path: Path, force: bool) -> None:
    files.refuse_overwrite(path, force)
    graph = Graph(OPSET_WITH_PATTERNS if model.inputs.tags else USUAL_OPSET)
    cells = _cells(graph, model.inputs)
    each = [logits for alike, _ in model.counted for logits in _logits(graph, alike, cells)]
    model.task.to_onnx(graph, each, np.array(model.counted_weights))
    with files.atomic(path) as file:
        file.write(graph.serialised())


def _cells(graph: Graph, inputs: Inputs) -> list[Node]:
    if inputs.image:
        return [graph.input("pixels", np.float32, *inputs.image)]
    names = [f"{column.name}_input" if column.name in _OUTPUTS else column.name for column in inputs.columns]
    kinds = [object if column.kind in ("category", "tags") else np.float64 for column in inputs.columns]
    cells = [graph("Unsqueeze", graph.input(name, kind), [1]) for name, kind in zip(names, kinds, strict=True)]
    return [_without_unknowns(graph, column, each) for column, each in zip(inputs.columns, cells, strict=True)]


def _without_unknowns(graph: Graph, column: Column, cells: Node) -> Node:
    """By data.missing."""
    if column.kind != "category" or not column.markers:
        return blanked(cells, column.stand_ins)
    marked = {form: 1 for form in spellings(column.markers) if column.is_marker(form)}
    return graph("Where", graph.look_up(cells, marked, UNSEEN) == 1, np.array([""], object), cells)


def _logits(graph: Graph, alike: Sequence[Member], cells: list[Node]) -> Iterator[Node]:
    if derivation := alike[0].encoder.derivation:
        cells = derivation.to_onnx(graph, cells)
    transforms = [transform for transform in alike[0].encoder.transforms if len(transform.sources)]
    x = graph.join([transform.to_onnx(graph, cells).astype(np.float32) for transform in transforms])
    return (member.to_onnx(graph, x).astype(np.float64) for member in alike)
