"""Reading what format 3 wrote. It had networks alone, one description for both tasks, and no schema."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...model.arrays import DESCRIPTION, as_bytes, description
from .old_readings import FORMAT_1_RULES, FORMAT_3_RULES

_NUMBER_ENCODING = {"least": None, "log_shift": None, "log_floor": 1.0}


def model(arrays: Mapping[str, np.ndarray]) -> Mapping[str, np.ndarray]:
    """model.npz, and the small model inside it that guesses a regression's misses."""
    described = {
        name: _described(description({DESCRIPTION: arrays[name]})) for name in arrays if name.endswith(DESCRIPTION)
    }
    return {**arrays, **{name: as_bytes(values) for name, values in described.items()}}


def _described(old: dict[str, Any]) -> dict[str, Any]:
    if "task" in old:
        return old
    inputs, calibration = old["inputs"], old["calibration"]
    first_release = [column.pop("format_1", False) for column in inputs["columns"]]
    for column, padding_matters in zip(inputs["columns"], first_release, strict=True):
        column["padding_matters"] = padding_matters
    rules = FORMAT_1_RULES if any(first_release) else FORMAT_3_RULES
    factor, members = calibration.pop("factor", 1.0), sum(group["members"] for group in old["groups"])
    classes = bool(old["target"]["classes"])
    return old | {
        "inputs": {"pretrained": None} | inputs | {"rules": rules},
        "task": "classification" if classes else "regression",
        "target": _NUMBER_ENCODING | old["target"],
        "calibration": calibration if classes else {"factor": factor},
        "rule": old.get("rule"),
        "groups": [{"kind": "network"} | group for group in old["groups"]],
        "weights": [1 / members] * members,
    }


def checkpoint(history: list[Any], learners: list[dict[str, Any]]) -> dict[str, Any]:
    by_key = {f"networks/{index}/{key}": saved[key] for index, saved in enumerate(learners) for key in saved}
    return {"networks/history": history} | by_key
