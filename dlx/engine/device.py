"""The few passes over memory that networks are made of, on whole arrays.

This is what `predict` and an exported model run, and what the GPU runs. `kernels/` has the same passes as
compiled loops. Most methods do no work: they bind their arrays, and return the operation to call at every step.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy import isnan, where

from .activations import Activation
from .arrays import Array, Namespace, Operation, Sparse, Value
from .channels import Channel, Sweep
from .convolution import Grid, WholeArrays
from .dropout import Dropout, mask
from .formulas import with_stand_ins
from .losses import Objective
from .updates import Rule, Step, Strengths, update_by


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


def imputed(x: Value, impute: Value) -> Value:
    return where(isnan(x), impute, x)


def rescaled(x: Value, center: Value, scale: Value) -> Value:
    return (x - center) / scale


def standardised(x: Value, center: Value, factor: Value) -> Value:
    return (x - center) * factor


class Device:
    xp: Namespace = np
    block_values = 2**16  # activations of one layer in a block of predictions, which should stay in cache
    chunk_values = 2**16  # inputs for one member in a chunk of batches
    chunk_work = 2**28  # multiplications in a chunk's forward passes, so that a signal never waits long

    def to_host(self, array: Array) -> np.ndarray:
        return array

    def take(self, matrix: Array, rows: np.ndarray, out: Array) -> None:
        matrix.take(rows, axis=0, out=out, mode="clip")  # the default mode copies through a buffer

    def adapted(self, formula: Callable[..., Any]) -> Callable[..., Any]:
        """The formula, in the form that is quickest on this device."""
        return with_stand_ins(formula, _quicker)

    def product(self, left: Array, right: Array, out: Array) -> Operation:
        """out = left·right, for each of the K members."""
        # With one output unit or one row this is an outer product, for which matmul has only a slow loop.
        return partial(self.xp.multiply if left.shape[-1] == 1 else self.xp.matmul, left, right, out)

    def activate(self, activation: Activation, z: Array, b: Array) -> Operation:
        """z (K, rows, units) becomes f(z + b)."""
        f = activation.value

        def activate(z: Array, b: Array) -> None:
            z += b
            z[...] = f(z)

        return partial(self.adapted(activate), z, b[:, None])

    def activate_for_training(
        self, activation: Activation, z: Array, b: Array, dropout: Dropout, slope: Array
    ) -> Operation:
        """z becomes mask·f(z + b), and `slope` gets its derivative for the way back."""
        f, f_slope = activation.value, activation.slope

        def activate(
            z: Array, b: Array, slope: Array, position: Array, key: Array, cutoff: Array, scale: Array
        ) -> None:
            kept, total = mask(position, key, cutoff, scale), z + b
            a = f(total)
            slope[...] = kept * f_slope(total, a)
            z[...] = kept * a

        positions = self.xp.arange(z[0].size, dtype=np.uint32).reshape(1, *z.shape[1:])
        return partial(
            self.adapted(activate), z, b[:, None], slope, positions, *(own[:, None, None] for own in dropout)
        )

    def differentiate(self, da: Array, slope: Array, db: Array) -> Operation:
        """da becomes dz = da ⊙ slope, and db = Σ dz over the rows."""

        def differentiate() -> None:
            self.xp.multiply(da, slope, out=da)
            da.sum(axis=1, out=db)

        return differentiate

    def convolve(self, grid: Grid, x: Array, W: Array, z: Array, winners: Array | None) -> Operation:
        """z = x ∗ W, max-pooled if the grid says so. `winners`, like z, is told which pixel won each pool."""
        return partial(WholeArrays(self.xp, grid, W, self.block_values).forward, x, z, winners)

    def convolve_back(
        self, grid: Grid, x: Array, W: Array, dz: Array, winners: Array | None, dW: Array, dx: Array | None
    ) -> Operation:
        """From dz to dW, and to dx if there is one."""
        return partial(WholeArrays(self.xp, grid, W, self.block_values).backward, x, dz, winners, dW, dx)

    def sweep(self, job: Sweep) -> Operation:
        formula, (_, members, channels) = self.adapted(job.formula), job.constants.shape
        kept = self._masks(job.z, job.dropout) if job.dropout else lambda: 1.0

        def sweep() -> None:
            # Broadcasting over a few channels would run the inner loop a few values at a time.
            along_rows = self.xp.tile(job.constants[:, :, None], job.z.shape[2] // channels)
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
        positions = self.xp.arange(z[0].size, dtype=np.uint32).reshape(1, *z.shape[1:])
        return partial(self.adapted(mask), positions, *(own[:, None, None] for own in dropout))

    def output_delta(self, objective: Objective, z: Array, labels: Labels, out: Array) -> Operation:
        """out = ∂J/∂z, for J the weighted mean of the rows' losses at logits z (K, rows, outputs)."""
        delta, rows = objective.delta, z.shape[1]

        def output_delta() -> None:
            a = objective.activated(z)
            t = objective.targets(self.xp, labels.y, labels.smoothing[:, None, None], z.dtype)
            overlap = (a * (a - t)).sum(axis=-1, keepdims=True)
            self.xp.multiply(delta(a, t, overlap), labels.weight[..., None] / rows, out=out)

        return output_delta

    def update(
        self, rule: Rule, theta: Array, gradient: Array, moments: Array, spans: Sequence[Span]
    ) -> Callable[[Step], None]:
        """One step of the rule on theta (K, P), and on its moments (count, K, P)."""
        update, count = update_by(rule), rule.moments

        def write(w: Array, g: Array, *rest: Any) -> None:
            state, own, step = rest[:count], rest[count:-5], rest[-5:]
            m, v = (*state, g, g)[:2]  # a rule ignores the moments that it does not keep
            for values, new in zip((w, *state), update(w, g, m, v, Strengths(*own), Step(*step)), strict=False):
                values[...] = new

        adapted = self.adapted(write)
        bound = [[*(each[:, span.at] for each in (theta, gradient, *moments)), *span.columns()] for span in spans]

        def update_spans(step: Step) -> None:
            for arrays in bound:
                adapted(*arrays, *map(theta.dtype.type, step))

        return update_spans

    def rescale(
        self,
        curve: Callable[[Value], Value],
        values: np.ndarray,
        of: np.ndarray,
        constants: np.ndarray,
        out: np.ndarray,
    ) -> None:
        """At once, on the host: out[:, j] = curve(rescaled(imputed(values[:, of[j]]))) − offset.

        `constants` (4, inputs) holds each input's impute, center, scale and offset.
        """
        impute, center, scale, offset = constants
        x = values if np.array_equal(of, np.arange(values.shape[1])) else values.take(of, axis=1)
        if np.isnan(values).any():
            x = imputed(x, impute)
        np.subtract(self.adapted(curve)(rescaled(x, center, scale)), offset, out=out, casting="same_kind")

    def standardise(self, values: np.ndarray, center: np.ndarray, factor: np.ndarray, out: np.ndarray) -> None:
        """At once, on the host, for values (rows, inputs) of any type, such as bytes."""
        out[...] = standardised(values, center, factor)

    def sparse_product(self, left: Sparse, right: np.ndarray) -> np.ndarray:
        """At once, on the host, in float32."""
        rows, height = left.rows, len(left.starts) - 1
        sums = [np.bincount(rows, left.values * column[left.columns], height) for column in right.T]
        return np.column_stack(sums).astype(np.float32)

    def turned_sparse_product(self, left: Sparse, width: int, right: np.ndarray) -> np.ndarray:
        """The same with the transpose of `left`, which has this many columns."""
        rows = left.rows
        sums = [np.bincount(left.columns, left.values * column[rows], width) for column in right.T]
        return np.column_stack(sums).astype(np.float32)


def _quicker(function: Any) -> Any:
    """Against one number, NumPy's clip takes a third of the time of its maximum and minimum."""
    if function is np.maximum:
        return lambda a, b: a.clip(b, math.inf) if isinstance(b, float) else function(a, b)
    if function is np.minimum:
        return lambda a, b: a.clip(-math.inf, b) if isinstance(b, float) else function(a, b)
    return function


NUMPY = Device()
