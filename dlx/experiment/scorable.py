"""Refusing, before any training, data that the metric could not score."""

import numpy as np

from ..config.config import Config
from ..data.dataset import Dataset
from ..data.splitting.splits import Split
from ..errors import InputError
from ..scoring.metric import Metric


def require_scorable(config: Config, metric: Metric, dataset: Dataset, split: Split) -> None:
    for name, rows in (("train", split.train), ("train-dev", split.train_dev), ("dev", split.dev)):
        if len(rows) and dataset.weights is not None and not len(rows := rows[dataset.weights[rows] > 0]):
            raise InputError(f"data.weight is 0 in every {name} row. Give some of them a weight.")
        if len(rows):
            _require_labels(config, metric, dataset, name, rows)
    if metric.name == "mae" and config.model.loss == "squared_error":
        dataset.warnings.append("model.loss is squared_error, which aims at the mean. For MAE, set it to auto.")


def _require_labels(config: Config, metric: Metric, dataset: Dataset, part: str, rows: np.ndarray) -> None:
    y, task = dataset.y[rows], dataset.task
    task.require_learnable(config, y, lambda place: dataset.row_name(int(rows[place])))
    if not metric.watches_one_class or config.metric.name == "auto":
        return
    label = y[0] if metric.positive is None else metric.positive
    is_label = y == label
    if is_label.all() or not is_label.any():
        name, which = task.show(label), "every" if is_label.all() else "no"
        raise InputError(
            f"metric.name: {metric.name} cannot be scored, since {which} {part} row is {name!r}. "
            "Add rows, or change the split or the metric."
        )
