"""The metric that a stored run was judged by, with its positive class and its costs."""

import numpy as np

from ..scoring.choice import chosen_metric
from ..scoring.metric import Metric
from ..scoring.scores import Scores
from ..store.run import Run
from ..tasks.task import Task


def metric_of(run: Run, task: Task, y: np.ndarray) -> Metric:
    """For the task's classes. `y` tells the rarer of two, if the run did not record it."""
    config, positive = run.config(), run.read(Scores).positive
    return chosen_metric(config.changed({"metric.positive": positive}), task, y)
