"""The settings that `dlx init` writes for images: a convolutional network sized to them, or a pretrained model."""

import math

from ..tasks.task import Task
from .tables import Recipe, epochs_for, schedule

PRETRAINED = "dinov2-small"
_WORK = 1.15e12  # multiplications in a whole training's forward passes: about a minute on two cores
_MANY_PHOTOGRAPHS = 4000
_MOST_EPOCHS = 100
_STAGES = (  # by their number
    [[32, 32]],
    [[24], [32, 32]],
    [[24], [48, 48], [96, 96]],
    [[16], [24], [48, 48], [96, 96]],
)


def convolution_recipe(rows: int, image: tuple[int, int, int], task: Task) -> Recipe:
    stages, cost = _stages(image)
    batch_size = int(min(128, max(32, rows // 40)))
    epochs = max(3, min(epochs_for(rows, batch_size, 25, 800), _MOST_EPOCHS, int(_WORK / (rows * cost))))
    recipe: Recipe = {
        "model.conv": (stages, "stages of 3×3 convolutions, each halving the side"),
        "model.layers": ([], "no dense layer before the output"),
        "model.batch_norm": (True, ""),
        "regularizer.keep_prob": (0.8, "dropout"),
        "regularizer.weight_decay": (0.05, ""),
        "training.optimizer": ("muon", "gets further than Adam in the same time"),
        "training.learning_rate": (0.008, ""),
        "training.betas": ([0.9, 0.99], ""),
        "training.warmup": (0.1, ""),
        "early_stopping.patience": (None, "run the whole schedule"),
        "early_stopping.restore_best": (False, "it ends at its best, and dev would only add noise"),
    }
    if task.counts_mistakes:  # a number may be a place or a size, which a move would change
        recipe["regularizer.label_smoothing"] = (0.1, "probabilities are calibrated on dev afterwards")
        if epochs >= 15 and min(image[:2]) >= 16:
            recipe["regularizer.augment.shift"] = (0.07, "dlx diagnose tries larger moves")
    common = schedule(batch_size, epochs)
    del common["model.init_gain"]
    return common | recipe


def pretrained_recipe(rows: int, task: Task) -> Recipe:
    """The features are good enough for a linear model, and a few hundred images could not train more."""
    batch_size = int(min(128, max(16, rows // 8)))
    recipe: Recipe = schedule(batch_size, epochs_for(rows, batch_size, 20, 400)) | {
        "data.pretrained": (PRETRAINED, "a frozen model describes each image, once"),
        "data.pretrained_side": (
            224 if rows < _MANY_PHOTOGRAPHS else 112,
            "half the side is 4× as quick, and less exact",
        ),
        "model.layers": ([], "a linear model on its features"),
        "regularizer.l2": (100.0 if task.counts_mistakes else 300.0, ""),
        "training.learning_rate": (0.002, ""),
        "early_stopping.patience": (None, "run the whole schedule"),
        "early_stopping.restore_best": (False, "it ends at its best, and dev would only add noise"),
    }
    return {key: entry for key, entry in recipe.items() if key not in ("model.init_gain", "regularizer.keep_prob")}


def _stages(image: tuple[int, int, int]) -> tuple[list[list[int]], int]:
    """As many as leave a side of 4 or more, and their cost for one image."""
    height, width, channels = image
    stages = _STAGES[min(len(_STAGES), max(1, int(math.log2(min(height, width) / 4)))) - 1]
    cost = 0
    for first, *others in stages:
        cost += 9 * height * width * (channels * first + len(others) * first * first // 4)
        height, width, channels = height // 2, width // 2, first
    return stages, cost
