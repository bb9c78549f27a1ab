"""From a config's `metric` section to the metric that its runs are judged by."""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import limits
from ..config.config import Config
from ..data.columns import UNSEEN, Column
from ..errors import InputError, listing, suggest
from ..tasks import TASKS
from ..tasks.task import Task, Weights
from .metric import Metric
from .metrics import METRICS


def chosen_metric(config: Config, task: Task, y: np.ndarray, weights: Weights = None) -> Metric:
    """`y` holds labels, by which the rarer of two classes is known."""
    settings = config.metric
    metric = METRICS[task.default_metric(config) if settings.name == "auto" else settings.name]
    require_task(config, task)
    positive = task.default_positive(y, weights)
    if settings.positive is not None:
        positive = class_number("metric.positive", settings.positive, task)
    options: dict[str, Any] = {"positive": positive}
    if settings.threshold != "auto":
        options["threshold"] = settings.threshold
    if metric.name == "balanced_error":
        options["fits_rule"] = settings.name != "auto"
    if metric.name == "recall_at_precision":
        options["min_precision"] = settings.min_precision
    if metric.name == "cost":
        options["costs"] = _cost_table(settings.costs or {}, task)
    if positive is None and ("threshold" in options or "min_precision" in options):
        needs = "metric.threshold" if "threshold" in options else metric.name
        raise InputError(f"{needs} is about one class. Name it in metric.positive: one of {listing(task.classes)}.")
    return replace(metric, **options)


def class_number(key: str, name: str, task: Task) -> int:
    """Of a class that the setting `key` names."""
    if (number := int(Column.of_target(task).codes_of([name])[0])) == UNSEEN:
        raise InputError(f"{key}: there is no class {name!r}. {suggest(name, task.classes)}")
    return number


def require_task(config: Config, task: Task) -> None:
    """Refuses a metric or a setting that is for another task."""
    this = f"the target {task.target!r} holds {task.summary}"
    if (metric := METRICS.get(config.metric.name)) and metric.task != task.kind:
        suited = (name for name in config.metric.NAMES if name in METRICS and METRICS[name].task == task.kind)
        raise InputError(
            f"metric.name: {metric.name} is for {TASKS[metric.task].noun}, and {this}. "
            f"Choose from {', '.join(suited)}; or set data.task to {metric.task}."
        )
    for other in (other for other in TASKS.values() if other.kind != task.kind):
        for key in other.settings_in_use(config):
            raise InputError(f"{key}: {config.get(key)} is for {other.noun}, and {this}. Remove it, or set data.task.")


def _cost_table(costs: dict[str, dict[str, float]], task: Task) -> tuple[tuple[float, ...], ...]:
    """A mistake that is not listed costs 1, and a right answer nothing."""
    limits.require_at_most(len(task.classes), limits.COSTED_CLASSES, "Classes under metric.costs", "Use another.")
    table = 1 - np.eye(len(task.classes))
    for actual, by_prediction in costs.items():
        for predicted, cost in by_prediction.items():
            table[class_number("metric.costs", actual, task), class_number("metric.costs", predicted, task)] = cost
    return tuple(map(tuple, table.tolist()))
