"""The model as an ONNX file: raw columns or pixels in, `prediction` and `probabilities` out."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..data.columns import Inputs
from ..model.head import Head
from ..model.model import Model, Networks
from ..store import files
from .onnx_graph import Graph, Node

_OUTPUTS = ("prediction", "probabilities")


def write_onnx(model: Model, path: Path, force: bool) -> None:
    files.refuse_overwrite(path, force)
    graph = Graph()
    cells = _cells(graph, model.inputs)
    _decide(graph, model.head, [logits for group in model.groups for logits in _logits(graph, group, cells)])
    with files.atomic(path) as file:
        file.write(graph.serialised())


def _cells(graph: Graph, inputs: Inputs) -> list[Node]:
    if inputs.image:
        return [graph.input("pixels", np.float32, *inputs.image)]
    names = [f"{column.name}_input" if column.name in _OUTPUTS else column.name for column in inputs.columns]
    kinds = [object if column.kind == "category" else np.float64 for column in inputs.columns]
    return [graph("Unsqueeze", graph.input(name, kind), [1]) for name, kind in zip(names, kinds, strict=True)]


def _logits(graph: Graph, group: Networks, cells: list[Node]) -> Iterator[Node]:
    transforms = [transform for transform in group.encoder.transforms if len(transform.sources)]
    x = graph.join([transform.to_onnx(graph, cells).astype(np.float32) for transform in transforms])
    for theta in group.thetas:
        a = x
        for layer, parameters in zip(group.layout.layers, group.layout.by_layer(theta), strict=True):
            a = layer.to_onnx(graph, a, parameters)
        yield a.astype(np.float64)


def _decide(graph: Graph, head: Head, members: list[Node]) -> None:
    target, calibration = head.target, head.calibration
    if target.classes:
        members = [graph("LogSoftmax", z * [0, 1] if len(target.classes) == 2 else z, axis=1) for z in members]
    stacked = graph("Concat", *(graph("Unsqueeze", member, [0]) for member in members), axis=0)
    if not target.classes:
        graph.output("prediction", head.values(graph("ReduceMean", stacked, axes=[0, 2], keepdims=0)))
        return
    log_p = graph("ReduceLogSumExp", stacked, axes=[0], keepdims=0)
    probabilities = graph("Softmax", log_p / calibration.temperature + (calibration.offsets or 0.0), axis=1)
    merits = head.rule.merits(probabilities, len(target.classes)) if head.rule else log_p
    decided = graph("ArgMax", merits, axis=1, keepdims=0)
    graph.output("prediction", graph("Gather", np.array(target.classes, object), decided, dtype=object))
    graph.output("probabilities", probabilities, len(target.classes))
