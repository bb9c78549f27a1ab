"""A cohort's gradient and moments, and the step that applies them. The formulas are in `updates`."""

import math
from collections.abc import Sequence

import numpy as np

from .arrays import Array, zeros
from .device import Device, Span
from .member import Hyperparameters, Plan
from .updates import RULES, Step, Strengths, with_l2

_CLIP = Strengths._fields.index("clip")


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
        self.update = device.update(rule, theta, self.gradient, self.moments, [self.weights, self.biases])

        self.clips = any(own.clip_norm for own in members)
        self.clip_norm = xp.asarray(np.array([own.clip_norm or math.inf for own in members], plan.dtype))

    def step(self, t: int, schedule: float) -> None:
        """Apply the gradient as step t (from 1), at this share of the learning rate."""
        if self.clips:
            self._clip()
        beta1, beta2 = self.plan.betas
        self.update(Step(schedule, beta1, beta2, (1 - beta1) / (1 - beta1**t), (1 - beta2) / (1 - beta2**t)))

    def _clip(self) -> None:
        """The norm is of the whole gradient, L2's term included."""
        squares = 0.0
        for span in (self.weights, self.biases):
            g = with_l2(self.gradient[:, span.at], self.theta[:, span.at], span.columns().l2)
            squares += self.xp.einsum("kp,kp->k", g, g)
        factor = self.xp.minimum(1, self.clip_norm / (self.xp.sqrt(squares) + 1e-6))
        self.weights.strengths[:, _CLIP] = self.biases.strengths[:, _CLIP] = factor
