"""The few passes over memory that networks are made of, on whole arrays.

This is what `predict` and an exported model run. `kernels/` has the same passes as compiled loops, and `gpu/` turns
these into kernels. Most methods do no work: they bind their arrays, and return the operation to call at every step.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array, Namespace, Operation, Value, run
from .convolution import Grid, WholeArrays
from .forest import Forest
from .formulas.activations import Activation
from .formulas.channels import Channel, Sweep
from .formulas.dropout import Dropout, mask
from .formulas.losses import odds, smoothed, squared_delta
from .formulas.updates import Step, Strengths, UpdateRule, update_by
from .objectives import Objective
from .rewriting import with_stand_ins


class Labels(NamedTuple):
    """What a batch's logits are judged against."""

    y: Array  # (K, rows) class numbers or standardised targets, as floats
    weight: Array  # (K, rows), averaging 1 over the training rows
    smoothing: Array  # (K,)


class Span(NamedTuple):
    """A stretch of θ whose parameters are updated alike."""

    at: slice
    strengths: Array  # (K, the fields of Strengths)

    def columns(self) -> Strengths:
        """Each as (K, 1)."""
        return Strengths(*(self.strengths[:, index, None] for index in range(len(Strengths._fields))))


class Device:
    xp: Namespace = np
    block_values = 2**16  # activations of one layer in a block of predictions, which should stay in cache
    chunk_values = 2**19  # inputs for one member in a chunk of batches
    augmented_values = 2**16  # the same, if they are augmented
    chunk_work = 2**28  # multiplications in a chunk's forward passes, so that a signal never waits long

    def to_host(self, array: Array) -> np.ndarray:
        return array

    def forest_logits(self, forest: Forest, x: np.ndarray) -> np.ndarray:
        return forest.logits(x)

    def take(self, matrix: Array, rows: np.ndarray, out: Array) -> None:
        matrix.take(rows, axis=0, out=out, mode="clip")  # the default mode copies through a buffer

    def in_turn(self, operations: Sequence[Operation]) -> Operation:
        """As one operation."""
        return partial(run, operations)

    def adapted(self, formula: Callable[..., Any]) -> Callable[..., Any]:
        """The formula, in the form that is quickest in NumPy."""
        return with_stand_ins(formula, _quicker)

    def fused(self, function: Callable[..., Any], *arguments: Any) -> Operation:
        """A function that works value by value, and writes into some of its arrays. On a GPU it is one kernel.

        It may also take a sum or a maximum along one axis, with `keepdims` and `out`.
        """
        return partial(self.adapted(function), *arguments)

    def copy(self, values: Array, out: Array) -> Operation:
        return partial(out.__setitem__, ..., values)

    def gather(self, values: Array, indices: Array, axis: int, out: Array) -> Operation:
        """Along one axis. The indices may change between calls."""
        return partial(values.take, indices, axis, out, "clip")

    def product(self, left: Array, right: Array, out: Array) -> Operation:
        """out = left·right, for each of the K members."""
        # With one output unit or one row this is an outer product, for which matmul has only a slow loop.
        return partial(np.multiply if left.shape[-1] == 1 else np.matmul, left, right, out)

    def thin_product(self, left: Array, right: Array, out: Array) -> Operation:
        """The same for matrices with a short side, which may be any views, and have any leading axes."""
        return partial(np.matmul, left, right, out)

    def dots(self, left: Array, right: Array, out: Array) -> Operation:
        """out = Σ left ⊙ right, along the last axis."""
        return partial(np.einsum, "...i,...i->...", left, right, out=out)

    def activate(self, activation: Activation, z: Array, b: Array) -> Operation:
        """z (K, rows, units) becomes f(z + b)."""
        f = activation.value

        def activate(z: Array, b: Array) -> None:
            z += b
            z[...] = f(z)

        return self.fused(activate, z, b[:, None])

    def activate_for_training(
        self, activation: Activation, z: Array, b: Array, dropout: Dropout, slope: Array
    ) -> Operation:
        """z becomes mask·f(z + b), and `slope` gets its derivative for the way back."""
        f, f_slope = activation.value, activation.slope

        def activate(z: Array, b: Array, slope: Array, dropout: tuple[Array, ...]) -> None:
            kept, total = mask(*dropout), z + b
            a = f(total)
            slope[...] = kept * f_slope(total, a)
            z[...] = kept * a

        return self.fused(activate, z, b[:, None], slope, self._mask_arguments(z, dropout))

    def differentiate(self, da: Array, slope: Array, db: Array) -> Operation:
        """da becomes dz = da ⊙ slope, and db = Σ dz over the rows."""

        def differentiate(da: Array, slope: Array, db: Array) -> None:
            da *= slope
            da.sum(axis=1, keepdims=True, out=db)

        return self.fused(differentiate, da, slope, db[:, None])

    def convolve(self, grid: Grid, x: Array, W: Array, z: Array, winners: Array | None) -> Operation:
        """z = x ∗ W, max-pooled if the grid says so. `winners`, like z, is told which pixel won each pool."""
        return partial(WholeArrays(self, grid, W).forward, x, z, winners)

    def convolve_back(
        self, grid: Grid, x: Array, W: Array, dz: Array, winners: Array | None, dW: Array, dx: Array | None
    ) -> Operation:
        """From dz to dW, and to dx if there is one."""
        return partial(WholeArrays(self, grid, W).backward, x, dz, winners, dW, dx)

    def sweep(self, job: Sweep) -> Operation:
        formula, (_, members, channels) = self.adapted(job.formula), job.constants.shape
        kept = self._masks(job.z, job.dropout) if job.dropout else lambda: 1.0

        def sweep() -> None:
            # Broadcasting over a few channels would run the inner loop a few values at a time.
            along_rows = np.tile(job.constants[:, :, None], job.z.shape[2] // channels)
            result, *terms = formula(job.z, job.da, kept(), Channel(*along_rows))
            if job.out is not None:
                job.out[...] = result
            if job.sums is not None:
                for term, total in zip(terms, job.sums, strict=True):
                    term.sum(axis=1).reshape(members, -1, channels).sum(axis=1, out=total)

        return sweep

    def _masks(self, z: Array, dropout: Dropout) -> Callable[[], Value]:
        """What gives the step's dropout mask for z."""
        if float(dropout.scale.max()) == 1:
            return lambda: 1.0
        return partial(self.adapted(mask), *self._mask_arguments(z, dropout))

    def _mask_arguments(self, z: Array, dropout: Dropout) -> tuple[Array, ...]:
        positions = np.arange(z[0].size, dtype=np.uint32).reshape(z.shape[1:])
        return self.xp.asarray(positions), *(per_member[:, None, None] for per_member in dropout)

    def output_delta(self, objective: Objective, z: Array, labels: Labels, out: Array) -> Operation:
        """out = ∂J/∂z, for J the weighted mean of the rows' losses at logits z (K, rows, outputs)."""
        unit, delta, rows = objective.unit, objective.delta, z.shape[1]
        labels = Labels(labels.y[..., None], labels.weight[..., None], labels.smoothing[:, None, None])

        if unit is None:
            return self._softmax_delta(delta, z, labels, out)

        def lone_output_delta(z: Array, labels: Labels, share: float, out: Array) -> None:
            a, t = unit(z), smoothed(labels.y, labels.smoothing, 2.0)
            out[...] = share * labels.weight * delta(a, t, a * (a - t))

        return self.fused(lone_output_delta, z, labels, 1 / rows, out)

    def _softmax_delta(self, delta: Callable[..., Value], z: Array, labels: Labels, out: Array) -> Operation:
        """Each sum over the classes ends a pass. Until the last, `out` holds the odds."""
        members, rows, outputs = z.shape
        top, total, overlap = self.xp.zeros((3, members, rows, 1), z.dtype)
        classes = self.xp.asarray(np.arange(outputs, dtype=z.dtype)), float(outputs)

        def find_top(z: Array, top: Array) -> None:
            z.max(axis=2, keepdims=True, out=top)

        def find_odds(z: Array, top: Array, total: Array, out: Array) -> None:
            out[...] = odds(z, top)
            out.sum(axis=2, keepdims=True, out=total)

        def find_overlap(out: Array, total: Array, labels: Labels, classes: Any, overlap: Array) -> None:
            a, t = out / total, smoothed(labels.y == classes[0], labels.smoothing, classes[1])
            (a * (a - t)).sum(axis=2, keepdims=True, out=overlap)

        def find_delta(out: Array, total: Array, labels: Labels, classes: Any, overlap: Array, share: float) -> None:
            a, t = out / total, smoothed(labels.y == classes[0], labels.smoothing, classes[1])
            out[...] = share * labels.weight * delta(a, t, overlap)

        passes = [self.fused(find_top, z, top), self.fused(find_odds, z, top, total, out)]
        if delta is squared_delta:
            passes.append(self.fused(find_overlap, out, total, labels, classes, overlap))
        passes.append(self.fused(find_delta, out, total, labels, classes, overlap, 1 / rows))
        return partial(run, passes)

    def update(
        self, rule: UpdateRule, theta: Array, gradient: Array, moments: Array, spans: Sequence[Span], step: Array
    ) -> list[Operation]:
        """One step of the rule on theta (K, P), and on its moments (count, K, P). `step` has the fields of Step."""
        update = update_by(rule)

        def update_span(w: Array, g: Array, kept: tuple[Array, ...], strengths: Strengths, step: Step) -> None:
            m, v = (*kept, g, g)[:2]  # a rule ignores the moments that it does not keep
            for values, new in zip((w, *kept), update(w, g, m, v, strengths, step), strict=False):
                values[...] = new

        def bound(span: Span) -> Operation:
            w, g, *kept = (tensor[:, span.at] for tensor in (theta, gradient, *moments))
            return self.fused(update_span, w, g, tuple(kept), span.columns(), Step(*step[:, None]))

        return list(map(bound, spans))


def _quicker(function: Any) -> Any:
    """Against one number, NumPy's clip takes a third of the time of its maximum and minimum."""
    if function is np.maximum:
        return lambda a, b: a.clip(b, math.inf) if isinstance(b, float) else function(a, b)
    if function is np.minimum:
        return lambda a, b: a.clip(-math.inf, b) if isinstance(b, float) else function(a, b)
    return function


NUMPY = Device()
