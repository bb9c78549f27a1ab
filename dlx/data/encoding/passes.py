"""The passes over values that transforms are made of, in NumPy. `compiled_passes` has quicker ones for training."""

from collections.abc import Callable

import numpy as np
from numpy import isnan, where

from ...engine.arrays import Value
from ...engine.device import NUMPY
from ..parsing.sparse import Sparse

Curving = Callable[[Value], Value]


def imputed(x: Value, impute: Value) -> Value:
    return where(isnan(x), impute, x)


def rescaled(x: Value, center: Value, scale: Value) -> Value:
    return (x - center) / scale


def standardised(x: Value, center: Value, factor: Value) -> Value:
    return (x - center) * factor


class Passes:
    def rescale(
        self, curve: Curving, values: np.ndarray, of: np.ndarray, constants: np.ndarray, out: np.ndarray
    ) -> None:
        """out[:, j] = curve(rescaled(imputed(values[:, of[j]]))) − offset.

        `constants` (4, inputs) holds each input's impute, center, scale and offset.
        """
        impute, center, scale, offset = constants
        x = values if np.array_equal(of, np.arange(values.shape[1])) else values.take(of, axis=1)
        if np.isnan(values).any():
            x = imputed(x, impute)
        np.subtract(NUMPY.adapted(curve)(rescaled(x, center, scale)), offset, out=out, casting="same_kind")

    def standardise(self, values: np.ndarray, center: np.ndarray, factor: np.ndarray, out: np.ndarray) -> None:
        """For values (rows, inputs) of any type, such as bytes."""
        out[...] = standardised(values, center, factor)

    def sparse_product(self, left: Sparse, right: np.ndarray) -> np.ndarray:
        rows = left.rows
        sums = [np.bincount(rows, left.values * column[left.columns], left.height) for column in right.T]
        return np.column_stack(sums).astype(np.float32)


IN_NUMPY = Passes()
