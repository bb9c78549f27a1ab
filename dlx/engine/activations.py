"""Activation functions. Each turns z into a = f(z) in place, and writes f′(z) into `slope` for the way back."""

import math
from collections.abc import Callable

from .arrays import Array, Namespace

LEAK = 0.01
GELU_SCALE, GELU_CUBIC = math.sqrt(2 / math.pi), 0.044715


def relu(xp: Namespace, z: Array, slope: Array) -> None:
    """a = max(z, 0), which is z·f′(z)."""
    slope[...] = z > 0
    z *= slope


def leaky_relu(xp: Namespace, z: Array, slope: Array) -> None:
    """a = z above 0, and 0.01·z below."""
    slope[...] = z > 0
    slope *= 1 - LEAK
    slope += LEAK
    z *= slope


def elu(xp: Namespace, z: Array, slope: Array) -> None:
    """a = z above 0, and eᶻ − 1 below. f′ = exp(min(z, 0))."""
    xp.multiply(z, z < 0, out=slope)
    z -= slope
    xp.exp(slope, out=slope)
    z += slope - 1


def tanh(xp: Namespace, z: Array, slope: Array) -> None:
    """f′ = 1 − a²."""
    xp.tanh(z, out=z)
    xp.square(z, out=slope)
    xp.subtract(1, slope, out=slope)


def sigmoid(xp: Namespace, z: Array, slope: Array) -> None:
    """a = 1/(1 + e⁻ᶻ). f′ = a(1 − a)."""
    logistic(xp, z)
    xp.subtract(1, z, out=slope)
    slope *= z


def gelu(xp: Namespace, z: Array, slope: Array) -> None:
    """a = z·σ(u), with u = 2√(2/π)·(z + 0.044715·z³): the usual tanh form. f′ = σ + a·(1 − σ)·u′."""
    xp.square(z, out=slope)
    gate = slope * (2 * GELU_SCALE * GELU_CUBIC)
    gate += 2 * GELU_SCALE
    gate *= z
    logistic(xp, gate)
    z *= gate
    slope *= 6 * GELU_SCALE * GELU_CUBIC
    slope += 2 * GELU_SCALE
    slope *= z
    slope *= 1 - gate
    slope += gate


def linear(xp: Namespace, z: Array, slope: Array) -> None:
    slope.fill(1)


def logistic(xp: Namespace, z: Array) -> None:
    """σ(z) in place, as (1 + tanh(z/2))/2, which cannot overflow."""
    z *= 0.5
    xp.tanh(z, out=z)
    z *= 0.5
    z += 0.5


ACTIVATIONS: dict[str, Callable[[Namespace, Array, Array], None]] = {
    function.__name__: function for function in (relu, leaky_relu, elu, tanh, sigmoid, gelu, linear)
}
RECTIFIERS = frozenset({"relu", "leaky_relu", "elu", "gelu"})
KINKED = frozenset({"relu", "leaky_relu", "elu"})  # not smooth at z = 0
