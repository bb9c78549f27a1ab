"""Scoring a model on labelled rows that it has not seen."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..model import Model
from .measure import Interval, Measure, Score
from .metrics import area_under_roc, balanced_accuracy, confusion_matrix, imbalance_note, r_squared, recalls

_LEAST_LOG_PROBABILITY = float(np.log(np.finfo(np.float64).eps))


@dataclass(frozen=True)
class Evaluation:
    """evaluation.json"""

    task: str
    data: str  # "test", or the file that was scored
    rows: int
    error: float
    interval: Interval
    worse_than_dev: bool
    notes: list[str] = field(default_factory=list)
    looks: int = 0  # at the test set, this one included
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    auc: float | None = None
    log_loss: float | None = None
    recall: dict[str, float] | None = None
    classes: list[str] | None = None
    confusion: list[list[int]] | None = None  # a row for each true class
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None


def evaluate_logits(
    model: Model, logits: np.ndarray, y: np.ndarray, classes: tuple[str, ...], units: np.ndarray | None, dev: Score
) -> Evaluation:
    """`classes` are the model's, and after them any others that these rows hold."""
    measure, notes = Measure(model.target.task), list[str]()
    figures: dict[str, Any]
    if classes:
        predicted = model.objective.decide(logits)
        log_p = model.calibration.log_probabilities(model.objective, logits)
        known = y < log_p.shape[1]
        own = np.where(known, log_p[np.arange(len(y)), y * known], -np.inf).clip(_LEAST_LOG_PROBABILITY)
        row_errors = (predicted != y).astype(float)
        confusion = confusion_matrix(y, predicted, len(classes))
        figures = {
            "accuracy": 1 - float(row_errors.mean()),
            "balanced_accuracy": balanced_accuracy(confusion),
            "auc": area_under_roc(y, np.exp(log_p)),
            "log_loss": float(-own.mean()),
            "recall": recalls(confusion, classes),
            "classes": list(classes),
            "confusion": confusion.tolist(),
        }
        notes += filter(None, [imbalance_note(confusion, classes)])
        if not known.all():
            notes.append(f"{(~known).sum():,} rows are of classes that the model never saw. They count as errors.")
    else:
        predicted = model.predictions(logits)
        row_errors = np.square(predicted - y)
        figures = {
            "rmse": measure.error(row_errors),
            "mae": float(np.abs(predicted - y).mean()),
            "r2": r_squared(y, predicted),
        }

    score = measure.score(row_errors, 0.0, units)
    worse = score.above(dev, z=2) and score.error - dev.honest_error > measure.worthwhile(dev.honest_error)
    if worse:
        notes.append(
            f"This is clearly worse than dev ({measure.show(dev.honest_error)}). Either the choices made were fitted "
            "to dev, and it needs more rows, or these rows come from another distribution."
        )
    return Evaluation(measure.task, "test", len(y), score.error, score.interval, worse, notes, **figures)
