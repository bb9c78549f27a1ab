"""The rows, labels and dropout keys of the coming steps, drawn a chunk of steps at a time to save calls."""

import math
from collections.abc import Sequence

import numpy as np

from .arrays import Array, zeros
from .device import Device
from .trainee import Trainee

_MOST_STEPS = 256


class Batches:
    def __init__(self, members: Sequence[Trainee], device: Device) -> None:
        self.members, self.device, self.plan = members, device, members[0].plan
        xp, plan, layout = device.xp, self.plan, self.plan.layout
        # The size must not depend on K, since it decides how a member's random streams are used.
        most_rows = min(device.chunk_values // layout.inputs, device.chunk_work // layout.cost)
        self.steps = max(1, min(most_rows // plan.batch_size, plan.steps_per_epoch, _MOST_STEPS))
        self.rows = min(plan.rows, self.steps * plan.batch_size)
        room = self.steps * plan.batch_size
        self.x = zeros(xp, (len(members), room, layout.inputs), plan.dtype)
        self.labels = zeros(xp, (2, len(members), room), plan.dtype)  # y, and each row's weight
        self.dropout_keys = zeros(xp, (self.steps, len(layout.layers), len(members)), np.uint32)
        self.drops_units = any(min(member.hyperparameters.keep_probs) < 1 for member in members)
        self._same_every_epoch = plan.batch_size == plan.rows and not any(m.source.augments for m in members)
        self._drawn = False

    def draw(self, position: int) -> int:
        """Fill the arrays from this position in the epoch, and return how many rows they hold."""
        count = min(self.rows, self.plan.rows - position)
        if not (self._drawn and self._same_every_epoch):
            self._draw_rows(position, count)
            self._drawn = True
        if self.drops_units:
            self._draw_dropout_keys(math.ceil(count / self.plan.batch_size))
        return count

    def by_step(self, rows: int) -> tuple[Array, Array]:
        """Views of x (steps, K, rows, inputs) and of the labels (steps, 2, K, rows), for batches of this many rows."""
        x = self.x.reshape(len(self.members), self.steps, self.plan.batch_size, -1).swapaxes(0, 1)
        labels = self.labels.reshape(2, len(self.members), self.steps, -1).transpose(2, 0, 1, 3)
        return x[:, :, :rows], labels[..., :rows]

    def _draw_rows(self, position: int, count: int) -> None:
        labels = np.ones(self.labels.shape, self.plan.dtype)
        for index, member in enumerate(self.members):
            rows = self._order(member, position)[position : position + count]
            member.source.fill(rows, self.x[index, :count], member.state.streams["augment"])
            labels[0, index, :count] = member.source.y[rows]
            if (weights := member.row_weights(rows)) is not None:
                labels[1, index, :count] = weights
        self.labels[...] = self.device.xp.asarray(labels)

    def _order(self, member: Trainee, position: int) -> np.ndarray:
        state = member.state
        if self.plan.batch_size == self.plan.rows:
            return member.train_rows
        if position == 0 or state.order is None:
            state.order = state.streams["order"].permutation(member.train_rows)
        return state.order

    def _draw_dropout_keys(self, steps: int) -> None:
        keys = np.empty((steps, *self.dropout_keys.shape[1:]), np.uint32)
        for index, member in enumerate(self.members):
            keys[..., index] = member.state.streams["dropout"].bit_generator.random_raw(keys.shape[:2])
        self.dropout_keys[:steps] = self.device.xp.asarray(keys)
