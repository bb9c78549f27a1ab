"""What follows a convolution or a normalised product, as formulas of one value and of its channel's constants.

Each formula gives a result, and two terms to be summed over the channel. A `Sweep` keeps whichever it needs.
A dense layer's units are its channels.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from ..arrays import Array, Value
from .activations import Activation
from .dropout import Dropout


class Channel(NamedTuple):
    """y = (z − center)·scale + b. Without batch norm, scale is 1 and only b is not 0."""

    center: Value
    scale: Value  # γ/σ
    b: Value
    drift: Value  # the part of dy that only moves the batch's mean
    tilt: Value  # the part that only changes its variance, per unit of z − center


Terms = tuple[Value, Value, Value]
Formula = Callable[[Value, Value, Value, Channel], Terms]  # of z, da, the dropout mask and the channel


class Sweep(NamedTuple):
    """One pass of a formula over z (K, rows, positions·channels)."""

    formula: Formula
    z: Array
    constants: Array  # (the fields of Channel, K, channels)
    da: Array = None  # like z
    dropout: Dropout | None = None
    out: Array = None  # like z, for the results
    sums: Array = None  # (2, K, channels), for the terms


def deviations(z: Value, da: Value, kept: Value, channel: Channel) -> Terms:
    deviation = z - channel.center
    return z, deviation, deviation * deviation


def shifted(z: Value, channel: Channel) -> Value:
    return (z - channel.center) * channel.scale + channel.b


@cache
def activated(activation: Activation) -> Formula:
    f = activation.value

    def activated(z: Value, da: Value, kept: Value, channel: Channel) -> Terms:
        return kept * f(shifted(z, channel)), z, z

    return activated


@cache
def differentiated(activation: Activation) -> Formula:
    f, f_slope = activation.value, activation.slope

    def differentiated(z: Value, da: Value, kept: Value, channel: Channel) -> Terms:
        """dz, and the terms of db and of dscale. Working y out again is quicker than keeping its slope."""
        y, deviation = shifted(z, channel), z - channel.center
        dy = da * kept * f_slope(y, f(y))
        return channel.scale * (dy - channel.drift - deviation * channel.tilt), dy, dy * deviation

    return differentiated
