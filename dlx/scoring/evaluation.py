"""Scoring a model on labelled rows that it has not seen."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from ..errors import InputError
from ..tasks.task import Task
from .class_figures import Confused, figures_on_new_rows
from .intervals import Interval
from .metric import Metric
from .metrics import METRICS
from .scores import Judged, Predicted, Score, Scores, Truth

_NEED_SETTINGS = ("recall_at_precision", "cost")
_NEED_A_POSITIVE_CLASS = ("precision", "recall")
_MOST_RANKED_CLASSES = 300  # for average precision, which would otherwise double the time of a large evaluation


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
    confusion: list[list[int | float]] | None = None  # a row for each true class
    commonest_confusions: list[Confused] | None = None  # in its place, when there are too many classes
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None
    coverage: float | None = None
    ranges: Coverage | None = None


def evaluate_logits(
    metric: Metric, task: Task, logits: np.ndarray, truth: Truth, classes: tuple[str, ...], trained: Scores
) -> Evaluation:
    """`classes` are the model's, and after them any others that these rows hold."""
    predicted = Predicted.by(metric, task, logits)
    if math.isnan(metric.score(truth.y, predicted.scored, truth.weights)):
        raise InputError(f"These rows cannot be scored by {metric.label}, which needs {metric.needs}.")
    score, scores = Score.of(metric, truth, predicted), _all_scores(metric, task, logits, truth)
    figures: dict[str, Any] = {name: scores.get(name) for name in ("auc", "log_loss", "rmse", "mae", "r2")}
    figures |= figures_on_new_rows(metric, task, truth, predicted.decisions, classes, scores)
    notes: list[str] = figures.pop("notes", [])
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
    covered = truth._replace(y=inside).figure(METRICS["error"], np.zeros(len(inside), bool))
    width = np.quantile(high - low, 0.5, weights=truth.weights, method="inverted_cdf")
    ranges = Coverage(level, covered.score, covered.interval, float(width))
    return replace(evaluation, coverage=covered.score, ranges=ranges)


def _all_scores(metric: Metric, task: Task, logits: np.ndarray, truth: Truth) -> dict[str, float]:
    left_out = [*_NEED_SETTINGS, *(_NEED_A_POSITIVE_CLASS if metric.positive is None else ())]
    left_out += ["average_precision"] * (len(task.classes) > _MOST_RANKED_CLASSES)
    suited = {
        name: replace(other, positive=metric.positive)
        for name, other in METRICS.items()
        if other.task == metric.task and name not in left_out
    }
    scores = {
        name: each.score(truth.y, each.decide(task, logits), truth.weights)
        for name, each in (suited | {metric.name: metric}).items()
    }
    return {name: score for name, score in scores.items() if not math.isnan(score)}
