"""Ridge regression on a sparse matrix beside a dense one, by SciPy's conjugate gradients."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..parsing.sparse import Sparse

_MOST_STEPS, _TOLERANCE = 60, 0.01
_MARGIN = 0.5  # standard errors, beyond the largest that luck would give any column


class Ridge:
    """X is the sparse columns, and then the dense ones."""

    def __init__(self, sparse: Sparse, dense: np.ndarray, penalty: float, emphasis: float = 1.0) -> None:
        """A sparse column that plainly tells the targets counts as `emphasis` times its size, so is penalised less."""
        self.sparse, self.dense, self.penalty, self.emphasis = sparse.in_scipy(), dense, penalty, emphasis
        self._squares = sparse._replace(values=sparse.values**2).in_scipy(), dense**2

    def scores(self, W: np.ndarray) -> np.ndarray:
        """X·W."""
        by_sparse, by_dense = W[: self.sparse.shape[1]], W[self.sparse.shape[1] :]
        return self.sparse @ by_sparse + self.dense @ by_dense if self.dense.size else self.sparse @ by_sparse

    def fit(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The W (inputs, outputs) with the least Σ weight·(X·W − target)² + penalty·ΣW²."""
        if self.emphasis == 1:
            return self._solved(targets, weights)
        sizes = np.where(self._telling(targets, weights), self.emphasis, 1).astype(np.float32)
        matrix = Sparse.from_scipy(self.sparse)
        enlarged = matrix._replace(values=matrix.values * sizes[matrix.columns])
        W = Ridge(enlarged, self.dense, self.penalty).fit(targets, weights)
        W[: len(sizes)] *= sizes[:, None]
        return W

    def _telling(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The sparse columns that go with some target by more than luck would give any of them."""
        centred = weights[:, None] * (targets - weights @ targets / (weights.sum() or 1))
        together, variance = self.sparse.T @ centred, self._squares[0].T @ centred**2
        critical = math.sqrt(2 * math.log(max(2, together.size))) + _MARGIN
        return (together**2 > critical**2 * variance).any(axis=1)

    def _solved(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        from scipy.sparse.linalg import LinearOperator, cg

        weights, outputs = weights.astype(np.float32)[:, None], targets.shape[1]
        wanted = _turned_product((self.sparse, self.dense), weights * targets.astype(np.float32))
        # Steps are divided by the root of each input's size, since a few words are far commoner than the rest.
        evening = (_turned_product(self._squares, weights) + self.penalty) ** -0.5

        def on_flat(change: Callable[[np.ndarray], np.ndarray]) -> Any:
            return LinearOperator((wanted.size,) * 2, lambda W: change(W.reshape(-1, outputs)), dtype=np.float32)

        normal = on_flat(
            lambda W: _turned_product((self.sparse, self.dense), weights * self.scores(W)) + self.penalty * W
        )
        # The residual is at least the penalty times the error in W.
        enough = _TOLERANCE * math.sqrt(self.penalty * outputs * weights.sum() / 100)
        W, _ = cg(normal, wanted.ravel(), rtol=0, atol=enough, maxiter=_MOST_STEPS, M=on_flat(lambda W: evening * W))
        return W.reshape(-1, outputs)


def _turned_product(side_by_side: tuple[Any, np.ndarray], right: np.ndarray) -> np.ndarray:
    return np.vstack([matrix.T @ right for matrix in side_by_side], dtype=np.float32)
