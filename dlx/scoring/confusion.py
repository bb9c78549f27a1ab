"""Which classes are taken for which."""

from collections.abc import Sequence

import numpy as np

MATRIX_CLASSES = 300  # with more, the matrix is megabytes of zeros


def confusion_matrix(y: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Rows are the true classes."""
    return np.bincount(y * classes + predicted, minlength=classes**2).reshape(classes, classes)


def commonest_confusions(y: np.ndarray, predicted: np.ndarray, most: int) -> list[list[int]]:
    """Each is a true class, the class that it was taken for, and the number of rows."""
    pairs, counts = np.unique(np.column_stack([y, predicted])[y != predicted], axis=0, return_counts=True)
    return np.column_stack([pairs, counts])[np.argsort(-counts, kind="stable")[:most]].tolist()


def recalls(y: np.ndarray, predicted: np.ndarray, classes: Sequence[str]) -> dict[str, float]:
    """For the classes that have rows."""
    totals, found = (np.bincount(labels, minlength=len(classes)) for labels in (y, y[y == predicted]))
    return {name: float(found[i] / totals[i]) for i, name in enumerate(classes) if totals[i]}


def imbalance_note(y: np.ndarray, predicted: np.ndarray, classes: Sequence[str]) -> str | None:
    """Says so when a low error mostly reflects the largest class."""
    totals = np.bincount(y)
    majority, found = totals.max() / totals.sum(), recalls(y, predicted, classes)
    worst = min(found, key=found.__getitem__)
    if majority < 0.7 or found[worst] >= 0.5:
        return None
    return (
        f"The low error mostly reflects the majority class: always saying {classes[int(totals.argmax())]!r} "
        f"errs on only {1 - majority:.1%}. The model finds {found[worst]:.0%} of {worst!r} "
        f"(balanced accuracy {np.mean(list(found.values())):.1%}). If that matters, set training.class_weight=balanced."
    )
