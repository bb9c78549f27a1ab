"""Starting weights."""

from collections.abc import Callable

import numpy as np

from .formulas.activations import ACTIVATIONS
from .layers.layer import Normal
from .layout import Layout

VARIANCES: dict[str, Callable[[int, int], float]] = {
    "he": lambda fan_in, fan_out: 2 / fan_in,
    "xavier": lambda fan_in, fan_out: 1 / fan_in,
    "bengio": lambda fan_in, fan_out: 2 / (fan_in + fan_out),
    "truncated_normal": lambda fan_in, fan_out: 1 / fan_in,
    "normal": lambda fan_in, fan_out: 1.0,
    "zeros": lambda fan_in, fan_out: 0.0,
}
LIBRARY_NAMES = {"lecun": "xavier", "glorot": "bengio"}


def suited_initializer(activation: str) -> str:
    """A rectifier silences half of its input, which He's factor of 2 makes up for."""
    return "he" if ACTIVATIONS[activation].rectifier else "xavier"


def initial_weights(layout: Layout, name: str, gain: float, zero_output: bool, rng: np.random.Generator) -> np.ndarray:
    """θ (P,). With `auto` for a name, each weight takes the rule that its layer asks for."""
    theta = np.zeros(layout.size)
    for slot in layout.slots:
        tensor, suited = slot.view(theta), slot.parameter.initializer
        if not isinstance(suited, str):
            tensor[...] = rng.normal(0, suited.deviation, tensor.shape) if isinstance(suited, Normal) else suited
            continue
        rule = suited if name == "auto" else LIBRARY_NAMES.get(name, name)
        rng.standard_normal(out=tensor)
        while rule == "truncated_normal" and (outside := np.abs(tensor) > 2).any():
            tensor[outside] = rng.standard_normal(outside.sum())
        fan_out = tensor.shape[-1]
        tensor *= gain * VARIANCES[rule](tensor.size // fan_out, fan_out) ** 0.5
    if zero_output:
        layout.weights(theta)[-1][...] = 0
    return theta
