"""The model as an ONNX graph: raw columns or pixels in, `prediction` and `probabilities` out."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from ... import __version__
from ...data.columns import UNSEEN, Column
from ...data.encoding import SOFT_CLIP, ImageEncoder, TableEncoder
from ...engine.activations import GELU_CUBIC, GELU_SCALE, LEAK
from ...errors import import_extra
from ...model import Model
from ...store import files

_OPSETS, _IR_VERSION = {"": 17, "ai.onnx.ml": 3}, 8


class Graph:
    def __init__(self) -> None:
        self.onnx = import_extra("onnx", "onnx", "--format onnx")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: list[Any] = []
        self.outputs: list[Any] = []

    def __call__(self, operator: str, *arguments: Any, domain: str = "", output: str = "", **attributes: Any) -> str:
        """Add a node, and return its output's name. Arguments that are not names become constants."""
        names = [argument if isinstance(argument, str) else self._constant(argument) for argument in arguments]
        output = output or f"dlx/{operator}{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def cast(self, value: str, dtype: Any) -> str:
        return self("Cast", value, to=self._type(dtype))

    def input(self, name: str, dtype: Any, *shape: int) -> str:
        self.inputs.append(self.onnx.helper.make_tensor_value_info(name, self._type(dtype), ["rows", *shape]))
        return name

    def output(self, name: str, value: str, dtype: Any, *shape: int) -> None:
        self("Identity", value, output=name)
        self.outputs.append(self.onnx.helper.make_tensor_value_info(name, self._type(dtype), ["rows", *shape]))

    def _constant(self, value: Any) -> str:
        self.constants.append(
            self.onnx.numpy_helper.from_array(np.asarray(value), f"dlx/constant{len(self.constants)}")
        )
        return self.constants[-1].name

    def _type(self, dtype: Any) -> int:
        return self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def write_onnx(model: Model, path: Path, force: bool) -> None:
    files.refuse_overwrite(path, force)
    g, encoder = Graph(), model.encoder
    x = _encode_images(g, encoder) if isinstance(encoder, ImageEncoder) else _encode_table(g, encoder)
    _decide(g, model, [_network(g, model, theta, x) for theta in model.thetas])
    helper = g.onnx.helper
    proto = helper.make_model(
        helper.make_graph(g.nodes, "dlx", g.inputs, g.outputs, g.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="dlx",
        producer_version=__version__,
    )
    with files.atomic(path) as file:
        file.write(proto.SerializeToString())


def _encode_images(g: Graph, encoder: ImageEncoder) -> str:
    pixels = g.input("pixels", np.float32, *(encoder.inputs.image or ()))
    return g("Flatten", g("Div", g("Sub", pixels, encoder.center.astype(np.float32)), encoder.scale.astype(np.float32)))


def _encode_table(g: Graph, encoder: TableEncoder) -> str:
    """TableEncoder.encode, in float64 like it."""
    names = [c.name + "_input" * (c.name in ("prediction", "probabilities")) for c in encoder.inputs.columns]
    kinds = (object if column.kind == "category" else np.float64 for column in encoder.inputs.columns)
    cells = [g("Unsqueeze", g.input(name, kind), [1]) for name, kind in zip(names, kinds, strict=True)]
    parts = []
    if len(encoder.numeric):
        raw = g("Concat", *(cells[index] for index in encoder.numeric), axis=1)
        missing = g("IsNaN", g.cast(raw, np.float32))
        x, flags = g("Where", missing, encoder.impute, raw), g.cast(missing, np.float64)
        z = g("Div", g("Sub", x, encoder.center), encoder.scale)
        parts.append(
            g("Div", z, g("Sqrt", g("Add", g("Div", g("Mul", z, z), SOFT_CLIP**2), 1.0))) if encoder.soft_clip else z
        )
        if len(encoder.flag_of):
            parts.append(g("Gather", flags, encoder.flag_of, axis=1))
        if len(encoder.bin_of):
            fill = g("Div", g("Sub", g("Gather", x, encoder.bin_of, axis=1), encoder.bin_low), encoder.bin_width)
            parts.append(g("Sub", g("Clip", fill, 0.0, 1.0), encoder.bin_center))
        if len(encoder.wave_of):
            turns = g("Add", g("Div", g("Gather", x, encoder.wave_of, axis=1), encoder.wave_period), encoder.wave_phase)
            known = g("Sub", 1.0, g("Gather", flags, encoder.wave_of, axis=1))
            parts.append(g("Mul", g("Sin", g("Mul", turns, 2 * math.pi)), known))
    for index, pooled in zip(encoder.categorical, encoder.pooled, strict=True):
        column = encoder.inputs.columns[index]
        if slots := [*range(len(column.levels)), *([UNSEEN] if pooled else [])]:
            keys = _spellings(column)
            codes = g(
                "LabelEncoder",
                cells[index],
                domain="ai.onnx.ml",
                keys_strings=list(keys),
                values_int64s=list(keys.values()),
                default_int64=UNSEEN,
            )
            parts.append(g.cast(g("Equal", codes, np.array(slots, np.int64)), np.float64))
    return g.cast(g("Concat", *parts, axis=1), np.float32)


def _spellings(column: Column) -> dict[str, int]:
    """ONNX cannot trim or fold text portably, so the usual ways to write each level are listed instead."""
    forms = [
        form
        for text in (*column.levels, *column.codes, "")
        for form in (text, text.upper(), text.title(), text.capitalize())
    ]
    forms += [f"{form}.0" for form in forms if form.isdigit()]
    forms = sorted({padded for form in forms for padded in (form, f" {form}", f"{form} ")})
    return dict(zip(forms, column.codes_of(forms).tolist(), strict=True))


def _network(g: Graph, model: Model, theta: np.ndarray, a: str) -> str:
    theta = theta.astype(np.float32)
    for W, b, name in zip(
        model.layout.weights(theta), model.layout.biases(theta), (*model.layout.activations, "linear"), strict=True
    ):
        a = _activate(g, name, g("Add", g("MatMul", a, W), b))
    return g.cast(a, np.float64)


def _activate(g: Graph, name: str, z: str) -> str:
    if name == "gelu":
        inner = g(
            "Mul",
            z,
            g("Add", g("Mul", g("Mul", z, z), np.float32(2 * GELU_SCALE * GELU_CUBIC)), np.float32(2 * GELU_SCALE)),
        )
        return g("Mul", z, g("Sigmoid", inner))
    if name == "leaky_relu":
        return g("LeakyRelu", z, alpha=LEAK)
    return z if name == "linear" else g(name.capitalize(), z)


def _decide(g: Graph, model: Model, members: list[str]) -> None:
    target, calibration = model.target, model.calibration
    if target.classes:
        members = [g("LogSoftmax", g("Mul", z, [0.0, 1.0]) if len(target.classes) == 2 else z, axis=1) for z in members]
    stacked = g("Concat", *(g("Unsqueeze", member, [0]) for member in members), axis=0)
    if not target.classes:
        mean = g("ReduceMean", stacked, axes=[0, 2], keepdims=0)
        g.output("prediction", g("Add", g("Mul", mean, target.scale), target.center), np.float64)
        return
    log_p = g("ReduceLogSumExp", stacked, axes=[0], keepdims=0)
    g.output(
        "prediction", g("Gather", np.array(target.classes, object), g("ArgMax", log_p, axis=1, keepdims=0)), object
    )
    scores = g("Add", g("Div", log_p, calibration.temperature), np.array(calibration.offsets or 0.0))
    g.output("probabilities", g("Softmax", scores, axis=1), np.float64, len(target.classes))
