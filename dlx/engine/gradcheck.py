"""Backprop against finite differences. The gradient comes from the very code that trains."""

from dataclasses import dataclass, replace

import numpy as np

from .activations import KINKED
from .batches import Batch
from .cohort import Stack
from .member import Member
from .network import Network
from .regularizers import penalty, soft_threshold

EPSILON = 1e-6
TOLERANCE = 1e-6
ROUNDING = 1e-9  # of one difference quotient, per unit of cost
ROWS = 16
_STEPS = EPSILON * np.array([1, -1, 2, -2])
_COORDINATES = 20_000  # in all; a tensor that is too large for its share is sampled
_WORK = 5e9  # multiplications
_STACKED_VALUES = 2**18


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


def check_gradients(name: str, member: Member, rng: np.random.Generator) -> GradientCheck:
    """Check a float64 member on one batch, with its dropout masks frozen."""
    member = replace(member, plan=replace(member.plan, batch_size=min(ROWS, member.plan.rows), optimizer="sgd"))
    layout, stack = member.plan.layout, Stack([member])
    theta = stack.theta[0]
    for tensor in layout.tensors(theta).values():
        if not tensor.any():  # zeros would hide the terms that they multiply
            tensor[...] = rng.normal(0, len(tensor) ** -0.5 if tensor.ndim == 2 else 0.1, tensor.shape)
    batch = next(stack.batches.chunk(0))

    with np.errstate(all="ignore"):
        gradient = _analytic_gradient(stack, batch)
        cost = _Cost(member, theta, batch)
        places = layout.tensors(np.arange(layout.size))
        share = max(8, int(min(_COORDINATES, _WORK / (len(_STEPS) * ROWS * layout.parameters)) / len(places)))
        checks, pairs = [], []
        for tensor_name, place in places.items():
            coordinates = place.ravel() if place.size <= share else rng.choice(place.ravel(), share, replace=False)
            numeric, uncertainty, smooth = cost.slopes(coordinates)
            pairs.append(np.stack([gradient[coordinates], numeric])[:, smooth])
            allowance = ROUNDING * np.sqrt(smooth.sum()) * max(1, cost.value) + np.linalg.norm(uncertainty[smooth])
            counts = place.size, int(smooth.sum()), int((~smooth).sum())
            checks.append(TensorCheck(tensor_name, int(tensor_name[1:]), *counts, *_compare(pairs[-1], allowance)))
        overall = _compare(np.hstack(pairs), 0)[0]
    failed = [check.layer for check in checks if check.status == "failed"]
    return GradientCheck(name, not failed, overall, max(failed, default=None), checks)


def _compare(pair: np.ndarray, allowance: float) -> tuple[float, str]:
    distance, size = float(np.linalg.norm(pair[0] - pair[1])), float(np.linalg.norm(pair, axis=1).sum())
    passed = distance <= TOLERANCE * size + allowance
    return distance / size if size else 0.0, "failed" if not passed else "too_small" if size <= allowance else "ok"


def _analytic_gradient(stack: Stack, batch: Batch) -> np.ndarray:
    stack.backpropagate(batch)
    stack.optimizer.add_l2_gradient()
    gradient, plan = stack.optimizer.gradient[0], stack.plan
    # Training applies L1 as a soft threshold, so its gradient is read off how far that moves the weights.
    weights = stack.theta[0, : plan.layout.weights_end]
    shrunk = weights.copy()
    soft_threshold(np, shrunk, EPSILON)
    gradient[: len(weights)] += stack.members[0].settings.l1 / plan.rows * np.round((weights - shrunk) / EPSILON, 6)
    return gradient


class _Cost:
    """J at many perturbed copies of θ, evaluated as one cohort."""

    def __init__(self, member: Member, theta: np.ndarray, batch: Batch) -> None:
        self.plan, self.theta, self.batch = member.plan, theta, batch
        self.l1, self.l2 = member.settings.l1 / self.plan.rows, member.settings.l2 / self.plan.rows
        layout = self.plan.layout
        self.together = int(np.clip(_STACKED_VALUES // (len(_STEPS) * (layout.size + ROWS * sum(layout.sizes))), 1, 16))
        self.copies = np.tile(theta, (self.together * len(_STEPS), 1))
        self.network = Network(layout, self.copies, batch.x.shape[1])
        # Built from the definition, so that a wrongly scaled training mask shows as a wrong gradient.
        masks = zip(batch.dropout or (), member.settings.keep_probs, strict=False)
        self.dropout = [(mask != 0) / keep_prob for mask, keep_prob in masks]
        self.value = float(self._losses()[0] + penalty(theta[: layout.weights_end], self.l1, self.l2))
        self.signs = [sign[:1] for sign in self._signs()]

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
        for sign, unperturbed in zip(self._signs(), self.signs, strict=True):
            crossed |= (sign != unperturbed).any(axis=(1, 2))[: len(after)]
        if coordinates[0] < self.plan.layout.weights_end:
            costs += penalty(after[:, None], self.l1, self.l2)  # the other weights' share is the same at ±ε
            crossed |= (np.sign(after) != np.sign(before)) & (self.l1 > 0)
        return costs, crossed

    def _losses(self) -> np.ndarray:
        logits = self.network.forward(self.batch.x, self.dropout)
        return (self.plan.objective.losses(logits, self.batch.t)[..., None] * self.batch.weight).sum(axis=(1, 2))

    def _signs(self) -> list[np.ndarray]:
        layers = zip(self.network.a, self.plan.layout.activations, strict=False)
        return [a > 0 for a, activation in layers if activation in KINKED]
