"""Scoring a model on labelled rows that it has not seen."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from ..model.head import Head
from .confusion import MATRIX_CLASSES, commonest_confusions, confusion_matrix, imbalance_note, recalls
from .metric import Interval
from .metrics import METRICS
from .scores import Judged, Score, Scores

_CONFUSIONS = 100


@dataclass(frozen=True)
class Confused:
    label: str
    prediction: str
    rows: int


@dataclass(frozen=True)
class Evaluation(Judged):
    FILE: ClassVar[str] = "evaluation.json"

    data: str  # "test", or the file that was scored
    rows: int
    error: float
    interval: Interval
    worse_than_dev: bool
    notes: list[str] = field(default_factory=list)
    looks: int = 0  # at the test set, this one included
    scores: dict[str, float] = field(default_factory=dict)  # by every metric that suits the task
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    auc: float | None = None
    log_loss: float | None = None
    recall: dict[str, float] | None = None
    classes: list[str] | None = None
    confusion: list[list[int]] | None = None  # a row for each true class
    commonest_confusions: list[Confused] | None = None  # in its place, when there are too many classes
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None


def evaluate_logits(
    head: Head, logits: np.ndarray, y: np.ndarray, classes: tuple[str, ...], units: np.ndarray | None, trained: Scores
) -> Evaluation:
    """`classes` are the model's, and after them any others that these rows hold."""
    suited = [metric for metric in METRICS.values() if metric.task == trained.task]
    scores = {metric.name: metric.score(y, metric.decide(head, logits)) for metric in suited}
    scores = {name: score for name, score in scores.items() if not math.isnan(score)}
    figures: dict[str, Any] = {name: scores.get(name) for name in ("auc", "log_loss", "rmse", "mae", "r2")}
    notes: list[str] = []
    if classes:
        predicted = head.decisions(logits)
        figures |= {
            "accuracy": 1 - scores["error"],
            "balanced_accuracy": 1 - scores["balanced_error"],
            "recall": recalls(y, predicted, classes),
            "classes": list(classes),
        }
        if len(classes) <= MATRIX_CLASSES:
            figures["confusion"] = confusion_matrix(y, predicted, len(classes)).tolist()
        else:
            figures["commonest_confusions"] = [
                Confused(classes[label], classes[prediction], rows)
                for label, prediction, rows in commonest_confusions(y, predicted, _CONFUSIONS)
            ]
        notes += filter(None, [imbalance_note(y, predicted, classes)])
        if unknown := np.count_nonzero(y >= len(head.target.classes)):
            notes.append(f"{unknown:,} rows are of classes that the model never saw. They count as errors.")

    metric, dev = trained.judged_by, trained.dev
    score = Score.of(metric, y, metric.decide(head, logits), units)
    worse = score.above(dev, z=2) and score.error - dev.honest_error > metric.worthwhile(dev.honest_error)
    if worse:
        notes.append(
            f"This is clearly worse than dev ({metric.show(dev.honest_error)}). Either the choices made were fitted "
            "to dev, and it needs more rows, or these rows come from another distribution."
        )
    return Evaluation(
        metric.task, metric.name, "test", len(y), score.error, score.interval, worse, notes, scores=scores, **figures
    )
