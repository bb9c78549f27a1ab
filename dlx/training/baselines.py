"""What a network must beat: a constant, and a linear model."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..config.config import Config
from ..data.dataset import sample
from ..data.encoding.fitting import rough_shape
from ..scoring.scores import Predicted, Truth
from ..tasks.task import Weights
from .fit import fit
from .fitted import Fit
from .starts import COLD, WarmStart

_LINEAR_STEPS, _LINEAR_BATCH = 600, 128
_FITTING_ROWS = 100_000


def constant_baseline(trained: Fit, rows: np.ndarray) -> tuple[Predicted, float]:
    """The best prediction that ignores the inputs, with its loss. Class weights tilt the loss, but not the decision."""
    metric, task, train = trained.metric, trained.raw_task.uncalibrated, trained.split.train
    y, weights, loss_weights = (
        trained.encoded_labels(train),
        trained.dataset.weights_of(train),
        trained.loss_weights(train),
    )

    def always(weights: Weights, count: int) -> np.ndarray:
        logits = task.constant_logits(y, weights, metric.name)
        return np.broadcast_to(logits, (count, len(logits)))

    fitting = Truth.of(trained.dataset, sample(train, _FITTING_ROWS // task.objective.outputs))
    task = metric.with_rule(task, always(weights, len(fitting.y)), fitting.y, fitting.weights)
    return Predicted.by(metric, task, always(weights, len(rows))), trained.loss(always(loss_weights, len(rows)), rows)


def linear_baseline(config: Config, trained: Fit) -> Fit:
    """Logistic or linear regression on the same inputs, for a fixed number of steps."""
    dataset, split, data = trained.dataset, trained.split, config.member(0).data
    epochs = math.ceil(_LINEAR_STEPS / math.ceil(len(split.train) / _LINEAR_BATCH))
    settings: dict[str, Any] = {
        "data.normalize": "standard" if data.normalize == "none" else data.normalize,
        "split.folds": split.folds,
        "model": {"layers": [], "zero_output": True, "min_prediction": config.model.min_prediction},
        "regularizer.l2": 1.0,
        "training": {
            "learning_rate": min(0.2, 0.7 / math.sqrt(rough_shape(dataset.inputs, data).width)),
            "schedule": "cosine",
            "warmup": 0.05,
            "epochs": epochs,
            "eval_every": epochs,
            "batch_size": _LINEAR_BATCH,
            "dtype": config.training.dtype,
            "device": config.training.device,
            "class_weight": None if trained.metric.name == "error" else config.training.class_weight,
        },
        "early_stopping.restore_best": False,
    }
    start = COLD
    if data.normalize != "none" and not config.model.weights:
        start = WarmStart(feeds=list(trained.first_team.feeds), task=trained.raw_task)
    split = replace(split, train=sample(split.train, 2 * _LINEAR_STEPS * _LINEAR_BATCH))
    return fit(Config(data=data, metric=config.metric).changed(settings), dataset, split, start=start, brief=True)
