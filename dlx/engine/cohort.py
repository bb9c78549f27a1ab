"""Gradient descent, for K networks of one plan at once."""

import math
from collections.abc import Sequence

import numpy as np

from .arrays import Array, Operation, run, zeros
from .batches import Batches
from .device import Device, Labels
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

        self._step_values = zeros(xp, (self.batches.steps, len(self.optimizer.now)), plan.dtype)
        self._loads = [self.batches.loading(self._step_values, self.optimizer.now)]
        self._shares = zeros(xp, (self.batches.steps,), plan.dtype)  # each step's, of the average
        if plan.averaging:
            share = zeros(xp, (1,), plan.dtype)
            self._loads.append(self.batches.loading(self._shares, share))
            self._average = device.fused(_move_toward, self.predicting, self.theta, share)
        self._steps = {rows: self._step(backprop) for rows, backprop in self.backprops.items()}
        self._chunks: dict[tuple[int, tuple[bool, ...]], Operation] = {}

    def train_chunk(self) -> bool:
        """Take some steps. True if they ended an epoch. On a GPU they may still be running when it returns."""
        plan, state = self.plan, self.members[0].state
        rows = self.batches.draw(state.position)
        self._take_steps(state.epoch * plan.steps_per_epoch + state.position // plan.batch_size, rows)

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

    def _take_steps(self, done: int, rows: int) -> None:
        """On the rows that were drawn, after `done` steps."""
        plan, per_epoch, xp = self.plan, self.plan.steps_per_epoch, self.device.xp
        steps = range(done, done + math.ceil(rows / plan.batch_size))
        values = [self.optimizer.values_at(t + 1, plan.schedule.factor(t, per_epoch, plan.epochs)) for t in steps]
        self._step_values[: len(steps)] = xp.asarray(np.array(values, plan.dtype))
        shares = [self._share_of_average(t + 1) if plan.averaging else 0 for t in steps]
        if plan.averaging:
            self._shares[: len(steps)] = xp.asarray(np.array(shares, plan.dtype))
        self._chunk(rows, tuple(map(bool, shares)))()

    def _step(self, backprop: Backprop) -> Operation:
        work = *self._loads, *backprop.loads, *backprop.passes, *self.optimizer.operations
        return self.device.in_turn([*work, self.device.fused(_advance, self.batches.cursor)])

    def _chunk(self, rows: int, averaged: tuple[bool, ...]) -> Operation:
        """The steps on this many rows, of which some are `averaged`. An epoch has only a few kinds of chunk."""
        if (rows, averaged) not in self._chunks:
            operations = []
            for first, averages in zip(range(0, rows, self.plan.batch_size), averaged, strict=True):
                step = self._steps[min(self.plan.batch_size, rows - first)]
                operations += [step, self._average] if averages else [step]
            self._chunks[rows, averaged] = self.device.in_turn(operations)
        return self._chunks[rows, averaged]

    def _share_of_average(self, step: int) -> float:
        """It is a moving average, corrected as Adam's are, so that the starting weights play no part."""
        per_epoch = self.plan.steps_per_epoch
        stride = _AVERAGED_EVERY if per_epoch >= _AVERAGED_EVERY else 1
        decay = math.exp(-stride / (self.plan.averaging * per_epoch))
        return 0 if step % stride else (1 - decay) / (1 - decay ** (step // stride))


def _advance(cursor: Array) -> None:
    cursor += 1


def _move_toward(average: Array, theta: Array, share: Array) -> None:
    average += share * (theta - average)


class Backprop:
    """From a batch of this many rows to the cohort's gradient: its `loads`, and then its `passes`."""

    def __init__(self, cohort: Cohort, rows: int) -> None:
        plan, device, xp, batches = cohort.plan, cohort.device, cohort.device.xp, cohort.batches
        self._cursor, settings = batches.cursor, [member.hyperparameters for member in cohort.members]
        self.x, self.loads = batches.inputs(rows)
        (y, weight), loading_labels = batches.labels(rows)
        self.loads.append(loading_labels)
        self.labels = Labels(y, weight, xp.asarray(np.array([each.label_smoothing for each in settings], plan.dtype)))

        keep_probs = np.array([each.keep_probs for each in settings]).T
        self.network = Network(plan.layout, cohort.theta, self.x, device, keep_probs)
        if batches.drops_units:
            self.loads.append(batches.loading(batches.dropout_keys, self.network.dropout_keys))
        delta = zeros(xp, self.network.logits.shape, plan.dtype)
        self.passes = [
            *self.network.forward(training=True),
            device.output_delta(plan.objective, self.network.logits, self.labels, out=delta),
            *self.network.backward(delta, cohort.optimizer.gradient),
        ]

    def run(self, batch: int) -> None:
        """On the batch with this number in the drawn chunk, with no update."""
        self._cursor[...] = batch
        run([*self.loads, *self.passes])
