"""A model as named arrays: the contents of model.npz."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from ..data.columns import Column, Inputs, Pretrained
from ..data.encoder import Encoder
from ..data.target import Target
from ..data.transforms import TRANSFORMS
from ..engine.layers import LAYERS
from ..engine.layout import Layout
from .head import Calibration, Head
from .model import Model, Networks, Spread
from .ranges import Ranges
from .rule import Rule

DESCRIPTION = "description"  # JSON as bytes: all that is not an array
_LAYER_NAMES = {kind: name for name, kind in LAYERS.items()}
_TRANSFORM_NAMES = {kind: name for name, kind in TRANSFORMS.items()}


def to_arrays(model: Model) -> dict[str, np.ndarray]:
    """W1, b1, ... have a leading axis of members if there are several. A transform's are such as numbers.center."""
    arrays: dict[str, np.ndarray] = {}
    groups = []
    for number, group in enumerate(model.groups):
        own = group.layout.tensors(group.thetas if len(group.thetas) > 1 else group.thetas[0])
        transforms = {}
        for transform in group.encoder.transforms:
            name, state = _TRANSFORM_NAMES[type(transform)], transform.state()
            own |= {f"{name}.{key}": value for key, value in state.items() if isinstance(value, np.ndarray)}
            transforms[name] = {key: value for key, value in state.items() if not isinstance(value, np.ndarray)}
        layers = [{"kind": _LAYER_NAMES[type(layer)]} | asdict(layer) for layer in group.layout.layers]
        groups.append({"members": len(group.thetas), "transforms": transforms, "layers": layers})
        arrays |= {_prefix(number) + name: values for name, values in own.items()}
    described = {"inputs": asdict(model.inputs), **asdict(model.head), "groups": groups}
    if spread := model.spread:
        arrays |= {f"ranges.{name}": np.asarray(value) for name, value in vars(spread.ranges).items()}
        arrays |= {f"spread.{name}": own for name, own in (to_arrays(spread.guesser) if spread.guesser else {}).items()}
    return arrays | {DESCRIPTION: as_bytes(described)}


def from_arrays(arrays: Mapping[str, np.ndarray]) -> Model:
    described = description(arrays)
    inputs = _inputs(described["inputs"])
    groups = (_group(inputs, own, _under(_prefix(number), arrays)) for number, own in enumerate(described["groups"]))
    rule = Rule(**described["rule"]) if described.get("rule") else None
    head = Head(Target(**described["target"]), described["loss"], Calibration(**described["calibration"]), rule)
    return Model(tuple(groups), head, _spread(arrays))


def description(arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    return json.loads(arrays[DESCRIPTION].tobytes(), object_hook=_with_tuples)


def as_bytes(described: Mapping[str, Any]) -> np.ndarray:
    return np.frombuffer(json.dumps(described).encode(), np.uint8)


def _inputs(described: dict[str, Any]) -> Inputs:
    described["columns"] = tuple(Column(**own) for own in described["columns"])
    described["pretrained"] = Pretrained(**own) if (own := described.get("pretrained")) else None
    return Inputs(**described)


def _group(inputs: Inputs, described: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> Networks:
    transforms = [
        TRANSFORMS[name](**state, **_under(f"{name}.", arrays)) for name, state in described["transforms"].items()
    ]
    layout = Layout(tuple(LAYERS[layer.pop("kind")](**layer) for layer in described["layers"]))
    thetas = np.zeros((described["members"], layout.size), arrays[layout.slots[0].name].dtype)
    for name, tensor in layout.tensors(thetas).items():
        tensor[...] = arrays[name].reshape(tensor.shape)
    return Networks(Encoder.of(inputs, transforms), layout, thetas)


def _spread(arrays: Mapping[str, np.ndarray]) -> Spread | None:
    if not (ranges := _under("ranges.", arrays)):
        return None
    guesser = _under("spread.", arrays)
    own: dict[str, Any] = {name: values if values.ndim else values.item() for name, values in ranges.items()}
    return Spread(Ranges(**own), from_arrays(guesser) if guesser else None)


def _prefix(group: int) -> str:
    return f"group{group + 1}." if group else ""


def _under(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}


def _with_tuples(mapping: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in mapping.items()}
