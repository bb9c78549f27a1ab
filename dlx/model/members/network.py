"""A neural network as a member."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ...data.encoding.encoder import Encoder
from ...engine.arrays import Graph, Value
from ...engine.device import Device
from ...engine.layers import LAYERS, Dense
from ...engine.layers.layer import Layer
from ...engine.layout import Layout
from ...engine.predictor import Fill, Predictor
from .member import Member

_LAYER_NAMES = {layer: name for name, layer in LAYERS.items()}


@dataclass(frozen=True, eq=False)
class NetworkMember(Member):
    kind = "network"

    layout: Layout
    theta: np.ndarray  # (P,)

    @property
    def cost(self) -> int:
        return self.layout.cost

    @property
    def dtype(self) -> np.dtype:
        return self.theta.dtype

    @classmethod
    def logits_of(cls, alike: Sequence[Self], rows: int, fill: Fill, device: Device) -> np.ndarray:
        predictor = Predictor(alike[0].layout, alike[0].dtype, rows, device)
        return predictor.logits([device.xp.asarray(member.theta) for member in alike], np.arange(rows), fill)

    def factored(self) -> tuple[np.ndarray, Self] | None:
        first, *others = self.layout.layers
        if type(first) is not Dense or first.inputs < 2 * first.outputs:
            return None
        layout, arrays = Layout((replace(first, inputs=first.outputs), *others)), self.arrays()
        theta = _theta_of(layout, arrays | {"W1": np.eye(first.outputs, dtype=self.dtype)})
        return arrays["W1"], replace(self, layout=layout, theta=theta)

    def to_onnx(self, graph: Graph, x: Value) -> Value:
        for layer, parameters in zip(self.layout.layers, self.layout.by_layer(self.theta), strict=True):
            x = layer.to_onnx(graph, x, parameters)
        return x

    @property
    def description(self) -> dict[str, Any]:
        return {"layers": [{"kind": _LAYER_NAMES[type(layer)]} | vars(layer) for layer in self.layout.layers]}

    def arrays(self) -> dict[str, np.ndarray]:
        return self.layout.tensors(self.theta)

    @classmethod
    def restored(cls, encoder: Encoder, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        layout = Layout(tuple(_layer(**layer) for layer in description["layers"]))
        return cls(encoder, layout, _theta_of(layout, arrays))


def _theta_of(layout: Layout, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    theta = np.zeros(layout.size, arrays[layout.slots[0].name].dtype)
    for name, tensor in layout.tensors(theta).items():
        tensor[...] = arrays[name].reshape(tensor.shape)
    return theta


def _layer(kind: str, **settings: Any) -> Layer:
    return LAYERS[kind](**settings)
