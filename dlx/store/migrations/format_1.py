"""Reading what format 1 wrote. Each file is brought up to date as it is read, and the run itself is left alone."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from ...engine.layout import Layout
from ...model.arrays import DESCRIPTION, as_bytes, description
from ...scoring.metrics import error_metric


def record(values: Any) -> Any:
    """A JSON record, which did not name its metric."""
    if isinstance(values, dict) and "task" in values:
        return {"metric": error_metric(values["task"]).name} | values
    return values


def model(arrays: Mapping[str, np.ndarray]) -> Mapping[str, np.ndarray]:
    """model.npz, which had layer sizes in place of layers, and one encoder in place of transforms."""
    described = description(arrays)
    if "layout" not in described:
        return arrays
    layout = described.pop("layout")
    for column in described["inputs"]["columns"]:
        column["format_1"] = True
    layers = [
        {"kind": "dense", "inputs": inputs, "outputs": outputs, "activation": activation}
        for (inputs, outputs), activation in zip(
            pairwise(layout["sizes"]), [*layout["activations"], "linear"], strict=True
        )
    ]
    upgraded = {f"{name}{number}": arrays[f"{name}{number}"] for number in range(1, len(layers) + 1) for name in "Wb"}
    transforms = _transforms(arrays, described["inputs"])
    for name, state in transforms.items():
        upgraded |= {f"{name}.{key}": state.pop(key) for key in list(state) if isinstance(state[key], np.ndarray)}
    group = {"members": len(arrays["W1"]) if arrays["W1"].ndim == 3 else 1, "transforms": transforms, "layers": layers}
    return upgraded | {DESCRIPTION: as_bytes(described | {"groups": [group]})}


def _transforms(old: Mapping[str, np.ndarray], inputs: dict[str, Any]) -> dict[str, dict[str, Any]]:
    if inputs["image"]:
        return {"images": {"shape": inputs["image"], "center": old["center"], "scale": old["scale"]}}
    numeric, categorical = old["numeric"], old["categorical"]  # the `_of` arrays are positions within `numeric`
    transforms: dict[str, dict[str, Any]] = {
        "numbers": {
            "columns": numeric,
            "impute": old["impute"],
            "center": old["center"],
            "scale": old["scale"],
            "soft_clip": bool(old["soft_clip"]),
            "flagged": numeric[old["flag_of"]],
        },
        "bins": {
            "columns": numeric[old["bin_of"]],
            "impute": old["impute"][old["bin_of"]],
            "low": old["bin_low"],
            "width": old["bin_width"],
            "mean_fill": old["bin_center"],
        },
        "dates": {"columns": numeric[old["wave_of"]], "period": old["wave_period"], "phase": old["wave_phase"]},
        "categories": {
            "columns": categorical,
            "levels": [inputs["columns"][index]["levels"] for index in categorical],
            "pooled": old["pooled"],
        },
    }
    return {name: state for name, state in transforms.items() if len(state["columns"])}


def dev_predictions(values: dict[str, Any]) -> dict[str, Any]:
    """dev_predictions.npz, which kept each row's held-out error alone. These predictions make the same errors."""
    y, errors = values["y"], values["held_out_errors"]
    alike = y + np.sqrt(errors) if y.dtype.kind == "f" else np.where(errors > 0, y == 0, y)
    return {"held_out_predictions": alike} | values


def learner(saved: dict[str, Any], layout: Layout) -> dict[str, Any]:
    """A member's part of checkpoint.npz, whose θ had the input scales after the biases rather than before them."""
    if (first := layout.slots[0]).name != "s1":
        return saved
    scales = next(slot for slot in layout.slots if slot.name == "b1").start - first.start

    def reordered(values: np.ndarray) -> np.ndarray:
        return np.concatenate([values[..., : first.start], np.roll(values[..., first.start :], scales, -1)], axis=-1)

    return saved | {name: reordered(saved[name]) for name in ("theta", "moments", "kept_theta")}
