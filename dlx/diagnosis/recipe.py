"""The settings that `dlx init` writes, scaled to the data. Each comes with its reason, which becomes a comment."""

import math
from typing import Any

Recipe = dict[str, tuple[Any, str]]

_WORK = 1.6e11  # rows × weights over a whole training: a few seconds. What one network leaves, an ensemble takes


def table_recipe(rows: int, numbers: int, levels: int, majority: float | None) -> Recipe:
    """For this many training rows, numeric columns, and category levels in all.

    `majority` is the largest class's share of the rows, or None for a regression.
    """
    batch_size, width = int(min(256, max(16, rows // 16))), 256 if rows >= 5000 else 128
    epochs, bins = _epochs(rows, batch_size, 60, 1500), 16 if numbers <= 100 else 0
    work = epochs * rows * width * (numbers * (1 + bins) + levels + width) * (1 + 64 / batch_size)
    members = 1 if work > 3 * _WORK else 2 if work > _WORK / 4 else 4  # pairs, as they train on a core each
    recipe: Recipe = {
        "data.normalize": ("robust", "median and IQR, with outliers reined in"),
        "data.bins": (bins, "lets the network bend each number where it needs to"),
        "model.layers": ([width, width], "hidden sizes"),
        "model.input_scaling": (10.0, "learns how much each input matters"),
        "model.ensemble": (members, "networks averaged; 1 is quickest"),
    }
    return _common(batch_size, epochs, majority) | recipe


def image_recipe(rows: int, majority: float | None) -> Recipe:
    batch_size = int(min(128, max(32, rows // 16)))
    return _common(batch_size, _epochs(rows, batch_size, 30, 600), majority) | {
        "model.layers": ([256, 256] if rows >= 5000 else [128, 128], "hidden sizes"),
        "training.learning_rate": (0.001, ""),
        "regularizer.augment.shift": (0.03, "dlx diagnose tries flips and larger moves"),
    }


def _epochs(rows: int, batch_size: int, usual: int, least_steps: int) -> int:
    """Fewer for much data, and more for little."""
    fewer = max(5, round(usual * min(1, math.sqrt(20_000 / rows))))
    return max(fewer, min(300, math.ceil(least_steps / math.ceil(rows / batch_size))))


def _common(batch_size: int, epochs: int, majority: float | None) -> Recipe:
    for_classes: Recipe = {
        "regularizer.label_smoothing": (0.1, "probabilities are calibrated on dev afterwards"),
        # With a rare class, the untrained network's error is hard to beat, though its probabilities are useless.
        "early_stopping.monitor": ("metric" if majority and majority < 0.8 else "auto", ""),
    }
    return (for_classes if majority else {}) | {
        "model.init_gain": (0.5, "small starting weights"),
        "model.zero_output": (True, ""),
        "regularizer.keep_prob": (0.9, "dropout"),
        "regularizer.weight_decay": (0.02, ""),
        "training.learning_rate": (0.002, ""),
        "training.betas": ([0.9, 0.95], ""),
        "training.schedule": ("cosine", ""),
        "training.warmup": (0.05, ""),
        "training.epochs": (epochs, ""),
        "training.batch_size": (batch_size, ""),
        "early_stopping.patience": (None, "run the whole schedule, and keep the best epoch"),
    }
