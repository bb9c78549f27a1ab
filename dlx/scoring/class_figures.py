"""The figures that only classes have. A task with none gets nothing from here."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..tasks.classification import Classification
from ..tasks.task import Task
from .confusion import MATRIX_CLASSES, commonest_confusions, confusion_matrix, imbalance_notes, recalls
from .metric import Metric
from .metrics.decisions import BalancedError, Precision, Recall, RecallAtPrecision
from .metrics.probabilities import Auc
from .scores import Figure, Truth

_CONFUSIONS = 100


@dataclass(frozen=True)
class Confused:
    label: str
    prediction: str
    rows: int


def figures_on_dev(
    metric: Metric, task: Task, logits: np.ndarray, decisions: np.ndarray, truth: Truth, out_of_fold: bool
) -> dict[str, Any]:
    """Fields of `Scores`, for a calibrated task. The logits and decisions are free of any choice made on their row."""
    if not isinstance(task, Classification):
        return {}

    def figure(metric: Metric, predictions: np.ndarray, constant: float) -> Figure:
        if out_of_fold:
            return truth.out_of_fold_figure(metric, predictions, np.full(len(predictions), constant))
        return truth.figure(metric, predictions)

    positive, rule, of_positive = metric.positive, task.rule, {}
    if positive is not None and not np.isnan(
        (auc := Auc(positive)).score(truth.y, ranks := auc.decide(task, logits), truth.weights)
    ):
        of_positive[auc.name] = figure(auc, ranks, 0.0)
        of_positive[Precision.name] = figure(Precision(positive), decisions, positive)
        of_positive[Recall.name] = truth.figure(Recall(positive), decisions)
    return {
        "balanced_accuracy": 1 - BalancedError().score(truth.y, decisions, truth.weights),
        "positive": None if positive is None else task.show(positive),
        "threshold": min(1.0, rule.threshold) if rule and rule.positive is not None else None,
        "decision": rule.describe(task.classes) if rule else "",
        "dev_figures": of_positive,
    }


def figures_on_new_rows(
    metric: Metric, task: Task, truth: Truth, predicted: np.ndarray, classes: tuple[str, ...], scores: dict[str, float]
) -> dict[str, Any]:
    """Fields of `Evaluation`. `classes` are the task's, and after them any others that these rows hold."""
    if not classes:
        return {}
    notes = [
        *imbalance_notes(metric, truth.y, predicted, classes, truth.weights),
        *_precision_notes(metric, truth, predicted),
    ]
    if unknown := np.count_nonzero(truth.y >= len(task.classes)):
        notes.append(f"{unknown:,} rows are of classes that the model never saw. They count as errors.")
    figures = {
        "classes": list(classes),
        "positive": None if metric.positive is None else classes[metric.positive],
        "accuracy": 1 - scores["error"],
        "balanced_accuracy": 1 - scores["balanced_error"],
        "recall": recalls(truth.y, predicted, classes, truth.weights),
        "notes": notes,
    }
    if len(classes) <= MATRIX_CLASSES:
        return figures | {"confusion": confusion_matrix(truth.y, predicted, len(classes), truth.weights).tolist()}
    pairs = commonest_confusions(truth.y, predicted, _CONFUSIONS)
    return figures | {"commonest_confusions": [Confused(classes[true], classes[said], n) for true, said, n in pairs]}


def _precision_notes(metric: Metric, truth: Truth, predicted: np.ndarray) -> list[str]:
    if not isinstance(metric, RecallAtPrecision) or not (predicted == metric.positive).any():
        return []
    precision = truth.figure(shown := Precision(metric.positive), predicted)
    if precision.score >= metric.min_precision:
        return []
    how = "clearly" if precision.interval[1] < metric.min_precision else "perhaps by chance"
    return [
        f"Precision is {shown.show(precision.score)} (90%: {shown.show_interval(precision.interval)}), "
        f"{how} under the required {shown.show(metric.min_precision)}. The threshold was fitted on dev."
    ]
