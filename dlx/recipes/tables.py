"""The settings that `dlx init` writes for a table, scaled to it. Each has its reason, which becomes a comment."""

import math
from typing import Any, NamedTuple

from ..training.boosting import Boosting

Recipe = dict[str, tuple[Any, str]]

_WORK = 4e11  # rows × weights over a whole training: under half a minute on two cores
MOST_EMBEDDED = 200  # numeric columns
_MOST_BINS = 1200  # of all the columns together
_WIDE = range(60_000, 400_000)  # rows. Fewer gain little from wider layers, and more would take minutes
_MANY_NUMBERS = 30
_MOST_FOLDED_ROWS = 150_000  # beyond it a dev set is a small share, and folds would add little
_EPOCHS, _STEPS = 42, 1700  # usually; and at least


class TableSize(NamedTuple):
    rows: int  # of train and dev
    numbers: int  # numeric columns
    levels: int  # inputs from all other columns
    many_levels: bool = False  # whether some category has too many for an input each
    may_fold: bool = True
    outputs: int = 1

    @property
    def suits_trees(self) -> bool:
        return Boosting(self.rows, self.numbers + self.levels, self.outputs).is_affordable


def table_recipe(size: TableSize) -> Recipe:
    """No one network suits every table, so it is a team of unlike ones that cover for each other."""
    rows = size.rows
    batch_size = int(min(256, max(min(32, rows // 2 + 1), rows // 14)))
    only_text = not size.numbers + size.levels  # whose scores leave a network little to add
    width = 256 if rows in _WIDE and not only_text else 128
    epochs = epochs_for(rows, batch_size, _EPOCHS, _STEPS)
    variants = _variants(size, batch_size, epochs)
    inputs = size.numbers * (6 if size.numbers <= MOST_EMBEDDED else 1) + size.levels
    affordable = _WORK / (epochs * rows * width * (inputs + width))
    count = next((count for count in (8, 4) if count <= affordable and rows >= 5 * count), 2)
    recipe: Recipe = {
        "data.normalize": ("robust", "median and IQR, with outliers reined in"),
        "model.layers": ([width, width], "hidden sizes"),
        "model.activation": ("silu", ""),
        "model.input_scaling": (30.0, "learns how much each input matters"),
        "model.variants": (variants[:count], "a network each, with these changes; their predictions are averaged"),
        "regularizer.weight_decay": (0.3, ""),
        "training.learning_rate": (0.01, ""),
        "training.averaging": (
            float(max(1, round(0.03 * epochs))),
            "predict with the weights' mean over this many epochs",
        ),
        "training.eval_every": (max(1, epochs // 50), ""),
        "early_stopping.patience": (10, "measurements without a gain"),
    }
    if size.suits_trees:
        recipe["model.trees"] = (True, "boosted trees join the networks, and count as far as they earn it on dev")
    if size.may_fold and count > 2 and rows <= _MOST_FOLDED_ROWS:
        recipe["split.folds"] = (
            count,
            "each network is judged on its own share of train and dev, and trains on the rest",
        )
    if _MANY_NUMBERS < size.numbers <= MOST_EMBEDDED:
        recipe["model.embedding_size"] = (2, "learnt inputs for each number, where a variant embeds them")
    if size.many_levels:
        recipe["data.max_levels"] = (24, "the commonest levels get an input each")
        recipe["data.target_statistics"] = (True, "and all of them speak through their mean targets")
    return schedule(batch_size, epochs) | recipe


def _variants(size: TableSize, batch_size: int, epochs: int) -> list[dict[str, Any]]:
    """The first two and the first four are teams too. Bins suit sharp thresholds, and cosines smooth curves."""

    def bins(count: int) -> dict[str, Any]:
        count = min(count, max(8, _MOST_BINS // max(1, size.numbers)))
        return {"data.bins": count, "model.embedding": "bins"} if 0 < size.numbers <= MOST_EMBEDDED else {}

    def cosines(frequency: float) -> dict[str, Any]:
        embedding = {"model.embedding": "cosines", "model.embedding_frequency": frequency}
        return embedding if 0 < size.numbers <= MOST_EMBEDDED else {}

    muon = {"training.optimizer": "muon", "training.batch_size": min(512, 3 * batch_size), "model.input_scaling": 5.0}
    muon["training.epochs"] = max(4, 2 * epochs // 3)
    slow = {"model.activation": "relu", "training.learning_rate": 0.004}
    return [
        bins(48),
        cosines(0.1),
        bins(32) | muon,
        cosines(0.3) | {"regularizer.keep_prob": 0.7},
        bins(24) | {"regularizer.l1": 0.2},
        cosines(0.05) | {"model.activation": "relu"},
        bins(48) | slow,
        {"model.input_scaling": 15.0},
    ]


def epochs_for(rows: int, batch_size: int, usual: int, least_steps: int) -> int:
    """Fewer for much data, and more for little."""
    fewer = max(4, round(usual * min(1, math.sqrt(10_000 / rows))))
    return max(fewer, min(300, math.ceil(least_steps / math.ceil(rows / batch_size))))


def schedule(batch_size: int, epochs: int) -> Recipe:
    return {
        "model.init_gain": (0.5, "small starting weights"),
        "model.zero_output": (True, ""),
        "regularizer.keep_prob": (0.9, "dropout"),
        "training.betas": ([0.9, 0.95], ""),
        "training.schedule": ("cosine", ""),
        "training.warmup": (0.05, ""),
        "training.epochs": (epochs, ""),
        "training.batch_size": (batch_size, ""),
    }


def settings_of(recipe: Recipe) -> dict[str, Any]:
    return {key: value for key, (value, _) in recipe.items()}
