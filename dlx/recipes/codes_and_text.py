"""Whether a column predicts better when it is read another way: whole numbers as codes, or a category as text."""

import numpy as np

from ..data.columns import Column, Inputs
from ..data.dataset import Dataset
from ..data.encoding.level_effects import level_variance
from ..data.encoding.statistics import TrainingRows
from ..data.encoding.transforms import Texts
from ..data.encoding.transforms.texts import MOST_SCORES
from ..data.parsing.cells import Text
from ..data.parsing.words import slots_for
from ..tasks.task import Task

_LEAST_CODES = 20  # with fewer, bins tell the values apart as well
_NEIGHBOURS = (1, 3, 10, 30, 100)  # levels on either side
EVIDENCE = 4.0  # standard errors
_LEAD = 2.0  # of identity over size
_SCATTERED = 10  # whole numbers in their range for each that is used
_TRIED_TEXTS = 5000


def names_things(cells: np.ndarray, targets: np.ndarray, among_codes: bool = False) -> bool:
    """Whether a number's identity predicts clearly better than its size, as a zip code's does.

    Identity is judged by a value's other rows, and size by the rows of the values on either side of it. Codes that
    were handed out in order say something by their size too, so `among_codes`, scattered numbers need no such lead.
    """
    known = ~np.isnan(cells)
    distinct, level, counts = np.unique(cells[known], return_inverse=True, return_counts=True)
    if len(distinct) < _LEAST_CODES or counts[counts > 1].sum() < len(level) / 3 or _is_amount(distinct, counts):
        return False
    targets, ones = targets[known] - targets[known].mean(axis=0), np.ones(len(level))
    if (spread := level_variance(level, targets, ones)).evidence < EVIDENCE:
        return False
    sums = np.column_stack([np.bincount(level, target) for target in targets.T])
    by_identity = (sums[level] - targets) / (counts[level, None] - 1 + spread.shrinkage)
    trust = counts / (counts + spread.shrinkage)
    guesses = [_among_neighbours(sums / counts[:, None], trust, reach)[level] for reach in _NEIGHBOURS]
    # A common value counts as little as a rare one, or one such as 0 would speak for the whole column.
    weights = (trust / counts)[level, None]
    by_size = max(_explained(guess, targets, weights) for guess in guesses)
    scattered = np.ptp(distinct) > _SCATTERED * len(distinct)
    return _explained(by_identity, targets, weights) > (1 / _LEAD if among_codes and scattered else _LEAD) * by_size


def explained_as_text(column: Column, codes: np.ndarray, task: Task, y: np.ndarray) -> float:
    """The share of the target's variance that a category's words explain on other rows, or 0 if luck could."""
    used, codes = np.unique(codes[:_TRIED_TEXTS].astype(np.intp), return_inverse=True)
    text = Text([column.levels[code] for code in used], codes)
    inputs = Inputs((Column(column.name, "text", slots=slots_for(text.values)),))
    values = np.zeros((len(codes), inputs.width), np.float32)
    written = inputs.write_hashes(0, text, None, values)
    dataset = Dataset(inputs, task, values, y[: len(codes)], len(codes), overflows=written.overflows)
    rows = TrainingRows(dataset, np.arange(len(codes)))
    scores = Texts.of(rows).held_out(rows)[:, :-1]
    share = _explained(scores, rows.targets(MOST_SCORES), np.ones((len(codes), 1)))
    return share if share * scores.size > EVIDENCE**2 else 0.0


def _is_amount(distinct: np.ndarray, counts: np.ndarray) -> bool:
    """Fractions, negatives, round figures and mostly zero all speak of a quantity, whose size must not be lost."""
    if (distinct % 1).any() or distinct[0] < -1:
        return True
    return bool(np.mean(distinct % 5 == 0) > 0.9 or counts[distinct == 0].sum() > counts.sum() / 2)


def _among_neighbours(means: np.ndarray, trust: np.ndarray, reach: int) -> np.ndarray:
    """For each level, the mean of those around it."""
    weighted, places = np.column_stack([means * trust[:, None], trust]), np.arange(len(means))
    running = np.cumsum(np.pad(weighted, [(1, 0), (0, 0)]), axis=0)
    around = running[np.minimum(len(means), places + reach + 1)] - running[np.maximum(0, places - reach)] - weighted
    return around[:, :-1] / around[:, -1:]


def _explained(guesses: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
    """The squared correlation, or 0 if it is negative."""
    guesses, targets = (values - np.sum(weights * values, axis=0) / weights.sum() for values in (guesses, targets))
    together = np.sum(weights * guesses * targets)
    return float(together**2 / (np.sum(weights * guesses**2) * np.sum(weights * targets**2))) if together > 0 else 0.0
