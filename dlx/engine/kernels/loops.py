"""The device's passes, each as one trip through memory. The arithmetic is in the formulas that they are made for.

The first axis is always the member, k. A member's loop is the same code whatever its companions are.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from numpy import maximum, ndarray

from ..formulas.activations import Activation
from ..formulas.dropout import mask
from ..formulas.losses import odds, smoothed
from ..formulas.updates import Step, Strengths, UpdateRule, update_by
from .jit import Rows, contiguous

Loop = Callable[..., None]


@cache
def activating(activation: Activation) -> Loop:
    f = activation.value

    def activate(z: ndarray, b: Rows) -> None:
        for k in range(z.shape[0]):
            bias = contiguous(b[k])
            for i in range(z.shape[1]):
                for j in range(z.shape[2]):
                    z[k, i, j] = f(z[k, i, j] + bias[j])

    return activate


@cache
def activating_for_training(activation: Activation) -> Loop:
    f, f_slope = activation.value, activation.slope

    def activate_for_training(
        z: ndarray, b: Rows, slope: ndarray, keys: ndarray, cutoffs: ndarray, scales: ndarray
    ) -> None:
        _, rows, units = z.shape
        for k in range(len(z)):
            bias, key, cutoff, scale = contiguous(b[k]), keys[k], cutoffs[k], scales[k]
            for i in range(rows):
                for j in range(units):
                    kept = mask(i * units + j, key, cutoff, scale) if scale > 1.0 else 1.0
                    total = z[k, i, j] + bias[j]
                    a = f(total)
                    slope[k, i, j] = kept * f_slope(total, a)
                    z[k, i, j] = kept * a

    return activate_for_training


def differentiate(da: ndarray, slope: ndarray, db: Rows) -> None:
    _, rows, units = da.shape
    for k in range(len(da)):
        total = contiguous(db[k])
        for j in range(units):
            total[j] = 0.0
        for i in range(rows):
            for j in range(units):
                dz = da[k, i, j] * slope[k, i, j]
                da[k, i, j] = dz
                total[j] += dz


def gather(values: Rows, indices: ndarray, out: ndarray) -> None:
    """From (parts, choices, words) to (parts, indices, words)."""
    for part in range(len(out)):
        for i in range(len(indices)):
            source, line = contiguous(values[part, indices[i]]), out[part, i]
            for j in range(len(line)):
                line[j] = source[j]


def outer_product(left: Rows, right: Rows, out: Rows) -> None:
    """Each member's matrix lies flat in its row of `out`."""
    rows, columns = left.shape[1], right.shape[1]
    for k in range(len(out)):
        factors = contiguous(right[k])
        for i in range(rows):
            line, factor = contiguous(out[k, i * columns :]), left[k, i]
            for j in range(columns):
                line[j] = factor * factors[j]


@cache
def lone_output_delta(unit: Any, delta: Any) -> Loop:
    def lone_output_delta(
        z: ndarray, y: ndarray, weight: ndarray, smoothing: ndarray, share: float, out: ndarray
    ) -> None:
        """z and out are (K, rows). `share` is 1/rows."""
        for k in range(len(z)):
            own_smoothing = smoothing[k]
            for i in range(z.shape[1]):
                a, t = unit(z[k, i]), smoothed(y[k, i], own_smoothing, 2.0)
                out[k, i] = share * weight[k, i] * delta(a, t, a * (a - t))

    return lone_output_delta


@cache
def softmax_delta(delta: Any) -> Loop:
    def softmax_delta(
        z: ndarray, y: ndarray, weight: ndarray, smoothing: ndarray, share: float, count: float, out: ndarray
    ) -> None:
        """z and out are (K, rows·classes), so that exp runs along all of it however few the classes are."""
        rows, classes = y.shape[1], int(count)
        for k in range(len(z)):
            for i in range(rows):
                logits, tops = z[k, i * classes :], out[k, i * classes :]
                top = logits[0]
                for j in range(classes):
                    top = maximum(top, logits[j])
                for j in range(classes):
                    tops[j] = top
            for n in range(rows * classes):
                out[k, n] = odds(z[k, n], out[k, n])

            hit, miss = smoothed(1.0, smoothing[k], count), smoothed(0.0, smoothing[k], count)
            for i in range(rows):
                row, label, factor = out[k, i * classes :], int(y[k, i]), share * weight[k, i]
                total = overlap = 0.0
                for j in range(classes):
                    total += row[j]
                inverse = 1.0 / total
                for j in range(classes):
                    a = row[j] * inverse
                    overlap += a * (a - (hit if j == label else miss))
                for j in range(classes):
                    row[j] = factor * delta(row[j] * inverse, hit if j == label else miss, overlap)

    return softmax_delta


@cache
def updating(rule: UpdateRule) -> Loop:
    update, moments = update_by(rule), rule.moments

    def update_span(
        theta: Rows, gradient: Rows, first_moment: Rows, second_moment: Rows, strengths: ndarray, shared: ndarray
    ) -> None:
        step = Step(shared[0], shared[1], shared[2], shared[3], shared[4])
        for k in range(len(theta)):
            of_member = Strengths(strengths[k, 0], strengths[k, 1], strengths[k, 2], strengths[k, 3], strengths[k, 4])
            w, g = contiguous(theta[k]), contiguous(gradient[k])
            m, v = contiguous(first_moment[k]), contiguous(second_moment[k])
            for p in range(len(w)):
                w[p], new_m, new_v = update(w[p], g[p], m[p], v[p], of_member, step)
                if moments > 0:
                    m[p] = new_m
                if moments > 1:
                    v[p] = new_v

    return update_span
