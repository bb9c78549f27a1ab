"""Activation functions. To add one, write its two formulas and list it in ACTIVATIONS.

A formula is plain arithmetic on one number, with no `if`. The same function is compiled into the training loop,
applied to whole NumPy and CuPy arrays, and traced into ONNX. Write its constants as floats: 1.0 takes the
network's precision, while 1 would make the compiled loop widen to float64.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from numpy import expm1, maximum, minimum, tanh, where

from ..arrays import Value

LEAK = 0.01
GELU_SCALE, GELU_CUBIC = 2 * math.sqrt(2 / math.pi), 0.044715


@dataclass(frozen=True)
class Activation:
    value: Callable[[Value], Value]  # a = f(z)
    slope: Callable[[Value, Value], Value]  # f′(z), from z and a
    rectifier: bool = False  # silences half of its input
    kinked: bool = False  # not smooth at z = 0
    saturated_below: float = -math.inf  # a slope this small is on a flat end of the curve: 4% of the steepest


def relu(z: Value) -> Value:
    return maximum(z, 0.0)


def relu_slope(z: Value, a: Value) -> Value:
    return where(z > 0.0, 1.0, 0.0)


def leaky_relu(z: Value) -> Value:
    return maximum(z, LEAK * z)


def leaky_relu_slope(z: Value, a: Value) -> Value:
    return where(z > 0.0, 1.0, LEAK)


def elu(z: Value) -> Value:
    """z above 0, and eᶻ − 1 below."""
    return maximum(z, 0.0) + expm1(minimum(z, 0.0))


def elu_slope(z: Value, a: Value) -> Value:
    return minimum(a, 0.0) + 1.0


def tanh_slope(z: Value, a: Value) -> Value:
    return 1.0 - a * a


def sigmoid(z: Value) -> Value:
    """1/(1 + e⁻ᶻ), in a form that cannot overflow."""
    return 0.5 + 0.5 * tanh(0.5 * z)


def sigmoid_slope(z: Value, a: Value) -> Value:
    return a * (1.0 - a)


def gelu(z: Value) -> Value:
    """The usual tanh form."""
    return z * gelu_gate(z)


def gelu_gate(z: Value) -> Value:
    return sigmoid(GELU_SCALE * z * (1.0 + GELU_CUBIC * z * z))


def gelu_slope(z: Value, a: Value) -> Value:
    gate = gelu_gate(z)
    return gate + a * (1.0 - gate) * GELU_SCALE * (1.0 + 3.0 * GELU_CUBIC * z * z)


def silu(z: Value) -> Value:
    return z * sigmoid(z)


def silu_slope(z: Value, a: Value) -> Value:
    return a + sigmoid(z) * (1.0 - a)


def linear(z: Value) -> Value:
    return z


def linear_slope(z: Value, a: Value) -> Value:
    return 1.0


ACTIVATIONS = {
    "relu": Activation(relu, relu_slope, rectifier=True, kinked=True),
    "sigmoid": Activation(sigmoid, sigmoid_slope, saturated_below=0.01),
    "tanh": Activation(tanh, tanh_slope, saturated_below=0.04),
    "leaky_relu": Activation(leaky_relu, leaky_relu_slope, rectifier=True, kinked=True),
    "elu": Activation(elu, elu_slope, rectifier=True, kinked=True),
    "gelu": Activation(gelu, gelu_slope, rectifier=True),
    "silu": Activation(silu, silu_slope, rectifier=True),
    "linear": Activation(linear, linear_slope),
}
