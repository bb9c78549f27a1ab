"""A fitted model: preprocessing, networks and calibration. Everything it imports needs only NumPy."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from .data.columns import Column, Inputs
from .data.encoding import Encoder, ImageEncoder, TableEncoder
from .data.target import Target
from .engine.layout import Layout
from .engine.losses import Objective
from .engine.predictor import Predictor


@dataclass(frozen=True)
class Calibration:
    """Probabilities are softmax(log p / temperature + offsets). The offsets undo class weights."""

    temperature: float = 1.0
    offsets: tuple[float, ...] = ()

    def log_probabilities(self, objective: Objective, logits: np.ndarray) -> np.ndarray:
        scores = objective.log_probabilities(logits.astype(np.float64)) / self.temperature
        scores += self.offsets or 0
        return objective.log_probabilities(scores if objective.classes > 2 else scores[:, 1:] - scores[:, :1])


@dataclass(frozen=True, eq=False)
class Model:
    encoder: Encoder
    target: Target
    layout: Layout
    loss: str
    thetas: np.ndarray  # (members, P)
    calibration: Calibration = Calibration()

    @cached_property
    def objective(self) -> Objective:
        return Objective(len(self.target.classes), self.loss)

    def logits(self, values: np.ndarray) -> np.ndarray:
        """(rows, outputs) of the averaged prediction, for column values or pixels."""
        predictor = Predictor(self.layout, self.thetas.dtype, len(values))
        each = predictor.logits(
            list(self.thetas), np.arange(len(values)), lambda rows, out: self.encoder.encode(values[rows], out)
        )
        return self.objective.average(list(each))

    def predictions(self, logits: np.ndarray) -> np.ndarray:
        return self.target.restore(self.objective.decide(logits))

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """(rows, classes), calibrated."""
        return np.exp(self.calibration.log_probabilities(self.objective, logits))

    def to_arrays(self) -> dict[str, Any]:
        """The contents of model.npz. An ensemble's W1, b1, ... have a leading axis of members."""
        fitted = {field.name: getattr(self.encoder, field.name) for field in fields(self.encoder)}
        description = {
            "inputs": asdict(fitted.pop("inputs")),
            "target": asdict(self.target),
            "layout": {"sizes": self.layout.sizes, "activations": self.layout.activations},
            "loss": self.loss,
            "calibration": asdict(self.calibration),
        }
        text = np.frombuffer(json.dumps(description).encode(), np.uint8)
        tensors = self.layout.tensors(self.thetas if len(self.thetas) > 1 else self.thetas[0])
        return tensors | {name: np.asarray(values) for name, values in fitted.items()} | {"description": text}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Model":
        description = json.loads(arrays["description"].tobytes(), object_hook=_with_tuples)
        columns = tuple(Column(**column) for column in description["inputs"]["columns"])
        inputs = Inputs(columns, description["inputs"]["image"])
        kind: Any = ImageEncoder if inputs.image else TableEncoder
        encoder = kind(inputs, *(arrays[field.name] for field in fields(kind)[1:]))
        layout, first = Layout(**description["layout"]), arrays["W1"]
        thetas = np.zeros((len(first) if first.ndim == 3 else 1, layout.size), first.dtype)
        for name, tensor in layout.tensors(thetas).items():
            tensor[...] = arrays[name].reshape(tensor.shape)
        target, calibration = Target(**description["target"]), Calibration(**description["calibration"])
        return cls(encoder, target, layout, description["loss"], thetas, calibration)


def _with_tuples(mapping: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in mapping.items()}
