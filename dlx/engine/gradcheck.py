"""Backprop against finite differences. The gradient is read off a step of the very code that trains."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError, listing
from .arrays import Array, Operation, run
from .cohort import Backprop, Cohort
from .device import Device
from .formulas.activations import Activation
from .formulas.dropout import Dropout, mask
from .formulas.updates import penalty
from .layers.layer import Role
from .network import Network
from .optimizer import Optimizer
from .trainee import Trainee

EPSILON = 1e-6
TOLERANCE = 1e-6
ROUNDING = 1e-9  # of one difference quotient, per unit of cost
ROWS = 16
PLANTED_FACTOR = 1.1
_STEPS = EPSILON * np.array([1, -1, 2, -2])
_COORDINATES = 20_000  # in all; a tensor that is too large for its share is sampled
_WORK = 5e9  # multiplications
_STACKED_VALUES = 2**18
_LONG_STEP = 2.0**30  # a learning rate at which the weight's own digits do not matter beside the step


@dataclass(frozen=True)
class TensorCheck:
    name: str
    layer: int
    size: int
    checked: int
    skipped: int  # coordinates at which a step crosses a kink
    difference: float  # ‖g − ĝ‖ / (‖g‖ + ‖ĝ‖)
    status: str  # ok | failed | too_small


@dataclass(frozen=True)
class GradientCheck:
    name: str
    passed: bool
    difference: float
    failed_layer: int | None  # the last that fails: backprop carries its mistake into the layers before it
    tensors: list[TensorCheck]


def check_gradients(
    name: str, member: Trainee, device: Device, rng: np.random.Generator, plant: str | None = None, among: int = 1
) -> GradientCheck:
    """Check a float64 member on one batch, with its dropout masks frozen. `plant` names a gradient to spoil.

    The work is shared `among` this many checks.
    """
    member = replace(
        member, plan=replace(member.plan, batch_size=min(ROWS, member.plan.rows), optimizer="sgd", averaging=0.0)
    )
    layout, cohort = member.plan.layout, Cohort([member], device)
    learnt = [slot for slot in layout.slots if slot.parameter.role != Role.STATE]
    if plant and plant not in (names := [slot.name for slot in learnt]):
        raise InputError(f"--plant: this network has no tensor {plant!r}. It has: {listing(names, 30)}.")
    for tensor in (slot.view(cohort.theta[0]) for slot in learnt):
        if not tensor.any():  # zeros would hide the terms that they multiply
            fan_in = tensor.size // tensor.shape[-1]
            tensor[...] = rng.normal(0, fan_in**-0.5 if tensor.ndim > 1 else 0.1, tensor.shape)
    backprop = cohort.backprops[member.plan.batch_size]

    with np.errstate(all="ignore"):
        cohort.batches.draw(0)
        backprop.run(0)
        if plant:
            layout.tensors(cohort.optimizer.gradient)[plant] *= PLANTED_FACTOR
        gradient, cost = _applied_gradient(cohort), _Cost(member, cohort.theta[0], backprop)
        share = max(8, int(min(_COORDINATES, _WORK / (len(_STEPS) * ROWS * layout.cost)) / len(learnt) / among))
        checks, pairs = [], []
        for slot in learnt:
            place = slot.start + np.arange(slot.size)
            coordinates = place if slot.size <= share else rng.choice(place, share, replace=False)
            numeric, uncertainty, smooth = cost.slopes(coordinates)
            pairs.append(np.stack([gradient[coordinates], numeric])[:, smooth])
            allowance = ROUNDING * np.sqrt(smooth.sum()) * max(1, cost.value) + np.linalg.norm(uncertainty[smooth])
            counts = slot.size, int(smooth.sum()), int((~smooth).sum())
            checks.append(TensorCheck(slot.name, slot.layer, *counts, *_compare(pairs[-1], allowance)))
        overall = _compare(np.hstack(pairs), 0)[0]
    failed = [check.layer for check in checks if check.status == "failed"]
    return GradientCheck(name, not failed, overall, max(failed, default=None), checks)


def _compare(pair: np.ndarray, allowance: float) -> tuple[float, str]:
    distance, size = float(np.linalg.norm(pair[0] - pair[1])), float(np.linalg.norm(pair, axis=1).sum())
    passed = distance <= TOLERANCE * size + allowance
    return distance / size if size else 0.0, "failed" if not passed else "too_small" if size <= allowance else "ok"


def _applied_gradient(cohort: Cohort) -> np.ndarray:
    """How far the optimizer moves each parameter, per unit of learning rate. The penalties enter only there."""
    settings = replace(cohort.members[0].hyperparameters, weight_decay=0.0, clip_norm=None)  # neither is part of J

    def moved(gradient: Array, rate: float, l1: float, l2: float) -> np.ndarray:
        theta = cohort.theta.copy()
        optimizer = Optimizer(cohort.plan, [replace(settings, learning_rate=rate, l1=l1, l2=l2)], theta, cohort.device)
        optimizer.gradient[...] = gradient
        optimizer.step(1, 1.0)
        return (cohort.theta - theta)[0] / rate

    gradient = moved(cohort.optimizer.gradient, _LONG_STEP, 0.0, settings.l2)
    if settings.l1:
        # L1 stops a weight at zero, so it gets a step of its own: ε long, like those that cross no kink.
        gradient += moved(0.0, EPSILON * cohort.plan.rows / settings.l1, settings.l1, 0.0)
    return gradient


class _FrozenMasks(Device):
    """Dropout from its definition, so that a wrongly scaled training mask shows as a wrong gradient."""

    def activate_for_training(
        self, activation: Activation, z: Array, b: Array, dropout: Dropout, slope: Array
    ) -> Operation:
        activate, kept = self.activate(activation, z, b), self._masks(z, dropout)()
        return activate if (kept == 1).all() else lambda: (activate(), np.multiply(z, kept, out=z))

    def _masks(self, z: Array, dropout: Dropout) -> Callable[[], Array]:
        key, cutoff, scale = (of_members[0] for of_members in dropout)
        positions = np.arange(z[0].size, dtype=np.uint32).reshape(z.shape[1:])
        kept = (mask(positions, key, cutoff, scale) != 0) / ((int(cutoff) + 1) / 2**32)
        return lambda: kept


class _Cost:
    """J at many perturbed copies of θ, evaluated as one cohort by plain NumPy."""

    def __init__(self, member: Trainee, theta: np.ndarray, backprop: Backprop) -> None:
        self.plan, self.theta, self.labels = member.plan, theta, backprop.labels
        settings, layout = member.hyperparameters, self.plan.layout
        self.l1, self.l2 = settings.l1 / self.plan.rows, settings.l2 / self.plan.rows
        self.together = int(np.clip(_STACKED_VALUES // (len(_STEPS) * (layout.size + ROWS * layout.units)), 1, 16))
        self.copies = np.tile(theta, (self.together * len(_STEPS), 1))
        x = np.tile(backprop.x, (len(self.copies), 1, 1))
        self.network = Network(layout, self.copies, x, _FrozenMasks(), np.array(settings.keep_probs)[:, None])
        self.network.dropout_keys[...] = backprop.network.dropout_keys
        self.forward = self.network.forward(training=True)
        self.value = float(self._losses()[0] + penalty(theta[layout.penalised], self.l1, self.l2))
        self.sides = [side[:1] for side in self._sides()]

    def slopes(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Per coordinate: (J(θ+ε) − J(θ−ε))/2ε, how much that changes at twice the ε, and whether J is smooth there."""
        parts = [self._perturbed(coordinates[i : i + self.together]) for i in range(0, len(coordinates), self.together)]
        costs, crossed = (np.concatenate(arrays).reshape(-1, len(_STEPS)) for arrays in zip(*parts, strict=True))
        near = (costs[:, 0] - costs[:, 1]) / (2 * EPSILON)
        far = (costs[:, 2] - costs[:, 3]) / (4 * EPSILON)
        return near, near - far, ~crossed.any(axis=1) & np.isfinite(near - far)

    def _perturbed(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        at = np.arange(len(coordinates) * len(_STEPS)), np.repeat(coordinates, len(_STEPS))
        before = self.theta[at[1]]
        after = self.copies[at] = before + np.tile(_STEPS, len(coordinates))
        costs = self._losses()[: len(after)]
        self.copies[at] = before
        crossed = np.zeros(len(after), bool)
        for sides, unperturbed in zip(self._sides(), self.sides, strict=True):
            crossed |= (sides != unperturbed).reshape(len(sides), -1).any(axis=1)[: len(after)]
        if coordinates[0] < self.plan.layout.penalised.stop:
            costs += penalty(after[:, None], self.l1, self.l2)  # the other weights' share is the same at ±ε
            crossed |= (np.sign(after) != np.sign(before)) & (self.l1 > 0)
        return costs, crossed

    def _losses(self) -> np.ndarray:
        run(self.forward)
        objective, (y, weight, smoothing) = self.plan.objective, (of_members[0] for of_members in self.labels)
        losses = objective.losses(self.network.logits, y, smoothing)
        return (losses * weight).mean(axis=1)

    def _sides(self) -> list[np.ndarray]:
        pairs = zip(self.plan.layout.layers, self.network.workspaces, strict=True)
        return [sides for layer, work in pairs if (sides := layer.sides(work)) is not None]
