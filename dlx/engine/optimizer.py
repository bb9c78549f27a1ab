"""A cohort's gradient and moments, and the step that applies them. The formulas are in `updates`."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy import minimum, sqrt

from .arrays import Array, Operation, padded, run, zeros
from .device import Device, Span
from .formulas.updates import UPDATE_RULES, Step, Strengths, with_l2
from .muon import muon_step
from .trainee import Hyperparameters, Plan

_CLIP = Strengths._fields.index("clip")


class Optimizer:
    """Its `operations` apply the gradient, as the step whose values are in `now`."""

    def __init__(self, plan: Plan, members: Sequence[Hyperparameters], theta: Array, device: Device) -> None:
        self.plan, self.members, self.theta, self.device = plan, members, theta, device
        xp, rule = device.xp, UPDATE_RULES[plan.optimizer]
        self.gradient = zeros(xp, theta.shape, plan.dtype)
        self.moments = zeros(xp, (rule.moments, *theta.shape), plan.dtype)
        self.now = zeros(xp, (len(Step._fields),), plan.dtype)

        self._for_weights = [
            Strengths(each.learning_rate, each.l1 / plan.rows, each.l2 / plan.rows, each.weight_decay, clip=1)
            for each in members
        ]
        self.weights = self._span(plan.layout.penalised)
        self.biases = self._span(plan.layout.unpenalised, l1=0, l2=0, decay=0)

        self.operations = list(self._clipping()) if any(each.clip_norm for each in members) else []
        spans = [self.weights]
        if plan.optimizer == "muon" and (matrices := plan.layout.hidden_matrices):
            at = slice(matrices[0].start, matrices[-1].start + padded(matrices[-1].size))
            self.operations += self._muon_steps(at)
            others = slice(0, at.start), slice(at.stop, plan.layout.penalised.stop)  # embeddings; the output layer
            spans = [self.weights._replace(at=other) for other in others if other.stop > other.start]
        self.operations += device.update(rule, theta, self.gradient, self.moments, [*spans, self.biases], self.now)

    def values_at(self, t: int, schedule: float) -> Step:
        """For step t (from 1), at this share of the learning rate."""
        beta1, beta2 = self.plan.betas
        return Step(schedule, beta1, beta2, (1 - beta1) / (1 - beta1**t), (1 - beta2) / (1 - beta2**t))

    def step(self, t: int, schedule: float) -> None:
        self.now[...] = self.device.xp.asarray(np.array(self.values_at(t, schedule), self.plan.dtype))
        run(self.operations)

    def _span(self, at: slice, **changed: float) -> Span:
        strengths = [each._replace(**changed) for each in self._for_weights]
        return Span(at, self.device.xp.asarray(np.array(strengths, self.plan.dtype)))

    def _muon_steps(self, at: slice) -> Iterator[Operation]:
        """For the hidden matrices, which lie `at` this stretch of θ."""
        device, gradient = self.device, self.gradient[:, at]
        if any(each.l2 for each in self.members):
            yield device.fused(_add_l2, gradient, self.theta[:, at], self.weights.columns().l2, gradient)
        for slot in self.plan.layout.hidden_matrices:
            shape = len(self.members), -1, slot.parameter.shape[-1]
            matrices = (slot.view(values).reshape(shape) for values in (self.gradient, self.moments[0]))
            yield from muon_step(device, *matrices)
        # The gradient has become the step, with L2 inside it. Its size is fixed, so clipping has nothing to do.
        spans = [self._span(at, l2=0)]
        yield from device.update(UPDATE_RULES["sgd"], self.theta, self.gradient, self.moments[:0], spans, self.now)

    def _clipping(self) -> Iterator[Operation]:
        """The norm is of the whole gradient, L2's term included."""
        device, dtype, spans = self.device, self.plan.dtype, (self.weights, self.biases)
        whole, squares = zeros(device.xp, self.theta.shape, dtype), zeros(device.xp, (2, len(self.members)), dtype)
        for span, total in zip(spans, squares, strict=True):
            part = whole[:, span.at]
            yield device.fused(_add_l2, self.gradient[:, span.at], self.theta[:, span.at], span.columns().l2, part)
            yield device.dots(part, part, total)
        limits = device.xp.asarray(np.array([each.clip_norm or math.inf for each in self.members], dtype))
        yield device.fused(_find_clip, tuple(squares), limits, tuple(span.strengths[:, _CLIP] for span in spans))


def _add_l2(g: Array, w: Array, l2: Array, out: Array) -> None:
    out[...] = with_l2(g, w, l2)


def _find_clip(squares: tuple[Array, Array], limit: Array, clips: tuple[Array, Array]) -> None:
    clips[0][...] = clips[1][...] = minimum(limit / (sqrt(squares[0] + squares[1]) + 1e-6), 1.0)
