"""Learning how far off a regression is likely to be for a given row, for `predict --range`."""

import math
from dataclasses import replace

import numpy as np

from ..config.config import Config
from ..data.dataset import sample
from ..data.splitting.splits import with_folds
from ..model.model import Misses, Model
from ..scoring.conformal import fit_ranges
from ..tasks.regression import Regression
from .fit import fit
from .fitted import Fit
from .recency import Recency, places_in_time, wander_of

_FOLDS, _LEAST_ROWS, _MOST_ROWS = 3, 100, 20_000
_COMPARED_ROWS, _MOST_AVERAGED = 2000, 0.3
_STEPS, _BATCH = 400, 64
_STRETCHES_SEEN = 4


def fit_misses(config: Config, trained: Fit, held_out: np.ndarray, recency: Recency | None) -> Misses:
    """`held_out` are the predictions on dev. A split by time has a `recency`."""
    task, dev = trained.raw_task, trained.split.dev
    chosen = sample(np.arange(len(dev)), _MOST_ROWS)
    rows, outputs = dev[chosen], task.encode(held_out[chosen])
    misses = task.encode(trained.dataset.y[rows]) - outputs
    if recency:
        misses = _in_any_future(misses, places_in_time(trained.dataset, rows), recency.wander)
    guesser, guesses = _guesser(config, trained, rows, np.abs(misses))
    misses = misses * _left_by_averaging(trained, rows, misses)
    return Misses(fit_ranges(outputs, misses, guesses, trained.dataset.weights_of(rows)), guesser)


def _in_any_future(misses: np.ndarray, places: np.ndarray, usual_wander: float) -> np.ndarray:
    """Dev is one stretch of the future, in which the target wandered one way. The next may go further, or the other."""
    means, wander = wander_of(misses, places)
    # Student's t, since the wander is known from only a few stretches.
    draws = np.random.default_rng(0).standard_t(_STRETCHES_SEEN, (len(misses) + 1) // 2)
    wandering = np.random.default_rng(1).permutation(np.concatenate([draws, -draws]))[: len(misses)]
    return misses - means + max(wander, usual_wander) * wandering


def _left_by_averaging(trained: Fit, rows: np.ndarray, misses: np.ndarray) -> float:
    """Out-of-fold misses are single members', and their average misses by less: by how much they disagree.

    That is measured among the members that trained on each row, which agree better there than on new rows.
    """
    if (fold := trained.split.fold) is None or trained.split.folds < 3 or trained.diverged or not misses.any():
        return 1.0
    rows, misses = rows[:: 1 + len(rows) // _COMPARED_ROWS], misses[:: 1 + len(rows) // _COMPARED_ROWS]
    each = np.array([trained.logits_without(number, rows)[:, 0] for number in range(trained.split.folds)], np.float64)
    each[fold[rows], np.arange(len(rows))] = np.nan
    # By mean sizes, which one wild row cannot sway as it would the squares.
    share = np.nanstd(each, axis=0, ddof=1).mean() ** 2 / (np.pi / 2 * np.abs(misses).mean() ** 2 or 1)
    return float(np.sqrt(1 - min(share, _MOST_AVERAGED)))


def _guesser(config: Config, trained: Fit, rows: np.ndarray, sizes: np.ndarray) -> tuple[Model | None, np.ndarray]:
    """Small networks that take turns on dev to predict the size of a miss, and their out-of-fold guesses."""
    if len(np.unique(trained.split.units[rows])) < _LEAST_ROWS or not sizes.std() or trained.diverged:
        return None, np.ones(len(rows))
    y = np.full(len(trained.dataset.y), np.nan)
    y[rows] = np.sqrt(sizes.clip(max=np.quantile(sizes, 0.99)))  # less skewed than the size itself
    dataset = replace(trained.dataset, task=Regression("miss"), y=y)
    split = with_folds(dataset, replace(trained.split, train=rows, train_dev=rows[:0], dev=rows[:0]), _FOLDS, 0)
    epochs = max(8, math.ceil(_STEPS * _BATCH / len(rows)))
    settings = {
        "data.normalize": "robust",
        "data.bins": 0,
        "data.target_statistics": False,
        "data.max_levels": min(30, config.data.max_levels),
        "data.target_transform": "none",
        "split.folds": _FOLDS,
        "model": {"layers": [32], "zero_output": True, "init_gain": 0.5, "input_scaling": 5.0},
        "regularizer.weight_decay": 0.1,
        "training": {"learning_rate": 0.005, "schedule": "cosine", "epochs": epochs, "batch_size": _BATCH},
        "training.eval_every": epochs // 8,
        "early_stopping.patience": 3,
    }
    fitted = fit(Config(data=config.data).changed(settings), dataset, split.pooled(), brief=True)
    return fitted.model(), fitted.held_out().decisions
