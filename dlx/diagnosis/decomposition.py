"""Bias and variance, measured from networks trained on disjoint parts of the data."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Decomposition:
    """It holds at `rows` rows a network, which overstates the variance of a model trained on all of them."""

    loss_name: str  # Brier score | mean squared error
    loss: float
    bias_and_noise: float
    variance: float
    networks: int
    rows: int
    darts: list[tuple[float, float]]  # each network on a target whose centre is the truth

    @property
    def variance_share(self) -> float:
        return self.variance / (self.loss or 1)

    @property
    def sentence(self) -> str:
        return (
            f"Of the error of {self.networks} networks on {self.rows:,} rows each, {self.variance_share:.0%} is "
            "variance (they disagree), and the rest is bias and noise (they are wrong together)."
        )


def decompose(predictions: np.ndarray, y: np.ndarray, rows: int) -> Decomposition:
    """predictions is (networks, dev rows, classes) of probabilities, or (networks, dev rows, 1) of numbers."""
    networks, count, width = predictions.shape
    misses = predictions.astype(np.float64)
    if width > 1:
        misses[:, np.arange(count), y] -= 1
    else:
        misses[..., 0] -= y
    # Two classes are scored on one of their probabilities, as is usual.
    misses = (misses[..., 1:] if width == 2 else misses).reshape(networks, -1) / np.sqrt(count)
    scatter = misses - misses.mean(axis=0)
    loss = float(np.square(misses).sum() / networks)
    variance = min(loss, float(np.square(scatter).sum() / (networks - 1)))

    # The two main directions in which the networks differ, scaled so that the picture shows all of the variance.
    spreads, directions = np.linalg.eigh(scatter @ scatter.T)
    flat = directions[:, -2:] * np.sqrt(np.maximum(0, spreads[-2:]))
    flat *= np.sqrt(variance * networks / max(np.square(flat).sum(), 1e-300))
    darts = [(x, y) for x, y in (flat + np.sqrt((loss - variance) / 2)).tolist()]
    name = "Brier score" if width > 1 else "mean squared error"
    return Decomposition(name, loss, loss - variance, variance, networks, rows, darts)
