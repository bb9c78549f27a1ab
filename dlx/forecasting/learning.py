"""Fitting the config's members to a history's examples."""

from collections.abc import Sequence

import numpy as np

from ..config.config import Config
from ..data.dataset import sample
from ..data.splitting.splits import Split
from ..errors import DivergedError
from ..model.model import Model
from ..training.callbacks import Callback
from ..training.fit import fit, kinds_of
from ..training.starts import WarmStart
from .examples import examples_of
from .history.history import History
from .model.plan import Plan

_LEAST_EXAMPLES, _WATCHED_ROWS = 30, 64
_TREE_ROUNDS = 150
# Examples overlap, since one value is the truth of many. Deep or greedy trees would learn those values by heart.
_BOOSTING = {"extra_trees": True, "max_depth": 5, "learning_rate": 0.1, "feature_fraction": 0.7, "bagging_freq": 0}
_BOOSTING |= {"min_data_in_leaf": 10, "max_bin": 63}


def learnt_members(config: Config, history: History, plan: Plan, callbacks: Sequence[Callback] = ()) -> Model | None:
    """None if there is too little to learn from.

    No rows are held back to stop them early, since the latest are those that matter most. They train for their
    planned length, and the backtests then say how far to trust them.
    """
    examples = examples_of(history, plan, config.seed)
    if examples is None or len(examples.y) < _LEAST_EXAMPLES:
        return None
    config, rows = _of_examples(config), np.arange(len(examples.y))
    rounds = {kind.kind: kind.planned_rounds(config) for kind in kinds_of(config)}
    rounds |= {"trees": [_TREE_ROUNDS] * config.members}
    split = Split(rows, rows[:0], sample(rows, _WATCHED_ROWS), rows[:0], rows)
    fitted = fit(config, examples, split, callbacks, start=WarmStart(rounds=rounds, boosting=_BOOSTING))
    if fitted.diverged:
        raise DivergedError("Training diverged: the loss grew without bound. Lower training.learning_rate.")
    return fitted.model(fitted.raw_task)


def _of_examples(config: Config) -> Config:
    """Without the settings that are about the user's table, which have been applied by now."""
    return config.changed(
        {
            "forecast": {},
            "split": {},
            "data.missing": {},
            "data.drop": [],
            "data.categorical": [],
            "data.target_transform": "none",
            "model.min_prediction": None,
            "metric": {"name": "mae" if config.metric.name in ("auto", "mae") else "rmse"},
            "early_stopping": {"patience": None, "restore_best": False},
        }
    )
