"""Where the errors are: the parts of dev on which the model does clearly worse."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from operator import itemgetter
from statistics import NormalDist

import numpy as np

from ..data.columns import Column
from ..scoring.intervals import Interval, effective_rows
from ..scoring.metric import MeanMetric
from ..scoring.scores import Truth

LEAST_ROWS = 30
_MOST_SLICES = 5
_RANGES = 5


@dataclass(frozen=True)
class Slice:
    column: str
    condition: str
    rows: int
    error: float
    interval: Interval


def worst_slices(
    columns: Sequence[Column], values: np.ndarray, truth: Truth, predictions: np.ndarray, metric: MeanMetric
) -> list[Slice]:
    """The worst slice of each column, if it stands out even allowing for how many slices were looked at."""
    row_errors = metric.row_errors(truth.y, predictions)
    weights = np.ones(len(row_errors)) if truth.weights is None else truth.weights
    (overall, spread), count = _mean_and_spread(row_errors, weights), effective_rows(row_errors, weights)
    best: dict[str, tuple[float, str, np.ndarray]] = {}
    looked_at = 0
    for column, cells in zip(columns, values.T, strict=True):
        for condition, inside in _conditions(column, cells):
            rows = effective_rows(row_errors, weights, inside)
            if spread and LEAST_ROWS <= rows <= count - LEAST_ROWS:
                looked_at += 1
                mean, spread_inside = _mean_and_spread(row_errors[inside], weights[inside])
                if (excess := mean - overall) > overall / 4:
                    # Errors are skewed, so the slice's own, larger spread is the safer yardstick.
                    z = excess / (max(spread, spread_inside) * np.sqrt(1 / rows - 1 / count))
                    best[column.name] = max(
                        best.get(column.name, (0, "", inside)), (z, condition, inside), key=itemgetter(0)
                    )
    critical = NormalDist().inv_cdf(1 - 0.1 / max(1, looked_at))
    ranked = sorted(best.items(), key=lambda item: -item[1][0])[:_MOST_SLICES]
    slices = []
    for name, (z, condition, inside) in ranked:
        if z > critical:
            figure = truth.at(inside).figure(metric, predictions[inside])
            if metric.from_mean(overall) < figure.interval[0]:  # which counts a group's rows as one
                slices.append(Slice(name, condition, int(inside.sum()), figure.score, figure.interval))
    return slices


def _mean_and_spread(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    mean = values @ weights / weights.sum()
    return mean, np.sqrt(np.square(values - mean) @ weights / weights.sum())


def show_value(column: Column, value: float) -> str:
    if column.kind == "category":
        return (column.levels[int(value)] or "(empty)") if value >= 0 else "(other)"
    if column.slots:
        return f"{value:,.0f} {'tag' if column.kind == 'tags' else 'word'}{'s' * (value != 1)}"
    if column.kind == "date":
        return (datetime(1970, 1, 1) + timedelta(seconds=value)).date().isoformat()
    return f"{value:,.0f}" if 10_000 <= abs(value) < 1e12 else f"{value:.4g}"


def _conditions(column: Column, cells: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    missing = np.isnan(cells)
    yield "is missing", missing
    distinct, counts = np.unique(cells[~missing], return_counts=True)
    if column.kind == "category" or len(distinct) <= _RANGES:
        for value in distinct[counts >= LEAST_ROWS]:
            yield f"is {show_value(column, value)}", cells == value
        return
    ranges = (np.cumsum(counts) - counts / 2) * _RANGES // counts.sum()
    for index in np.unique(ranges):
        low, high = distinct[ranges == index][[0, -1]]
        yield f"is from {show_value(column, low)} to {show_value(column, high)}", (cells >= low) & (cells <= high)
