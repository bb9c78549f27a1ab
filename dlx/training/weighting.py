"""How much each row counts in the loss."""

import numpy as np

from ..config.config import Config
from ..data.dataset import Dataset
from ..scoring.choice import class_number


def class_weights(config: Config, dataset: Dataset, rows: np.ndarray) -> np.ndarray | None:
    """By class. They average 1 over these training rows."""
    if (given := config.training.class_weight) is None:
        return None
    given_weights = dataset.weights_of(rows)
    counts = np.bincount(
        dataset.y[rows],
        None if given_weights is None else given_weights / given_weights.mean(),
        len(dataset.task.classes),
    )
    weights = 1 / np.where(counts, counts, 1) if given == "balanced" else np.ones(len(counts))
    if isinstance(given, dict):
        for name, weight in given.items():
            weights[class_number("training.class_weight", name, dataset.task)] = weight
    return weights * len(rows) / (weights @ counts)


def row_weights(dataset: Dataset, rows: np.ndarray, by_class: np.ndarray | None) -> np.ndarray | None:
    """For every row of the data set: its data.weight times its class's. They average 1 over these training rows."""
    given_weights = None if dataset.weights is None else dataset.weights / (dataset.weights[rows].mean() or 1)
    if by_class is None:
        return given_weights
    return by_class[dataset.y] if given_weights is None else given_weights * by_class[dataset.y]
