"""Gradient descent, for K networks of one plan at once."""

import math
from collections.abc import Sequence

import numpy as np

from .arrays import Array, zeros
from .batches import Batches
from .device import Device, Labels, Load
from .network import Network
from .optimizer import Optimizer
from .trainee import Trainee

_AVERAGED_EVERY = 4  # steps. Neighbouring steps differ little, and each look is a pass over θ


class Cohort:
    """The parameters and optimizer state of members that stand at the same step, along a leading axis."""

    def __init__(self, members: Sequence[Trainee], device: Device) -> None:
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

        self._step_values = zeros(xp, (self.batches.steps, len(self.optimizer.now) + 1), plan.dtype)
        loads, share = [Load(self._step_values[:, :-1], self.optimizer.now)], zeros(xp, (1,), plan.dtype)
        if plan.averaging:
            loads.append(Load(self._step_values[:, -1:], share))
        self._average = device.fused(_move_toward, self.predicting, self.theta, share)
        self._take_step = {
            rows: device.stepping([*backprop.loads, *loads], [*backprop.passes, *self.optimizer.operations])
            for rows, backprop in self.backprops.items()
        }

    def train_chunk(self) -> bool:
        """Take some steps. True if they ended an epoch. On a GPU they may still be running when it returns."""
        plan, state, per_epoch = self.plan, self.members[0].state, self.plan.steps_per_epoch
        done = state.epoch * per_epoch + state.position // plan.batch_size
        rows = self.batches.draw(state.position)
        firsts = range(0, rows, plan.batch_size)
        values = [self._values_after(done + batch) for batch in range(len(firsts))]
        self._step_values[: len(values)] = self.device.xp.asarray(np.array(values, plan.dtype))
        for batch, first in enumerate(firsts):
            self._take_step[min(plan.batch_size, rows - first)](batch)
            if values[batch][-1]:
                self._average()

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

    def _values_after(self, done: int) -> tuple[float, ...]:
        """For the step that follows this many: the optimizer's values, and then its share of the average."""
        plan = self.plan
        schedule = plan.schedule.factor(done, plan.steps_per_epoch, plan.epochs)
        return *self.optimizer.values_at(done + 1, schedule), self._share_of_average(done + 1) if plan.averaging else 0

    def _share_of_average(self, step: int) -> float:
        """It is a moving average, corrected as Adam's are, so that the starting weights play no part."""
        per_epoch = self.plan.steps_per_epoch
        stride = _AVERAGED_EVERY if per_epoch >= _AVERAGED_EVERY else 1
        decay = math.exp(-stride / (self.plan.averaging * per_epoch))
        return 0 if step % stride else (1 - decay) / (1 - decay ** (step // stride))


def _move_toward(average: Array, theta: Array, share: Array) -> None:
    average += share * (theta - average)


class Backprop:
    """From a batch of this many rows to the cohort's gradient: its `loads`, and then its `passes`."""

    def __init__(self, cohort: Cohort, rows: int) -> None:
        plan, device, xp, batches = cohort.plan, cohort.device, cohort.device.xp, cohort.batches
        self.device, settings = device, [member.hyperparameters for member in cohort.members]
        x_by_step, labels_by_step = batches.by_step(rows)
        y, weight = y_and_weight = zeros(xp, labels_by_step.shape[1:], plan.dtype)
        self.labels = Labels(y, weight, xp.asarray(np.array([each.label_smoothing for each in settings], plan.dtype)))
        self.loads = [Load(labels_by_step, y_and_weight)]
        self.x = batches.x  # a chunk of one batch is read where it lies
        if rows < batches.rows:
            self.x = zeros(xp, x_by_step.shape[1:], plan.dtype)
            self.loads.append(Load(x_by_step, self.x))

        keep_probs = np.array([each.keep_probs for each in settings]).T
        self.network = Network(plan.layout, cohort.theta, self.x, device, keep_probs)
        if batches.drops_units:
            self.loads.append(Load(batches.dropout_keys, self.network.dropout_keys))
        delta = zeros(xp, self.network.logits.shape, plan.dtype)
        self.passes = [
            *self.network.forward(training=True),
            device.output_delta(plan.objective, self.network.logits, self.labels, out=delta),
            *self.network.backward(delta, cohort.optimizer.gradient),
        ]

    def run(self, batch: int) -> None:
        """On the batch with this number in the drawn chunk, with no update."""
        self.device.stepping(self.loads, self.passes)(batch)
