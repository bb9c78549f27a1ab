"""Scoring a model on labelled rows that it has not seen."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from ..errors import InputError
from ..model.head import Head
from .confusion import MATRIX_CLASSES, commonest_confusions, confusion_matrix, imbalance_note, recalls
from .intervals import Interval
from .metric import Metric
from .metrics import METRICS, Precision, RecallAtPrecision
from .scores import Judged, Predicted, Score, Scores, Truth

_CONFUSIONS = 100
_NEED_SETTINGS = ("recall_at_precision", "cost")
_NEED_A_POSITIVE_CLASS = ("precision", "recall")
_MOST_RANKED_CLASSES = 300  # for average precision, which would otherwise double the time of a large evaluation


@dataclass(frozen=True)
class Confused:
    label: str
    prediction: str
    rows: int


@dataclass(frozen=True)
class Coverage:
    """How the ranges of `predict --range` did."""

    level: float
    covered: float  # share of the rows that lie in their range
    interval: Interval
    median_width: float


@dataclass(frozen=True)
class Evaluation(Judged):
    FILE: ClassVar[str] = "evaluation.json"

    data: str  # "test", or the file that was scored
    rows: int
    error: float
    interval: Interval
    score: float
    score_interval: Interval
    worse_than_dev: bool
    notes: list[str] = field(default_factory=list)
    looks: int = 0  # at the test set, this one included
    scores: dict[str, float] = field(default_factory=dict)  # by every metric that suits the task
    weighted: bool = False
    positive: str | None = None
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
    coverage: float | None = None
    ranges: Coverage | None = None


def evaluate_logits(
    metric: Metric, head: Head, logits: np.ndarray, truth: Truth, classes: tuple[str, ...], trained: Scores
) -> Evaluation:
    """`classes` are the model's, and after them any others that these rows hold."""
    predicted = Predicted.by(metric, head, logits)
    if math.isnan(metric.score(truth.y, predicted.scored, truth.weights)):
        lack = "rows both of its positive class and of others" if classes else "values of 0 or more"
        raise InputError(f"These rows cannot be scored by {metric.label}, which needs {lack}.")
    score, scores = Score.of(metric, truth, predicted), _all_scores(metric, head, logits, truth)
    figures: dict[str, Any] = {name: scores.get(name) for name in ("auc", "log_loss", "rmse", "mae", "r2")}
    notes: list[str] = []
    if classes:
        figures |= _class_figures(truth, predicted.decisions, classes)
        figures |= {"accuracy": 1 - scores["error"], "balanced_accuracy": 1 - scores["balanced_error"]}
        figures["positive"] = None if metric.positive is None else classes[metric.positive]
        notes += filter(None, [imbalance_note(metric, truth.y, predicted.decisions, classes)])
        notes += _precision_notes(metric, truth, predicted.decisions)
        if unknown := np.count_nonzero(truth.y >= len(head.target.classes)):
            notes.append(f"{unknown:,} rows are of classes that the model never saw. They count as errors.")
    dev = trained.dev.honest
    worse = score.honest.worse_than(dev, metric, z=2)
    if worse := worse and metric.gain(score.score, dev.score) > metric.worthwhile(dev.score):
        notes.append(
            f"This is clearly worse than dev ({metric.show(dev.score)}). Either the choices made were fitted "
            "to dev, and it needs more rows, or these rows come from another distribution."
        )
    return Evaluation(
        task=metric.task,
        metric=metric.name,
        data="test",
        rows=len(truth.y),
        error=score.error,
        interval=score.interval,
        score=score.score,
        score_interval=score.score_interval,
        worse_than_dev=worse,
        notes=notes,
        scores=scores,
        weighted=truth.weights is not None,
        **figures,
    )


def with_coverage(evaluation: Evaluation, level: float, ends: np.ndarray, truth: Truth) -> Evaluation:
    low, high = ends.T
    inside = (low <= truth.y) & (truth.y <= high)
    covered = Truth(inside, None, truth.units).figure(METRICS["error"], np.zeros(len(inside), bool))
    ranges = Coverage(level, covered.score, covered.interval, float(np.median(high - low)))
    return replace(evaluation, coverage=covered.score, ranges=ranges)


def _all_scores(metric: Metric, head: Head, logits: np.ndarray, truth: Truth) -> dict[str, float]:
    left_out = [*_NEED_SETTINGS, *(_NEED_A_POSITIVE_CLASS if metric.positive is None else ())]
    left_out += ["average_precision"] * (len(head.target.classes) > _MOST_RANKED_CLASSES)
    suited = {
        name: replace(other, positive=metric.positive)
        for name, other in METRICS.items()
        if other.task == metric.task and name not in left_out
    }
    scores = {
        name: own.score(truth.y, own.decide(head, logits), truth.weights)
        for name, own in (suited | {metric.name: metric}).items()
    }
    return {name: score for name, score in scores.items() if not math.isnan(score)}


def _class_figures(truth: Truth, predicted: np.ndarray, classes: tuple[str, ...]) -> dict[str, Any]:
    figures = {"recall": recalls(truth.y, predicted, classes, truth.weights), "classes": list(classes)}
    if len(classes) <= MATRIX_CLASSES:
        return figures | {"confusion": confusion_matrix(truth.y, predicted, len(classes)).tolist()}
    pairs = commonest_confusions(truth.y, predicted, _CONFUSIONS)
    return figures | {"commonest_confusions": [Confused(classes[own], classes[said], n) for own, said, n in pairs]}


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
