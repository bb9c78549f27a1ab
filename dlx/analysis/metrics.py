"""The usual figures for a set of predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .measure import Measure, Score


@dataclass(frozen=True)
class Baselines:
    """Dev scores to beat."""

    constant: Score  # always the commonest class, or the mean
    linear: Score


@dataclass(frozen=True)
class Metrics:
    """metrics.json"""

    task: str
    train: Score
    dev: Score
    best_epoch: int
    epochs: int
    stopped_early: bool
    early_stopping: bool  # whether it was on
    baselines: Baselines
    parameters: int
    seconds: float
    train_dev: Score | None = None
    # Train-dev and dev at the last epoch. A shifted dev set can stop training before there is anything to compare.
    at_last_epoch: tuple[Score, Score] | None = None
    dev_shifted: bool = False  # whether any column differs between train and dev
    balanced_accuracy: float | None = None  # on dev

    @property
    def measure(self) -> Measure:
        return Measure(self.task)

    def parts(self) -> dict[str, Score]:
        parts = {"train": self.train, "train-dev": self.train_dev, "dev": self.dev}
        return {name: score for name, score in parts.items() if score}


def confusion_matrix(y: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Rows are the true classes."""
    return np.bincount(y * classes + predicted, minlength=classes**2).reshape(classes, classes)


def recalls(confusion: np.ndarray, classes: Sequence[str]) -> dict[str, float]:
    """For the classes that have rows."""
    totals = confusion.sum(axis=1)
    return {name: float(confusion[i, i] / totals[i]) for i, name in enumerate(classes) if totals[i]}


def balanced_accuracy(confusion: np.ndarray) -> float:
    totals = confusion.sum(axis=1)
    return float(np.mean(np.diag(confusion)[totals > 0] / totals[totals > 0]))


def area_under_roc(y: np.ndarray, scores: np.ndarray) -> float | None:
    """For scores (rows, classes). With more than two classes, the mean over each against the rest."""
    present = [label for label in np.unique(y) if label < scores.shape[1]]
    if len(present) < 2:
        return None
    areas = []
    for label in present[1:] if scores.shape[1] == 2 else present:
        others, own = np.sort(scores[y != label, label]), scores[y == label, label]
        beaten = np.searchsorted(others, own, side="left") + np.searchsorted(others, own, side="right")
        areas.append(beaten.mean() / 2 / len(others))
    return float(np.mean(areas))


def r_squared(y: np.ndarray, predicted: np.ndarray) -> float:
    unexplained, total = np.square(y - predicted).mean(), y.var()
    return float(1 - unexplained / total) if total else float(unexplained == 0)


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
        f"(balanced accuracy {balanced_accuracy(confusion):.1%}). If that matters, set training.class_weight=balanced."
    )
