"""Starting weights."""

from collections.abc import Callable

import numpy as np

from .activations import RECTIFIERS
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
    return "he" if activation in RECTIFIERS else "xavier"


def initial_weights(layout: Layout, name: str, gain: float, zero_output: bool, rng: np.random.Generator) -> np.ndarray:
    """θ (P,), with biases at zero."""
    theta = np.zeros(layout.size)
    # The output layer has no activation of its own, and follows the one before it.
    activations = (*layout.activations, layout.activations[-1] if layout.activations else "linear")
    for W, activation in zip(layout.weights(theta), activations, strict=True):
        rule = suited_initializer(activation) if name == "auto" else LIBRARY_NAMES.get(name, name)
        rng.standard_normal(out=W)
        while rule == "truncated_normal" and (outside := np.abs(W) > 2).any():
            W[outside] = rng.standard_normal(outside.sum())
        W *= gain * VARIANCES[rule](*W.shape) ** 0.5
    if zero_output:
        layout.weights(theta)[-1][...] = 0
    return theta
