"""The training loop, for K networks of one plan at once."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from .arrays import Array, zeros
from .batches import Batch, Batches
from .devices import device_named
from .measuring import Meter
from .member import Member, Plan
from .network import Network
from .optimizers import RULES, Optimizer
from .stopping import Measurement


class Stack:
    """The members' parameters and optimizer state along a leading axis, and one step of gradient descent on them."""

    def __init__(self, members: Sequence[Member]) -> None:
        self.members, self.plan = members, members[0].plan
        plan, self.device = self.plan, device_named(self.plan.device)
        xp = self.device.xp
        self.theta = zeros(xp, (len(members), plan.layout.size), plan.dtype)
        self.optimizer = Optimizer(plan, [member.settings for member in members], self.theta, self.device)
        for index, member in enumerate(members):
            self.theta[index] = xp.asarray(member.state.theta)
            if member.state.moments is not None:
                self.optimizer.moments[:, index] = xp.asarray(member.state.moments)
        self.batches = Batches(members, self.device)
        sizes = {plan.batch_size, plan.rows % plan.batch_size} - {0}  # the last batch may be short
        self.networks = {rows: Network(plan.layout, self.theta, rows, self.optimizer.gradient, xp) for rows in sizes}

    def backpropagate(self, batch: Batch) -> None:
        network = self.networks[batch.x.shape[1]]
        logits = network.forward(batch.x, batch.dropout)
        delta = self.plan.objective.delta(self.device.xp, logits, batch.t)
        delta *= batch.weight
        network.backward(delta)

    def train_chunk(self, epoch: int, position: int) -> int:
        """Take some steps from this position in the epoch, and return the position reached."""
        plan, per_epoch = self.plan, self.plan.steps_per_epoch
        step = epoch * per_epoch + position // plan.batch_size
        for batch in self.batches.chunk(position):
            self.backpropagate(batch)
            self.optimizer.step(step + 1, plan.schedule.factor(step, per_epoch, plan.epochs))
            step += 1
        return min(plan.rows, position + self.batches.chunk_rows)

    def copy_of(self, values: Array) -> np.ndarray:
        return self.device.to_host(values).copy()


class Cohort:
    """Trains members that share a plan and stand at the same step. Those that stop or diverge leave the stack."""

    def __init__(self, members: Sequence[Member]) -> None:
        self.members, self.plan = members, members[0].plan
        self.meters = [Meter(member) for member in members]
        self.predictor = self.meters[0].predictor()
        self.latest: dict[int, Measurement] = {}  # by member
        self._restack()

    def advance(self) -> bool:
        """Train on one chunk of batches, or take the first measurement. True if the members were measured."""
        plan, first = self.plan, self.members[self.running[0]].state
        with np.errstate(all="ignore"):  # overflow is divergence, which the measurement reports
            if first.record.history:
                position = self.stack.train_chunk(first.epoch, first.position)
                epoch = first.epoch + (position == plan.rows)
                for member in self.stack.members:
                    member.state.epoch, member.state.position = epoch, position % plan.rows
                if position < plan.rows:
                    return False
                if epoch % plan.eval_every and epoch < plan.epochs:
                    self._drop_overflowed()
                    return False
            self._measure()
        return True

    def train(self) -> None:
        while self.running:
            self.advance()

    def save_states(self) -> None:
        """Bring each running member's State up to date with the stack."""
        for slot, index in enumerate(self.running):
            state = self.members[index].state
            state.theta = self.stack.copy_of(self.stack.theta[slot])
            state.moments = self.stack.copy_of(self.stack.optimizer.moments[:, slot])

    def _measure(self) -> None:
        for theta, index in zip(self.stack.theta, self.running, strict=True):
            member, record = self.members[index], self.members[index].state.record
            self.latest[index] = self.meters[index].measure(theta, self.predictor)
            record.add(
                self.latest[index], member.settings.stopping, member.dev_half, partial(self.stack.copy_of, theta)
            )
            if record.status == "running" and member.state.epoch == self.plan.epochs:
                record.status = "finished"
        self._let_leave()

    def _drop_overflowed(self) -> None:
        """Between measurements, a look at the output biases is enough to notice NaN."""
        finite = np.isfinite(self.stack.device.to_host(self.plan.layout.biases(self.stack.theta)[-1])).all(axis=1)
        for slot in np.flatnonzero(~finite).tolist():
            self.stack.members[slot].state.record.status = "diverged"
        self._let_leave()

    def _let_leave(self) -> None:
        if any(member.state.record.status != "running" for member in self.stack.members):
            self.save_states()
            self._restack()

    def _restack(self) -> None:
        self.running = [index for index, m in enumerate(self.members) if m.state.record.status == "running"]
        if self.running:
            self.stack = Stack([self.members[index] for index in self.running])


def memory_needed(plan: Plan) -> int:
    """About how many bytes one member takes to train."""
    copies = 4 + 2 * RULES[plan.optimizer].moments  # θ and its moments, stacked and saved; the gradient; the best θ
    values = copies * plan.layout.size + (4 * plan.batch_size + 1024) * sum(plan.layout.sizes)
    return values * np.dtype(plan.dtype).itemsize + 8 * plan.layout.size
