"""What a network must beat: a constant, and a linear model."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..config.schema import Config
from ..data.dataset import Dataset, sample
from ..data.fitting import rough_shape
from ..data.splits import Split
from ..scoring.metric import Metric
from .fit import fit
from .fitted import Fit, Predicted
from .members import COLD, WarmStart

_LINEAR_STEPS, _LINEAR_BATCH = 600, 128
_UNSEEN_COUNT = 1e-3  # for a class that train lacks


def constant_baseline(trained: Fit, rows: np.ndarray, metric: Metric) -> Predicted:
    """Always the training rows' mean, or their class shares. Class weights tilt the loss, but not the decision."""
    learner, classes = trained.learners[0], trained.plan.objective.classes
    y = trained.feed.y[learner.train_rows]
    if not classes:
        return trained.assess(np.full((len(rows), 1), y.mean()), rows, metric)

    def always(shares: np.ndarray) -> Predicted:
        logits = np.log(shares if classes > 2 else shares[1:] / shares[0])
        return trained.assess(np.broadcast_to(logits, (len(rows), len(logits))), rows, metric)

    counts = np.bincount(y, minlength=classes) + _UNSEEN_COUNT
    plain = always(counts)
    return plain if learner.class_weights is None else plain._replace(loss=always(counts * learner.class_weights).loss)


def linear_baseline(config: Config, dataset: Dataset, split: Split, trained: Fit) -> Fit:
    """Logistic or linear regression on the same inputs, for a fixed number of steps."""
    epochs = math.ceil(_LINEAR_STEPS / math.ceil(len(split.train) / _LINEAR_BATCH))
    settings: dict[str, Any] = {
        "data.normalize": "standard" if config.data.normalize == "none" else config.data.normalize,
        "model": {"layers": [], "zero_output": True, "min_prediction": config.model.min_prediction},
        "regularizer.l2": 1.0,
        "training": {
            "learning_rate": min(0.2, 0.7 / math.sqrt(rough_shape(dataset.inputs, config.data).width)),
            "schedule": "cosine",
            "warmup": 0.05,
            "epochs": epochs,
            "eval_every": epochs,
            "batch_size": _LINEAR_BATCH,
            "dtype": config.training.dtype,
        },
        "early_stopping.restore_best": False,
    }
    encoded_alike = config.data.normalize != "none" and not config.model.weights
    start = WarmStart(encoder=trained.feed.encoder, target=trained.feed.target) if encoded_alike else COLD
    split = replace(split, train=sample(split.train, 2 * _LINEAR_STEPS * _LINEAR_BATCH))
    return fit(Config(data=config.data).changed(settings), dataset, split, start=start, brief=True)
