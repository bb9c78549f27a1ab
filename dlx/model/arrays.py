"""A model as named arrays: the contents of model.npz."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from ..data.columns import Inputs
from ..data.encoding.encoder import Encoder
from ..data.encoding.transforms import TRANSFORMS
from ..tasks import TASKS
from .members import MEMBERS
from .members.member import Member
from .model import Misses, Model
from .ranges import Ranges

DESCRIPTION = "description"  # JSON as bytes: all that is not an array
_TRANSFORM_NAMES = {transform: name for name, transform in TRANSFORMS.items()}


def to_arrays(model: Model) -> dict[str, np.ndarray]:
    """W1, b1, ... have a leading axis of members if several are alike. A transform's are such as numbers.center."""
    arrays: dict[str, np.ndarray] = {}
    groups = []
    for number, alike in enumerate(model.groups):
        described, of_group = _saved_group(alike)
        arrays |= _prefixed(_group_prefix(number), of_group)
        groups.append(described)
    if misses := model.misses:
        arrays |= _prefixed("ranges.", {name: np.asarray(value) for name, value in vars(misses.ranges).items()})
        arrays |= _prefixed("spread.", to_arrays(misses.guesser) if misses.guesser else {})
    described = {"inputs": asdict(model.inputs), "task": model.task.kind, **model.task.described()}
    return arrays | {DESCRIPTION: as_bytes(described | {"groups": groups, "weights": model.weights})}


def from_arrays(arrays: Mapping[str, np.ndarray]) -> Model:
    described = description(arrays)
    inputs, members = Inputs.from_description(described["inputs"]), []
    for number, group in enumerate(described["groups"]):
        members += _restored_group(inputs, group, saved_under(_group_prefix(number), arrays))
    task = TASKS[described["task"]].from_description(described)
    return Model(tuple(members), described["weights"], task, _misses(arrays))


def description(arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    return json.loads(arrays[DESCRIPTION].tobytes(), object_hook=_with_tuples)


def as_bytes(described: Mapping[str, Any]) -> np.ndarray:
    return np.frombuffer(json.dumps(described).encode(), np.uint8)


def _saved_group(alike: Sequence[Member]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    first, each = alike[0], [member.arrays() for member in alike]
    arrays = each[0] if len(alike) == 1 else {name: np.stack([learnt[name] for learnt in each]) for name in each[0]}
    transforms = {}
    for transform in first.encoder.transforms:
        name, state = _TRANSFORM_NAMES[type(transform)], transform.state()
        arrays |= _prefixed(f"{name}.", {key: value for key, value in state.items() if isinstance(value, np.ndarray)})
        transforms[name] = {key: value for key, value in state.items() if not isinstance(value, np.ndarray)}
    return {"kind": first.kind, "members": len(alike), "transforms": transforms} | first.description, arrays


def _restored_group(inputs: Inputs, group: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> list[Member]:
    states = group["transforms"].items()
    encoder = Encoder.of(
        inputs, [TRANSFORMS[name](**state, **saved_under(f"{name}.", arrays)) for name, state in states]
    )
    learnt = {name: values for name, values in arrays.items() if "." not in name and name != DESCRIPTION}
    count = group["members"]
    each = [learnt] if count == 1 else [{name: learnt[name][index] for name in learnt} for index in range(count)]
    return [MEMBERS[group["kind"]].restored(encoder, group, of_member) for of_member in each]


def _misses(arrays: Mapping[str, np.ndarray]) -> Misses | None:
    if not (ranges := saved_under("ranges.", arrays)):
        return None
    guesser = saved_under("spread.", arrays)
    state: dict[str, Any] = {name: values if values.ndim else values.item() for name, values in ranges.items()}
    return Misses(Ranges(**state), from_arrays(guesser) if guesser else None)


def _group_prefix(number: int) -> str:
    return f"group{number + 1}." if number else ""


def _prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {prefix + name: values for name, values in arrays.items()}


def saved_under(prefix: str, saved: Mapping[str, Any]) -> dict[str, Any]:
    """The entries whose names begin with it, less that beginning."""
    return {name.removeprefix(prefix): saved[name] for name in saved if name.startswith(prefix)}


def _with_tuples(mapping: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in mapping.items()}
