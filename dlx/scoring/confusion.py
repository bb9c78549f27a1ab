"""Which classes are taken for which."""

from collections.abc import Sequence

import numpy as np

from ..tasks.task import Weights
from .metric import Metric
from .metrics.probabilities import RankingMetric

MATRIX_CLASSES = 300  # with more, the matrix is megabytes of zeros
_BINS = 10  # of probability


def confusion_matrix(y: np.ndarray, predicted: np.ndarray, classes: int, weights: Weights = None) -> np.ndarray:
    """Rows are the true classes. Whole weights give whole counts."""
    counts = np.bincount(y * classes + predicted, weights, classes**2).reshape(classes, classes)
    return counts if (counts % 1).any() or counts.max() > 2**53 else counts.astype(np.int64)


def commonest_confusions(y: np.ndarray, predicted: np.ndarray, most: int) -> list[list[int]]:
    """Each is a true class, the class that it was taken for, and the number of rows."""
    pairs, counts = np.unique(np.column_stack([y, predicted])[y != predicted], axis=0, return_counts=True)
    return np.column_stack([pairs, counts])[np.argsort(-counts, kind="stable")[:most]].tolist()


def recalls(y: np.ndarray, predicted: np.ndarray, classes: Sequence[str], weights: Weights = None) -> dict[str, float]:
    """For the classes that have rows."""
    weights = np.ones(len(y)) if weights is None else weights
    totals, found = (np.bincount(y, counted, len(classes)) for counted in (weights, weights * (y == predicted)))
    return {name: float(found[i] / totals[i]) for i, name in enumerate(classes) if totals[i]}


def imbalance_notes(
    metric: Metric, y: np.ndarray, predicted: np.ndarray, classes: Sequence[str], weights: Weights
) -> list[str]:
    """Says so when the predictions mostly ignore a rare class, unless a rule was fitted for what the user wants."""
    if metric.threshold is not None or (metric.name != "error" and not isinstance(metric, RankingMetric)):
        return []
    totals = np.bincount(y, weights)
    majority, found = totals.max() / totals.sum(), recalls(y, predicted, classes, weights)
    worst = min(found, key=found.__getitem__)
    if majority < 0.7 or found[worst] >= 0.5:
        return []
    if metric.name != "error":
        return [
            f"Predicting the likeliest class finds {found[worst]:.0%} of {worst!r}. To find more, set metric.threshold "
            "(the report shows what each would give), or set metric.name to f1, recall_at_precision or cost."
        ]
    return [
        f"The low error mostly reflects the majority class: always saying {classes[int(totals.argmax())]!r} "
        f"errs on only {1 - majority:.1%}. The model finds {found[worst]:.0%} of {worst!r} "
        f"(balanced accuracy {np.mean(list(found.values())):.1%}). If that matters, set metric.name=balanced_error, "
        "or train with training.class_weight=balanced."
    ]


def reliability(probabilities: np.ndarray, y: np.ndarray, weights: Weights = None) -> list[tuple[float, float, int]]:
    """By bin: the mean stated probability, how often it came true, and the rows.

    With two classes it is the probability of the last; with more, that of the predicted class.
    """
    named = np.ones(len(y), np.intp) if probabilities.shape[1] == 2 else probabilities.argmax(axis=1)
    stated = probabilities[np.arange(len(y)), named]
    bins = np.minimum(stated * _BINS, _BINS - 1).astype(int)
    groups = [bins == index for index in np.unique(bins)]
    weights = np.ones(len(y)) if weights is None else weights
    counted = [rows for rows in groups if weights[rows].any()]
    means = (np.average([stated[rows], (named == y)[rows]], axis=1, weights=weights[rows]) for rows in counted)
    return [(float(said), float(true), int(rows.sum())) for (said, true), rows in zip(means, counted, strict=True)]
