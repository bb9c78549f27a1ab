"""Each step's inputs, targets and dropout masks, drawn a chunk of steps at a time to save calls."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from .arrays import Array, zeros
from .devices import Device
from .member import Member, column
from .regularizers import dropout_cutoffs, dropout_mask


class Batch(NamedTuple):
    x: Array  # (K, rows, inputs)
    t: Array  # (K, rows, outputs)
    weight: Array  # of each row in the cost: 1/rows, times (K, rows, 1) class weights if there are any
    dropout: list[Array] | None


class Batches:
    def __init__(self, members: Sequence[Member], device: Device) -> None:
        self.members, self.device, self.plan = members, device, members[0].plan
        xp, plan, count = device.xp, self.plan, len(members)
        # The size must not depend on K, since it decides how a member's random streams are used.
        steps = max(1, device.chunk_values // (plan.batch_size * sum(plan.layout.sizes)))
        self.chunk_rows = min(plan.rows, steps * plan.batch_size)
        self.x = zeros(xp, (count, self.chunk_rows, plan.layout.sizes[0]), plan.dtype)
        self.same_every_epoch = plan.batch_size == plan.rows and not any(m.source.augments for m in members)
        self.drawn: tuple[Array, Array] | None = None

        smoothing = [member.settings.label_smoothing for member in members]
        self.smoothing = column(xp, smoothing, plan.dtype)[..., None] if any(smoothing) else None
        hidden = plan.layout.hidden
        self.keep_probs = np.array([member.settings.keep_probs or (1.0,) * len(hidden) for member in members])
        self.drops_units = bool((self.keep_probs < 1).any())
        if self.drops_units:
            self.masks = [zeros(xp, (count, plan.batch_size, units), plan.dtype) for units in hidden]

    def chunk(self, start: int) -> Iterator[Batch]:
        """The batches from this position in the epoch, up to the chunk's size."""
        size, rows = self.plan.batch_size, min(self.chunk_rows, self.plan.rows - start)
        if self.drawn is None or not self.same_every_epoch:
            self.drawn = self._draw_rows([self._order(member, start)[start : start + rows] for member in self.members])
        t, class_weights = self.drawn
        units = self._draw_kept_units(rows) if self.drops_units else []
        for first in range(0, rows, size):
            count = min(size, rows - first)
            at = slice(first, first + count)
            weight = 1 / count if class_weights is None else class_weights[:, at] / count
            dropout = [dropout_mask(kept[:, at], scale, mask[:, :count]) for kept, scale, mask in units]
            yield Batch(self.x[:, at], t[:, at], weight, dropout)

    def _order(self, member: Member, start: int) -> np.ndarray:
        state = member.state
        if self.plan.batch_size == self.plan.rows:
            return member.train_rows
        if start == 0 or state.order is None:
            state.order = state.streams["order"].permutation(member.train_rows)
        return state.order

    def _draw_rows(self, rows: list[np.ndarray]) -> tuple[Array, Array]:
        """Fill x, and return the targets and the class weights."""
        xp, plan = self.device.xp, self.plan
        y = np.empty((len(rows), len(rows[0])), self.members[0].source.y.dtype)
        for index, (member, own) in enumerate(zip(self.members, rows, strict=True)):
            member.source.fill(own, self.x[index, : len(own)], member.state.streams["augment"])
            y[index] = member.source.y[own]
        t = plan.objective.targets(xp, xp.asarray(y), self.smoothing, np.dtype(plan.dtype))
        if all(member.class_weights is None for member in self.members):
            return t, None
        weights = np.ones((*y.shape, 1), plan.dtype)
        for member, labels, own in zip(self.members, y, weights, strict=True):
            if member.class_weights is not None:
                own[:, 0] = member.class_weights[labels]
        return t, xp.asarray(weights)

    def _draw_kept_units(self, rows: int) -> list[tuple[Array, Array, Array]]:
        """For each hidden layer: which units are kept (K, rows, units), their scale, and room for one step's mask."""
        xp, hidden = self.device.xp, self.plan.layout.hidden
        streams = [member.state.streams["dropout"] for member in self.members]
        cutoffs = dropout_cutoffs(self.keep_probs, np.array([[stream.random()] for stream in streams]))
        # Compared as bytes with ≤, which covers 1 to 256 values. The scale takes care of none.
        largest_kept = xp.asarray(np.maximum(cutoffs - 1, 0).astype(np.uint8))
        scales = xp.asarray(((cutoffs > 0) / self.keep_probs).astype(self.plan.dtype))
        noise = self.device.random_bytes(streams, rows * sum(hidden))
        ends = accumulate(rows * units for units in hidden)
        return [
            (
                (noise[:, end - rows * units : end] <= largest_kept[:, layer, None]).reshape(-1, rows, units),
                scales[:, layer].reshape(() if len(streams) == 1 else (-1, 1, 1)),
                self.masks[layer],
            )
            for layer, (units, end) in enumerate(zip(hidden, ends, strict=True))
        ]
