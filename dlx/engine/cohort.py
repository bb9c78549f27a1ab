"""Gradient descent, for K networks of one plan at once."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from .arrays import Operation, zeros
from .batches import Batches
from .device import Device, Labels
from .member import Member
from .network import Network
from .optimizer import Optimizer

_AVERAGED_EVERY = 4  # steps. Neighbouring steps differ little, and each look is a pass over θ


class Cohort:
    """The parameters and optimizer state of members that stand at the same step, along a leading axis."""

    def __init__(self, members: Sequence[Member], device: Device) -> None:
        self.members, self.plan, self.device = members, members[0].plan, device
        xp, plan = device.xp, self.plan
        self.theta = zeros(xp, (len(members), plan.layout.size), plan.dtype)
        self.optimizer = Optimizer(plan, [member.hyperparameters for member in members], self.theta, device)
        for index, member in enumerate(members):
            self.theta[index] = xp.asarray(member.state.theta)
            if member.state.moments is not None:
                self.optimizer.moments[:, index] = xp.asarray(member.state.moments)
        self.predicting = self.theta  # the weights that are measured and kept
        if plan.averaging:
            self.predicting = xp.asarray(np.array([member.state.predicting for member in members]))
        self.batches = Batches(members, device)
        sizes = {plan.batch_size, plan.rows % plan.batch_size} - {0}  # the last batch may be short
        self.backprops = {rows: Backprop(self, rows) for rows in sizes}

    def train_chunk(self) -> bool:
        """Take some steps. True if they ended an epoch."""
        plan, state, per_epoch = self.plan, self.members[0].state, self.plan.steps_per_epoch
        step = state.epoch * per_epoch + state.position // plan.batch_size
        rows = self.batches.draw(state.position)
        for batch, first in enumerate(range(0, rows, plan.batch_size)):
            self.backprops[min(plan.batch_size, rows - first)].run(batch)
            self.optimizer.step(step + 1, plan.schedule.factor(step, per_epoch, plan.epochs))
            step += 1
            if plan.averaging and (step % _AVERAGED_EVERY == 0 or per_epoch < _AVERAGED_EVERY):
                self._average(step)

        epochs_ended, position = divmod(state.position + rows, plan.rows)
        epoch = state.epoch + epochs_ended
        for member in self.members:
            member.state.epoch, member.state.position = epoch, position
        return epochs_ended > 0

    def overflowed(self) -> np.ndarray:
        """A boolean per member. NaN anywhere reaches the last layer's biases within a step."""
        return ~np.isfinite(self.device.to_host(self.plan.layout.slots[-1].view(self.theta))).all(axis=1)

    def weights_of(self, index: int) -> np.ndarray:
        return self.device.to_host(self.predicting[index]).copy()

    def save_states(self) -> None:
        """Bring each member's State up to date."""
        for index, member in enumerate(self.members):
            member.state.theta = self.device.to_host(self.theta[index]).copy()
            member.state.average = self.weights_of(index) if self.plan.averaging else None
            member.state.moments = self.device.to_host(self.optimizer.moments[:, index]).copy()

    def _average(self, step: int) -> None:
        """An exponential moving average, corrected as Adam's are, so that the starting weights play no part."""
        per_epoch = self.plan.steps_per_epoch
        stride = _AVERAGED_EVERY if per_epoch >= _AVERAGED_EVERY else 1
        decay = math.exp(-stride / (self.plan.averaging * per_epoch))
        self.predicting += (1 - decay) / (1 - decay ** (step // stride)) * (self.theta - self.predicting)


class Backprop:
    """From a batch of this many rows to the cohort's gradient."""

    def __init__(self, cohort: Cohort, rows: int) -> None:
        plan, device, xp, self.batches = cohort.plan, cohort.device, cohort.device.xp, cohort.batches
        self.rows, members = rows, len(cohort.members)
        each = [member.hyperparameters for member in cohort.members]
        # A chunk of one batch is read where it lies.
        self.x = (
            self.batches.x if rows == self.batches.rows else zeros(xp, (members, rows, plan.layout.inputs), plan.dtype)
        )
        self.y_and_weight = zeros(xp, (2, members, rows), plan.dtype)
        y, weight = self.y_and_weight
        self.labels = Labels(y, weight, xp.asarray(np.array([own.label_smoothing for own in each], plan.dtype)))
        self.network = Network(plan.layout, cohort.theta, self.x, device, np.array([own.keep_probs for own in each]).T)

        delta = zeros(xp, self.network.logits.shape, plan.dtype)
        self.passes = [
            *self.network.forward(training=True),
            device.output_delta(plan.objective, self.network.logits, self.labels, out=delta),
            *self.network.backward(delta, cohort.optimizer.gradient),
        ]
        self._steps: dict[int, list[Operation]] = {}

    def run(self, batch: int) -> None:
        """On the batch with this number in the drawn chunk."""
        if batch not in self._steps:
            self._steps[batch] = self._loading(batch) + self.passes
        for operation in self._steps[batch]:
            operation()

    def _loading(self, batch: int) -> list[Operation]:
        batches, first = self.batches, batch * self.batches.plan.batch_size
        rows = slice(first, first + self.rows)
        copies = [(self.y_and_weight, batches.labels[:, :, rows])]
        if self.x is not batches.x:
            copies.append((self.x, batches.x[:, rows]))
        if batches.drops_units:
            copies.append((self.network.dropout_keys, batches.dropout_keys[batch]))
        return [partial(out.__setitem__, ..., values) for out, values in copies]
