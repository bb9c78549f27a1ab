"""The metric that a stored run was judged by, with its positive class and its costs."""

import numpy as np

from ..data.target import Target
from ..scoring.choice import chosen_metric
from ..scoring.metric import Metric
from ..scoring.scores import Scores
from ..store.run import Run
from .stored_split import own_config


def metric_of(run: Run, target: Target, y: np.ndarray) -> Metric:
    """For the target's classes. `y` tells the rarer of two, if the run did not record it."""
    config, positive = own_config(run), run.read(Scores).positive
    return chosen_metric(config.changed({"metric.positive": positive}), target, y)
