"""Columns that could be the latitudes and longitudes of two places. Their names help, but are not needed."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

import numpy as np

from ...checks import names
from .candidates import Candidate
from .sources import Source

_MOST_COLUMNS, _MOST_TWINS = 40, 8
_GLANCE = 1000  # rows
_NEAR_ZERO = 6.0  # degrees. Standardised numbers lie within it, and few places do


def distances(sources: Sequence[Source]) -> Iterator[Candidate]:
    """Where the values cannot show which twins are the latitudes, both ways are offered, for the misses to settle."""
    degrees = sorted(filter(_could_be_degrees, sources), key=lambda source: not _named(source))[:_MOST_COLUMNS]
    deciles = {source: np.quantile(source.known[:_GLANCE], [0.1, 0.5, 0.9]) for source in degrees}
    apart = {twins: _apart(*(deciles[source] for source in twins)) for twins in combinations(degrees, 2)}
    twins = [pair for pair in apart if apart[pair] < 1 or _named(pair[0]) == _named(pair[1]) != ""]
    twins = [pair for pair in twins if {_named(source) for source in pair} != {"latitude", "longitude"}]
    twins = sorted(twins, key=lambda pair: (not all(map(_named, pair)), apart[pair]))[:_MOST_TWINS]
    for north, east in permutations(twins, 2):
        could_be = all(_named(source) != "longitude" and np.abs(deciles[source]).max() <= 90 for source in north)
        if could_be and not {*north} & {*east} and all(_named(source) != "latitude" for source in east):
            yield Candidate("distance", (north[0], east[0], north[1], east[1]))


def _named(source: Source) -> str:
    if names.says(source.name, names.LATITUDE):
        return "latitude"
    return "longitude" if names.says(source.name, names.LONGITUDE) else ""


def _could_be_degrees(source: Source) -> bool:
    if source.kind != "number" or not len(values := source.known[:_GLANCE]) or np.mean(np.abs(values) > 360) > 0.05:
        return False
    is_fine = np.mean(np.abs(values - values.round(2)) > 1e-5) > 0.5  # to better than a kilometre
    is_standardised = np.abs(values).max() < _NEAR_ZERO and values.min() < 0.1
    return bool(_named(source) or (is_fine and not is_standardised))


def _apart(first: np.ndarray, second: np.ndarray) -> float:
    """How far two columns' quantiles are from each other, against their spread. Two places share a region."""
    return float(np.abs(first - second).max() / (max(np.ptp(first), np.ptp(second)) or 1))
