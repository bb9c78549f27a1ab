"""How much each kind of member counts in the model's average."""

import itertools
from collections.abc import Sequence

import numpy as np

from ..data.dataset import sample
from ..tasks.task import Task, Weights

_STEPS = 10
_MOST_LOGITS = 2**17
_PULL, _PULL_IN_ROWS = 0.01, 10  # toward equal shares: always, and the more the fewer rows there are


def fitted_shares(task: Task, by_team: Sequence[np.ndarray], encoded: np.ndarray, weights: Weights) -> list[float]:
    """Those with the least loss once calibrated, from each team's logits (rows, outputs) on rows that it has not seen.

    They are pulled toward equal, since a lone member's loss understates its team. The pull is a small share of the
    loss, so a kind that is far worse still gets nothing.
    """
    rows = sample(np.arange(len(encoded)), _MOST_LOGITS // by_team[0].shape[1])
    by_team, encoded = [logits[rows].astype(np.float64) for logits in by_team], encoded[rows]
    weights = weights[rows] if weights is not None and weights[rows].any() else None
    pull = _PULL + _PULL_IN_ROWS / len(rows)

    def penalised_loss(shares: list[float]) -> float:
        logits = task.objective.average(by_team, shares)
        losses = task.objective.losses(logits * task.sharpening(logits, encoded, weights), encoded)
        return float(np.average(losses, weights=weights) * (1 + pull * len(shares) * np.var(shares)))

    steps = itertools.product(range(_STEPS + 1), repeat=len(by_team))
    return min(([step / _STEPS for step in each] for each in steps if sum(each) == _STEPS), key=penalised_loss)
