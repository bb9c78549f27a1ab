"""From a history to a table of examples: cases whose truth is known, as a Dataset that any member can learn from."""

import numpy as np

from ..data.dataset import Dataset
from ..tasks.regression import Regression
from .history.history import History
from .model.forecaster import inputs_of
from .model.plan import Cases, Plan
from .model.recalling import blocks_of, facts_of

_USUAL_ROWS, _MOST_ROWS = 20_000, 200_000
_WINDOW_CELLS = 120  # that may be smoothed for each row, since origins cost more than steps
_LEAST_STEPS = 3
_WILD = 30.0  # typical misses


def examples_of(history: History, plan: Plan, seed: int, rows: int | None = None) -> Dataset | None:
    """The target is the first guess's miss. Their number follows the history's size, and not the horizon."""
    if not (cases := sampled_cases(history, plan, np.random.default_rng(seed), rows)):
        return None
    tables, targets, weights = [], [], []
    for block in blocks_of(cases, plan, history):
        facts, truth = facts_of(history, plan, block), block.looked_up(history.values, block.targets).ravel()
        known = ~np.isnan(truth)
        tables.append(facts.table()[known])
        targets.append(((plan.encoded(truth) - facts.guess) / facts.scale)[known])
        weights.append((facts.scale / (facts.size if plan.log_shift is None else 1))[known])
    if not len(y := np.concatenate(targets).clip(-_WILD, _WILD)):
        return None
    # A series that is hard to forecast has more of the error to lose, though its examples are no more telling.
    weight = np.sqrt(np.clip((relative := np.concatenate(weights)) / np.median(relative), 0.05, 20))
    inputs = inputs_of(history.schema, facts)
    return Dataset(inputs, Regression("miss"), np.concatenate(tables), y, len(y), weights=weight / weight.mean())


def sampled_cases(history: History, plan: Plan, rng: np.random.Generator, rows: int | None) -> Cases | None:
    """Origins that have a value, the recent ones more often."""
    first = max(0, history.length - (plan.memory or history.length))
    series, origins = np.nonzero(history.observed[:, first:-1])
    if not len(series):
        return None
    rows = rows or int(np.clip(len(series) // 20, _USUAL_ROWS, _MOST_ROWS))
    most = max(1, min(rows * _WINDOW_CELLS // plan.window(history.length), rows // min(_LEAST_STEPS, plan.horizon)))
    if len(series) > most:
        # Exponential keys draw without replacement, in proportion to the weights.
        keys = rng.standard_exponential(len(series)) / (origins + 1.0 + 0.1 * origins.max())
        chosen = np.sort(np.argpartition(keys, most)[:most])
        series, origins = series[chosen], origins[chosen]
    count = int(np.clip(rows // len(series), 1, plan.horizon))
    # One step from each equal share of the horizon.
    steps = 1 + ((np.arange(count) + rng.random((len(series), count))) * plan.horizon / count).astype(np.intp)
    return Cases(series, origins + first, steps)
