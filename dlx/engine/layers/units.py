"""From a layer's product z to its output a: batch norm if it has that, then the bias, the activation and dropout.

    y = γ·(z − μ)/√(σ² + ε) + b        a = mask ⊙ f(y)

While training, μ and σ² are each channel's over the batch (Ioffe and Szegedy, 2015). Afterwards they are running
means of those. The paper's β is called b here, since it is the layer's only bias.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy import divide, maximum, sqrt

from ..arrays import Array, Operation
from ..formulas.activations import ACTIVATIONS
from ..formulas.channels import Channel, Sweep, activated, deviations, differentiated, shifted
from .layer import Idle, Parameter, Role, Workspace

EPSILON = 1e-5
MOMENTUM = 0.1  # a batch's share of the running statistics
_FULL_SAY = 16  # values per channel. A batch of fewer, such as an epoch's last, gets a smaller share.

Pair = tuple[Array, Array]


def norm_parameters(channels: int) -> tuple[Parameter, ...]:
    return (
        Parameter("gamma", (channels,), Role.BIAS, 1.0),
        Parameter("mean", (channels,), Role.STATE),
        Parameter("variance", (channels,), Role.STATE, 1.0),
    )


def scale_and_shift(parameters: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Once training is over, batch norm and the bias are y = z·scale + shift."""
    scale = parameters["gamma"] / np.sqrt(parameters["variance"] + EPSILON)
    return scale, parameters["b"] - parameters["mean"] * scale


class Units:
    """The operations between z and a in one workspace. It is normalised if its parameters include batch norm's."""

    def __init__(self, work: Workspace, activation: str) -> None:
        self.work, self.f, self.normalised = work, ACTIVATIONS[activation], "gamma" in work.parameters
        members, self.channels = work.parameters["b"].shape
        self.count = work.a[0].size // self.channels  # values per channel in a batch
        self.z = work.buffer("z", like=work.a)
        self.constants = work.buffer("constants", like=work.a, shape=(len(Channel._fields), members, self.channels))
        self.sums = work.buffer("sums", like=work.a, shape=(2, members, self.channels))
        self.spread = work.buffer("spread", like=work.parameters["b"])  # √(σ² + ε)
        self.channel = Channel(*self.constants)

    @property
    def dz(self) -> Array:
        return self.work.buffer("dz", like=self.z)

    @property
    def uses_batch_statistics(self) -> bool:
        """While training. A lone value has no variance, so it is normalised by the running statistics."""
        return self.normalised and self.count > 1

    def forward(self, training: bool) -> Iterator[Operation]:
        """From z to work.a."""
        work, device, channel, parameters = self.work, self.work.device, self.channel, self.work.parameters
        if self.normalised:
            learnt = parameters["gamma"], parameters["b"]
            running = parameters["mean"], parameters["variance"]
        if training and self.uses_batch_statistics:
            # Deviations from a value near the mean give the variance in one pass, without losing digits.
            yield device.copy(self.z[:, 0, : self.channels], channel.center)
            yield device.sweep(Sweep(deviations, self.z, self.constants, sums=self.sums))
            batch = _Batch(self.sums[0], self.sums[1], float(self.count), MOMENTUM * min(1.0, self.count / _FULL_SAY))
            yield device.fused(_use_batch_statistics, batch, running, learnt, channel, self.spread)
        elif self.normalised:
            yield device.fused(_normalise_by, running, learnt, channel, self.spread)
        else:
            yield device.fused(_use_bias_alone, parameters["b"], channel)
        dropout = work.dropout if training else None
        yield device.sweep(Sweep(activated(self.f), self.z, self.constants, None, dropout, work.a))

    def backward(self) -> Iterator[Operation]:
        """From work.da to dz, and to the gradients of b and γ."""
        work, device, (db, d_scale) = self.work, self.work.device, self.sums
        back = Sweep(differentiated(self.f), self.z, self.constants, work.da, work.dropout)
        if self.uses_batch_statistics:  # each z moves μ and σ², so dz needs the sums first
            yield device.sweep(back._replace(sums=self.sums))
            yield device.fused(_allow_for_batch_statistics, db, d_scale, float(self.count), self.spread, self.channel)
            yield device.sweep(back._replace(out=self.dz))
        else:
            yield device.sweep(back._replace(out=self.dz, sums=self.sums))
        yield device.copy(db, work.gradients["b"])
        if self.normalised:
            yield device.fused(divide, d_scale, self.spread, work.gradients["gamma"])

    def sides(self) -> Array:
        return self.work.a > 0 if self.f.kinked else None

    def idle(self) -> Idle:
        y = shifted(self._by_channel(), Channel(*self.constants[:, :, None]))
        return Idle.of(np.broadcast_to(self.f.slope(y, self.f.value(y)), y.shape), self.f)

    def adopt_statistics(self) -> None:
        """After a forward pass for predicting: make z's statistics the running ones, and keep the predictions."""
        parameters, z, scale = self.work.parameters, self._by_channel(), self.channel.scale
        mean, variance = z.mean(axis=1, dtype=np.float64), z.var(axis=1, dtype=np.float64)
        parameters["b"][...] += scale * (mean - parameters["mean"])
        parameters["gamma"][...] = scale * np.sqrt(variance + EPSILON)
        parameters["mean"][...], parameters["variance"][...] = mean, variance

    def _by_channel(self) -> Array:
        return self.z.reshape(len(self.z), self.count, self.channels)


class _Batch(NamedTuple):
    deviations: Array  # from the channel's center, summed
    squares: Array  # of those, summed
    size: float  # values per channel
    share: float  # of the running statistics


def _use_bias_alone(b: Array, channel: Channel) -> None:
    channel.scale[...], channel.b[...] = 1.0, b


def _use_batch_statistics(batch: _Batch, running: Pair, learnt: Pair, channel: Channel, spread: Array) -> None:
    deviation, (running_mean, running_variance) = batch.deviations / batch.size, running
    mean = channel.center + deviation
    variance = maximum(batch.squares / batch.size - deviation * deviation, 0.0)
    _normalise_by((mean, variance), learnt, channel, spread)
    running_mean += batch.share * (mean - running_mean)
    running_variance += batch.share * (variance * (batch.size / (batch.size - 1.0)) - running_variance)


def _normalise_by(statistics: Pair, learnt: Pair, channel: Channel, spread: Array) -> None:
    (mean, variance), (gamma, b) = statistics, learnt
    sqrt(variance + EPSILON, out=spread)
    divide(gamma, spread, out=channel.scale)
    channel.center[...], channel.b[...] = mean, b


def _allow_for_batch_statistics(db: Array, d_scale: Array, count: float, spread: Array, channel: Channel) -> None:
    channel.drift[...] = db / count
    channel.tilt[...] = d_scale / (count * spread * spread)
