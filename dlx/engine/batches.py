"""The rows, labels and dropout keys of the coming steps, drawn a chunk of steps at a time to save calls."""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from .arrays import Array, Operation, zeros
from .device import Device
from .trainee import Trainee

_MOST_STEPS = 256


class Batches:
    """Steps read their own part of the chunk, the one at the `cursor`, and so need nothing from Python."""

    def __init__(self, members: Sequence[Trainee], device: Device) -> None:
        self.members, self.device, self.plan = members, device, members[0].plan
        xp, plan, layout = device.xp, self.plan, self.plan.layout
        augments = any(member.source.augments for member in members)
        self._same_every_epoch = plan.batch_size == plan.rows and not augments
        # Where all the inputs are kept, only row numbers are drawn, and each step fetches its own rows.
        self._by_number = not (augments or self._same_every_epoch) and all(m.source.kept is not None for m in members)
        # The size must not depend on a member's companions, since it decides how its stream for augmenting is used.
        most_rows = device.chunk_work // layout.cost
        if not self._by_number:
            most_rows = min(most_rows, (device.augmented_values if augments else device.chunk_values) // layout.inputs)
        self.steps = max(1, min(most_rows // plan.batch_size, plan.steps_per_epoch, _MOST_STEPS))
        self.rows = min(plan.rows, self.steps * plan.batch_size)
        room = len(members), self.steps * plan.batch_size
        self._x = zeros(xp, room, np.int64) if self._by_number else zeros(xp, (*room, layout.inputs), plan.dtype)
        self._labels = zeros(xp, (2, *room), plan.dtype)  # y, and each row's weight
        self.dropout_keys = zeros(xp, (self.steps, len(layout.layers), len(members)), np.uint32)
        self.drops_units = any(min(member.hyperparameters.keep_probs) < 1 for member in members)
        self.cursor = zeros(xp, (1,), np.int64)
        self._drawn = False

    def draw(self, position: int) -> int:
        """Fill the arrays from this position in the epoch, and return how many rows they hold."""
        count = min(self.rows, self.plan.rows - position)
        if not (self._drawn and self._same_every_epoch):
            self._draw_rows(position, count)
            self._drawn = True
        if self.drops_units:
            self._draw_dropout_keys(math.ceil(count / self.plan.batch_size))
        self.cursor[...] = 0
        return count

    def loading(self, by_step: Array, out: Array, parts: int = 1) -> Operation:
        """The cursor's step of `by_step`, which is (parts, steps, ...). A short batch takes the start of it."""
        whole = out.reshape(parts, 1, -1)
        return self.device.gather(by_step.reshape(parts, self.steps, -1)[..., : whole.shape[2]], self.cursor, 1, whole)

    def labels(self, rows: int) -> tuple[Array, Operation]:
        """The labels (2, K, rows) of a batch, and what loads them."""
        labels = zeros(self.device.xp, (2, len(self.members), rows), self.plan.dtype)
        return labels, self.loading(self._labels, labels, parts=2 * len(self.members))

    def inputs(self, rows: int) -> tuple[Array, list[Operation]]:
        """The inputs (K, rows, inputs) of a batch, and what loads them."""
        xp, members = self.device.xp, len(self.members)
        if not self._by_number and rows == self._x.shape[1]:  # a chunk of one batch is read where it lies
            return self._x, []
        x = zeros(xp, (members, rows, self.plan.layout.inputs), self.plan.dtype)
        if not self._by_number:
            return x, [self.loading(self._x, x, parts=members)]
        numbers = zeros(xp, (members, rows), np.int64)
        loads = [self.loading(self._x, numbers, parts=members)]
        for _, sharing in groupby(range(members), lambda index: id(self.members[index].source.kept)):
            at = slice((indices := list(sharing))[0], indices[-1] + 1)
            kept = self.members[at.start].source.kept
            loads.append(self.device.gather(kept, numbers[at].reshape(-1), 0, x[at].reshape(-1, x.shape[2])))
        return x, loads

    def _draw_rows(self, position: int, count: int) -> None:
        xp, labels = self.device.xp, np.ones(self._labels.shape, self.plan.dtype)
        numbers = np.zeros(labels.shape[1:], np.int64)
        for index, member in enumerate(self.members):
            rows = numbers[index, :count] = self._order(member, position)[position : position + count]
            if not self._by_number:
                member.source.fill(rows, self._x[index, :count], member.state.streams["augment"])
            labels[0, index, :count] = member.source.y[rows]
            if (weights := member.row_weights(rows)) is not None:
                labels[1, index, :count] = weights
        self._labels[...] = xp.asarray(labels)
        if self._by_number:
            self._x[...] = xp.asarray(numbers)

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
