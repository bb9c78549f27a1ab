"""Bias and variance, measured from networks trained on disjoint parts of the data."""

from dataclasses import dataclass

import numpy as np

from ..tasks.task import Task, Weights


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


def decompose(task: Task, beliefs: np.ndarray, y: np.ndarray, rows: int, weights: Weights = None) -> Decomposition:
    """`beliefs` are (networks, dev rows, columns)."""
    networks, count, _ = beliefs.shape
    shares = np.full(count, 1 / count) if weights is None else weights / weights.sum()
    misses = (task.misses(beliefs.astype(np.float64), y) * np.sqrt(shares)[:, None]).reshape(networks, -1)
    scatter = misses - misses.mean(axis=0)
    loss = float(np.square(misses).sum() / networks)
    variance = min(loss, float(np.square(scatter).sum() / (networks - 1)))

    # The two main directions in which the networks differ, scaled so that the picture shows all of the variance.
    spreads, directions = np.linalg.eigh(scatter @ scatter.T)
    flat = directions[:, -2:] * np.sqrt(np.maximum(0, spreads[-2:]))
    flat *= np.sqrt(variance * networks / max(np.square(flat).sum(), 1e-300))
    darts = [(x, y) for x, y in (flat + np.sqrt((loss - variance) / 2)).tolist()]
    return Decomposition(task.squared_loss_name, loss, loss - variance, variance, networks, rows, darts)
