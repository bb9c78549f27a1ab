"""The settings that `dlx init` writes, scaled to the data. Each comes with its reason, which becomes a comment."""

import math
from typing import Any

Recipe = dict[str, tuple[Any, str]]


def table_recipe(rows: int, numeric_columns: int, classification: bool) -> Recipe:
    batch_size = int(min(256, max(16, rows // 16)))
    return {
        "data.normalize": ("robust", "median and IQR, with outliers reined in"),
        "data.bins": (16 if numeric_columns <= 100 else 0, "lets the network bend each number where it needs to"),
        **_common(rows, batch_size, 60, classification),
    }


def image_recipe(rows: int, classification: bool) -> Recipe:
    batch_size = int(min(128, max(16, rows // 16)))
    return _common(rows, batch_size, 30, classification) | {
        "training.learning_rate": (0.001, ""),
        "regularizer.augment.shift": (0.03, "dlx diagnose tries flips and larger moves"),
    }


def _common(rows: int, batch_size: int, epochs: int, classification: bool) -> Recipe:
    steps_per_epoch = math.ceil(rows / batch_size)
    epochs = max(min(epochs, max(5, 30_000 // steps_per_epoch)), min(300, math.ceil(1500 / steps_per_epoch)))
    return {
        "model.layers": ([256, 256], "hidden sizes"),
        "model.init_gain": (0.5, "small starting weights"),
        "model.zero_output": (True, ""),
        "regularizer.keep_prob": (0.9, "dropout"),
        "regularizer.weight_decay": (0.02, ""),
        **(
            {"regularizer.label_smoothing": (0.1, "probabilities are calibrated on dev afterwards")}
            if classification
            else {}
        ),
        "training.learning_rate": (0.002, ""),
        "training.betas": ([0.9, 0.95], ""),
        "training.schedule": ("cosine", ""),
        "training.warmup": (0.05, ""),
        "training.epochs": (epochs, ""),
        "training.batch_size": (batch_size, ""),
        "early_stopping.patience": (None, "run the whole schedule, and keep the best epoch"),
    }
