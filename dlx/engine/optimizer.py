"""A cohort's gradient and moments, and the step that applies them. The formulas are in `updates`."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from .arrays import Array, Operation, padded, zeros
from .device import Device, Span
from .member import Hyperparameters, Plan
from .muon import muon_step
from .network import run
from .updates import RULES, Step, Strengths, with_l2

_L2, _CLIP = map(Strengths._fields.index, ("l2", "clip"))


class Optimizer:
    def __init__(self, plan: Plan, members: Sequence[Hyperparameters], theta: Array, device: Device) -> None:
        xp, rule = device.xp, RULES[plan.optimizer]
        self.xp, self.plan, self.theta = xp, plan, theta
        self.gradient = zeros(xp, theta.shape, plan.dtype)
        self.moments = zeros(xp, (rule.moments, *theta.shape), plan.dtype)

        for_weights = [
            Strengths(own.learning_rate, own.l1 / plan.rows, own.l2 / plan.rows, own.weight_decay, clip=1)
            for own in members
        ]
        for_biases = [strengths._replace(l1=0, l2=0, decay=0) for strengths in for_weights]
        self.weights = Span(plan.layout.penalised, xp.asarray(np.array(for_weights, plan.dtype)))
        self.biases = Span(plan.layout.unpenalised, xp.asarray(np.array(for_biases, plan.dtype)))
        self.before_updates: list[Operation] = []
        self.updates: list[Callable[[Step], None]] = []
        spans = self._hand_to_muon(device) if plan.optimizer == "muon" else [self.weights]
        self.updates.append(device.update(rule, theta, self.gradient, self.moments, [*spans, self.biases]))

        self.clips = any(own.clip_norm for own in members)
        self.clip_norm = xp.asarray(np.array([own.clip_norm or math.inf for own in members], plan.dtype))

    def step(self, t: int, schedule: float) -> None:
        """Apply the gradient as step t (from 1), at this share of the learning rate."""
        if self.clips:
            self._clip()
        beta1, beta2 = self.plan.betas
        step = Step(schedule, beta1, beta2, (1 - beta1) / (1 - beta1**t), (1 - beta2) / (1 - beta2**t))
        run(self.before_updates)
        for update in self.updates:
            update(step)

    def _hand_to_muon(self, device: Device) -> list[Span]:
        """Returns the weights that are left: those of embeddings and of the output layer."""
        layout, own = self.plan.layout, self.weights.columns()
        if not (slots := layout.hidden_matrices):
            return [self.weights]
        at = slice(slots[0].start, slots[-1].start + padded(slots[-1].size))
        gradient, theta = self.gradient[:, at], self.theta[:, at]
        if float(own.l2.max()):
            self.before_updates.append(lambda: self.xp.copyto(gradient, with_l2(gradient, theta, own.l2)))
        for slot in slots:
            shape = len(theta), -1, slot.parameter.shape[-1]
            matrices = (slot.view(values).reshape(shape) for values in (self.gradient, self.moments[0]))
            self.before_updates += muon_step(device, *matrices)
        # The gradient has become the step, with L2 inside it. Its size is fixed, so clipping has nothing to do.
        strengths = self.weights.strengths.copy()
        strengths[:, _L2] = 0
        self.updates.append(
            device.update(RULES["sgd"], self.theta, self.gradient, self.moments[:0], [Span(at, strengths)])
        )
        others = slice(0, at.start), slice(at.stop, layout.penalised.stop)
        return [self.weights._replace(at=other) for other in others if other.stop > other.start]

    def _clip(self) -> None:
        """The norm is of the whole gradient, L2's term included."""
        squares = 0.0
        for span in (self.weights, self.biases):
            g = with_l2(self.gradient[:, span.at], self.theta[:, span.at], span.columns().l2)
            squares += self.xp.einsum("kp,kp->k", g, g)
        factor = self.xp.minimum(1, self.clip_norm / (self.xp.sqrt(squares) + 1e-6))
        self.weights.strengths[:, _CLIP] = self.biases.strengths[:, _CLIP] = factor
