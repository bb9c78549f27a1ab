"""From a layer's product z to its output a: batch norm if it has that, then the bias, the activation and dropout.

    y = γ·(z − μ)/√(σ² + ε) + b        a = mask ⊙ f(y)

While training, μ and σ² are each channel's over the batch (Ioffe and Szegedy, 2015). Afterwards they are running
means of those. The paper's β is called b here, since it is the layer's only bias.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from ..activations import ACTIVATIONS
from ..arrays import Array, Operation
from ..channels import Channel, Sweep, activated, deviations, differentiated, shifted
from .layer import Idle, Parameter, Role, Workspace

EPSILON = 1e-5
MOMENTUM = 0.1  # a batch's share of the running statistics
_FULL_SAY = 16  # values per channel. A batch of fewer, such as an epoch's last, gets a smaller share.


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
        work, sweep = self.work, self.work.device.sweep
        if training and self.uses_batch_statistics:
            yield self._center_on_first_values
            yield sweep(Sweep(deviations, self.z, self.constants, sums=self.sums))
            yield self._use_batch_statistics
        elif self.normalised:
            yield lambda: self._normalise_by(work.parameters["mean"], work.parameters["variance"])
        else:
            yield self._use_bias_alone
        yield sweep(Sweep(activated(self.f), self.z, self.constants, None, work.dropout if training else None, work.a))

    def backward(self) -> Iterator[Operation]:
        """From work.da to dz, and to the gradients of b and γ."""
        work, sweep = self.work, self.work.device.sweep
        back = Sweep(differentiated(self.f), self.z, self.constants, work.da, work.dropout)
        if self.uses_batch_statistics:  # each z moves μ and σ², so dz needs the sums first
            yield sweep(back._replace(sums=self.sums))
            yield self._allow_for_batch_statistics
            yield sweep(back._replace(out=self.dz))
        else:
            yield sweep(back._replace(out=self.dz, sums=self.sums))
        yield self._store_gradients

    def sides(self) -> Array:
        return self.work.a > 0 if self.f.kinked else None

    def idle(self) -> Idle:
        y = shifted(self._by_channel(), Channel(*self.constants[:, :, None]))
        return Idle.of(np.broadcast_to(self.f.slope(y, self.f.value(y)), y.shape), self.f)

    def adopt_statistics(self) -> None:
        """After a forward pass for predicting: make z's statistics the running ones, and keep the predictions."""
        own, z, scale = self.work.parameters, self._by_channel(), self.channel.scale
        mean, variance = z.mean(axis=1, dtype=np.float64), z.var(axis=1, dtype=np.float64)
        own["b"][...] += scale * (mean - own["mean"])
        own["gamma"][...] = scale * np.sqrt(variance + EPSILON)
        own["mean"][...], own["variance"][...] = mean, variance

    def _by_channel(self) -> Array:
        return self.z.reshape(len(self.z), self.count, self.channels)

    def _use_bias_alone(self) -> None:
        self.channel.scale[...] = 1
        self.channel.b[...] = self.work.parameters["b"]

    def _center_on_first_values(self) -> None:
        """Deviations from a value near the mean give the variance in one pass, without losing digits."""
        self.channel.center[...] = self.z[:, 0, : self.channels]

    def _use_batch_statistics(self) -> None:
        own, count = self.work.parameters, self.count
        deviation, square = self.sums / count
        mean = self.channel.center + deviation
        variance = self.work.device.xp.maximum(square - deviation * deviation, 0)
        self._normalise_by(mean, variance)
        share = MOMENTUM * min(1, count / _FULL_SAY)
        own["mean"][...] += share * (mean - own["mean"])
        own["variance"][...] += share * (variance * (count / (count - 1)) - own["variance"])

    def _normalise_by(self, mean: Array, variance: Array) -> None:
        xp, own = self.work.device.xp, self.work.parameters
        xp.sqrt(variance + EPSILON, out=self.spread)
        xp.divide(own["gamma"], self.spread, out=self.channel.scale)
        self.channel.center[...], self.channel.b[...] = mean, own["b"]

    def _allow_for_batch_statistics(self) -> None:
        self.channel.drift[...] = self.sums[0] / self.count
        self.channel.tilt[...] = self.sums[1] / (self.count * self.spread * self.spread)

    def _store_gradients(self) -> None:
        self.work.gradients["b"][...] = self.sums[0]
        if self.normalised:
            self.work.gradients["gamma"][...] = self.sums[1] / self.spread
