"""Which classes are taken for which."""

from collections.abc import Sequence

import numpy as np


def confusion_matrix(y: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Rows are the true classes."""
    return np.bincount(y * classes + predicted, minlength=classes**2).reshape(classes, classes)


def recalls(confusion: np.ndarray, classes: Sequence[str]) -> dict[str, float]:
    """For the classes that have rows."""
    totals = confusion.sum(axis=1)
    return {name: float(confusion[i, i] / totals[i]) for i, name in enumerate(classes) if totals[i]}


def imbalance_note(confusion: np.ndarray, classes: Sequence[str]) -> str | None:
    """Says so when a low error mostly reflects the largest class."""
    totals = confusion.sum(axis=1)
    majority, found = totals.max() / totals.sum(), recalls(confusion, classes)
    worst = min(found, key=found.__getitem__)
    if majority < 0.7 or found[worst] >= 0.5:
        return None
    return (
        f"The low error mostly reflects the majority class: always saying {classes[int(totals.argmax())]!r} "
        f"errs on only {1 - majority:.1%}. The model finds {found[worst]:.0%} of {worst!r} "
        f"(balanced accuracy {np.mean(list(found.values())):.1%}). If that matters, set training.class_weight=balanced."
    )
