"""Ridge regression by conjugate gradients, on a matrix that is known only by its products."""

from collections.abc import Callable

import numpy as np

Product = Callable[[np.ndarray], np.ndarray]

_MOST_STEPS, _TOLERANCE = 60, 0.01


def ridge(
    times: Product, turned_times: Product, sizes: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: float
) -> np.ndarray:
    """The W (inputs, outputs) with the least Σ weight·(X·W − target)² + penalty·ΣW², given X· and Xᵀ·.

    `sizes` (inputs, 1) are about each input's Σ weight·X². Steps are divided by their roots, since a few words are
    far commoner than the rest.
    """
    weights, evening = weights.astype(np.float32)[:, None], ((sizes + penalty) ** -0.5).astype(np.float32)
    residual = turned_times(weights * targets.astype(np.float32))
    W, direction = np.zeros_like(residual), evening * residual
    size = _dot(residual, direction)
    enough = _TOLERANCE**2 * penalty * weights.sum() / 100  # the residual is at least penalty × the error in W
    for _ in range(_MOST_STEPS):
        if _dot(residual, residual).max() <= enough:
            break
        moved = turned_times(weights * times(direction)) + penalty * direction
        step = size / _dot(direction, moved)
        W += step * direction
        residual -= step * moved
        size, before = _dot(residual, evened := evening * residual), size
        direction = evened + size / before * direction
    return W


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each output. It is never 0, since an output may have nothing to learn."""
    return np.maximum(np.einsum("ij,ij->j", a, b), np.float32(1e-30))
