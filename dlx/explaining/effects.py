"""How the prediction moves with one column: its partial dependence (Friedman, 2001)."""

from itertools import pairwise

import numpy as np

from ..data.columns import Column
from ..data.dataset import Dataset
from ..scoring.intervals import effective_rows
from ..tasks.task import Weights
from .dev_model import DevModel
from .explanation import Effect
from .slices import show_value

_QUANTILES = np.linspace(0.02, 0.98, 13)
_LEVELS, _LEAST_ROWS_OF_A_LEVEL = 8, 3
_AVERAGED_ROWS = 500
_WOBBLE = 0.15  # of the whole swing: a smaller step back is no turn
_MOST_TURNS = 2  # for a sentence to follow


def effect_of(dev: DevModel, dataset: Dataset, index: int, positive: int | None, weights: Weights) -> Effect | None:
    """Each of the column's usual values is given to the same dev rows in turn. None if it has no such values.

    `weights` say how many rows each of dev's stands for.
    """
    column, task = dataset.inputs.columns[index], dev.model.task
    cells = dataset.column(dev.rows, index, dev.model.inputs.columns[index].stand_ins)
    if len(donors := _donors(column, cells, weights)) < 2:
        return None
    count = _enough_rows(len(dev.rows), weights)
    each = dev.logits_with([index], [np.full(count, donor) for donor in donors])
    counting = None if weights is None else weights[:count]
    means = np.array([np.average(task.beliefs(logits), axis=0, weights=counting) for logits in each])
    shown = int(np.ptp(means, axis=0).argmax()) if positive is None else positive  # the class that moves the most
    predictions = means[:, shown]
    if column.kind == "category":
        donors, predictions = donors[order := np.argsort(-predictions, kind="stable")], predictions[order]
    labels = [show_value(column, value) for value in cells[donors]]
    values = np.arange(float(len(donors))) if column.kind == "category" else cells[donors]
    of, figures = task.belief_name(shown), list(map(task.show_belief, predictions))
    sentence = _sentence(column, of, labels, predictions, figures)
    return Effect(column.name, column.kind, of, labels, values.tolist(), predictions.tolist(), sentence)


def _enough_rows(rows: int, weights: Weights) -> int:
    """Uneven weights take more rows to give as steady a mean."""
    return min(rows, round(_AVERAGED_ROWS * rows / effective_rows(np.empty(rows), weights)))


def _donors(column: Column, cells: np.ndarray, weights: Weights) -> np.ndarray:
    """A row for each value to try."""
    known = np.flatnonzero(~np.isnan(cells))
    distinct, first, place = np.unique(cells[known], return_index=True, return_inverse=True)
    shares = np.bincount(place, None if weights is None else weights[known])
    if column.kind == "category":
        commonest = np.argsort(-shares, kind="stable")[:_LEVELS]
        counts = np.maximum(np.bincount(place), shares)
        return known[first[commonest[counts[commonest] >= _LEAST_ROWS_OF_A_LEVEL]]]
    if column.kind not in ("number", "date"):
        return known[:0]
    if len(distinct) <= len(_QUANTILES):
        return known[first]
    places = np.unique(np.searchsorted(np.cumsum(shares), _QUANTILES * shares.sum()))
    if len(places) < len(_QUANTILES) // 2:  # the column is mostly one value, often zero
        places = np.union1d(places, (_QUANTILES * len(distinct)).astype(int))
    return known[first[places]]


def _sentence(column: Column, of: str, labels: list[str], predictions: np.ndarray, figures: list[str]) -> str:
    if column.kind == "category":
        highest, lowest = (f"{labels[end]} ({figures[end]})" for end in (0, -1))
        among = f"Among the {len(labels)} commonest levels, the" if len(column.levels) > len(labels) else "The"
        return f"{among} {of} is highest where {column.name} is {highest}, and lowest where it is {lowest}."
    start, stops = f"As {column.name} goes from {labels[0]} to {labels[-1]}, the {of}", _stops(predictions)
    if len(stops) > _MOST_TURNS + 2:
        lowest, highest = figures[predictions.argmin()], figures[predictions.argmax()]
        return f"{start} rises and falls several times, between {lowest} and {highest}."
    legs = []
    for before, after in pairwise(stops):
        way = "rises" if predictions[after] > predictions[before] else "falls"
        origin, place = f" from {figures[0]}" * (before == 0), f" at {labels[after]}" * (after < stops[-1])
        legs.append(f"{way}{origin} to {figures[after]}{place}")
    return f"{start} {', then '.join(legs)}."


def _stops(predictions: np.ndarray) -> list[int]:
    """The places of the two ends, and of each real turn between them."""
    least, stops, furthest = _WOBBLE * np.ptp(predictions), [0], 0
    for place, value in enumerate(predictions):
        travelled, step = predictions[furthest] - predictions[stops[-1]], value - predictions[furthest]
        if travelled * step > 0 or (not travelled and abs(step) > least):
            furthest = place
        elif abs(step) > least:
            stops.append(furthest)
            furthest = place
    return [*stops, len(predictions) - 1]
