"""The simple rules that a forecast must beat: the last value, and the same as a season ago."""

import numpy as np

from .plan import Cases

LAST_VALUE = 1  # as a season


def latest_seen(observed: np.ndarray, season: int) -> np.ndarray:
    """(series, moments): the latest moment, that one or whole seasons before it, that has a value. Or else −1."""
    count, length = observed.shape
    moments = np.pad(np.where(observed, np.arange(length, dtype=np.int32), -1), [(0, 0), (0, -length % season)])
    return np.maximum.accumulate(moments.reshape(count, -1, season), axis=1).reshape(count, -1)[:, :length]


def a_season_ago(values: np.ndarray, cases: Cases, season: int) -> np.ndarray:
    """(rows, steps): the latest value at the same point of the season, or the last value where there is none."""
    observed, series = ~np.isnan(values), cases.series[:, None]
    last = latest_seen(observed, LAST_VALUE)[cases.series, cases.origins][:, None]
    wanted = cases.a_season_before(season)
    found = np.where(wanted >= 0, latest_seen(observed, season)[series, np.maximum(wanted, 0)], -1)
    return cases.recalled(values, np.where(found >= 0, found, last))
