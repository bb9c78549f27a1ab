"""From a config's `metric` section to the metric that its runs are judged by."""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import limits
from ..config.schema import Config
from ..data.columns import UNSEEN, Column
from ..data.target import Target
from ..errors import InputError, listing, suggest
from .metric import Metric
from .metrics import METRICS, error_metric


def metric_name(config: Config, task: str) -> str:
    if config.metric.name != "auto":
        return config.metric.name
    balanced = config.training.class_weight == "balanced" and task == "classification"
    return "balanced_error" if balanced else error_metric(task).name


def chosen_metric(config: Config, target: Target, y: np.ndarray) -> Metric:
    """`y` holds labels, by which the rarer of two classes is known."""
    settings, metric = config.metric, METRICS[metric_name(config, target.task)]
    _require_task(config, metric, target)
    if not target.classes:
        return metric
    own: dict[str, Any] = {"positive": _positive(config, target, y)}
    if settings.threshold != "auto":
        own["threshold"] = settings.threshold
    if metric.name == "balanced_error":
        own["fits_rule"] = settings.name != "auto"
    if metric.name == "recall_at_precision":
        own["min_precision"] = settings.min_precision
    if metric.name == "cost":
        own["costs"] = _cost_table(settings.costs or {}, target)
    if own["positive"] is None and ("threshold" in own or "min_precision" in own):
        needs = "metric.threshold" if "threshold" in own else metric.name
        raise InputError(f"{needs} is about one class. Name it in metric.positive: one of {listing(target.classes)}.")
    return replace(metric, **own)


def class_number(key: str, name: str, target: Target) -> int:
    """Of a class that the setting `key` names."""
    if (number := int(Column("", "category", target.classes).codes_of([name])[0])) == UNSEEN:
        raise InputError(f"{key}: there is no class {name!r}. {suggest(name, target.classes)}")
    return number


def _require_task(config: Config, metric: Metric, target: Target) -> None:
    this = f"{target.name!r} has {len(target.classes)} classes" if target.classes else f"{target.name!r} is a number"
    if metric.task != target.task:
        suited = (name for name in config.metric.NAMES if name in METRICS and METRICS[name].task == target.task)
        raise InputError(
            f"metric.name: {metric.name} is for {'a regression' if target.classes else 'classes'}, and {this}. "
            f"Choose from {', '.join(suited)}; or set data.task to {metric.task}."
        )
    if not target.classes and (config.metric.positive is not None or config.metric.threshold != "auto"):
        raise InputError(f"metric.positive and metric.threshold are for classes, and {this}. Remove them.")


def _positive(config: Config, target: Target, y: np.ndarray) -> int | None:
    if config.metric.positive is not None:
        return class_number("metric.positive", config.metric.positive, target)
    if len(target.classes) != 2:
        return None
    return int(np.count_nonzero(y == 1) <= np.count_nonzero(y == 0))


def _cost_table(costs: dict[str, dict[str, float]], target: Target) -> tuple[tuple[float, ...], ...]:
    """A mistake that is not listed costs 1, and a right answer nothing."""
    limits.require_at_most(len(target.classes), limits.COSTED_CLASSES, "Classes under metric.costs", "Use another.")
    table = 1 - np.eye(len(target.classes))
    for actual, own in costs.items():
        for predicted, cost in own.items():
            table[class_number("metric.costs", actual, target), class_number("metric.costs", predicted, target)] = cost
    return tuple(map(tuple, table.tolist()))
