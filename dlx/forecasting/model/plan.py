"""What a forecaster looks at, and the cases that it is asked about."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .seasonal import CYCLES

_LONGEST_PATTERN = 31  # times the shortest season. A longer one has too few cycles, and is seen only in its past values
_MOST_PHASES, _LARGEST_LOG = 2100, 100.0
_USUAL_WINDOW, _LEAST_WINDOW, _LEAST_CYCLES = 1200, 100, 3


@dataclass(frozen=True)
class Plan:
    horizon: int
    seasons: tuple[int, ...]  # shortest first
    memory: int | None = None  # forecast.history
    log_shift: float | None = None  # if set, it works on log(y + log_shift)
    least: float | None = None  # that is ever forecast
    describing: tuple[str, ...] = ()  # the keys and descriptors that are inputs
    leads: tuple[tuple[str, int], ...] = ()  # the past columns in use, each with the steps by which it leads the target

    @property
    def patterned(self) -> tuple[int, ...]:
        """The seasons whose patterns the first guess has."""
        return tuple(
            season for season in self.seasons if season <= min(_MOST_PHASES, _LONGEST_PATTERN * self.seasons[0])
        )

    def window(self, length: int) -> int:
        """The moments that the first guess is made from, in a history of this length."""
        spans = (season * int(np.clip(_USUAL_WINDOW // season, _LEAST_CYCLES, CYCLES + 1)) for season in self.patterned)
        wanted = max(_LEAST_WINDOW, min(_USUAL_WINDOW, 4 * self.horizon), *spans)
        return max(2, min(wanted, self.memory or wanted, max(length, _USUAL_WINDOW)))

    def encoded(self, values: np.ndarray) -> np.ndarray:
        return values if self.log_shift is None else np.log(np.maximum(values, 0) + self.log_shift)

    def decoded(self, values: np.ndarray) -> np.ndarray:
        if self.log_shift is not None:
            values = np.maximum(np.exp(np.minimum(values, _LARGEST_LOG)) - self.log_shift, 0)
        return self.floored(values)

    def floored(self, values: np.ndarray) -> np.ndarray:
        return values if self.least is None else np.maximum(values, self.least)


class Cases(NamedTuple):
    """Forecasts to make. Each row is a series seen from an *origin*, the last moment that may be looked at."""

    series: np.ndarray  # (rows,)
    origins: np.ndarray  # (rows,)
    steps: np.ndarray  # (rows, some): how far ahead, from 1

    @classmethod
    def of_every_step(cls, series: np.ndarray, origins: np.ndarray | int, horizon: int) -> Cases:
        steps = np.broadcast_to(np.arange(1, horizon + 1), (len(series), horizon))
        return cls(series, np.broadcast_to(origins, len(series)), steps)

    @property
    def targets(self) -> np.ndarray:
        """The moments that are forecast."""
        return self.origins[:, None] + self.steps

    def up_to_origin(self, count: int) -> np.ndarray:
        """(rows, count) moments."""
        return self.origins[:, None] + np.arange(1 - count, 1)

    def a_season_before(self, season: int) -> np.ndarray:
        """For each target, the latest moment up to the origin that is at the same point of the season."""
        return self.targets - season * -(-self.steps // season)

    def at(self, rows: np.ndarray | slice) -> Cases:
        return Cases(self.series[rows], self.origins[rows], self.steps[rows])

    def in_blocks(self, rows: int) -> Iterator[Cases]:
        return (self.at(slice(start, start + max(1, rows))) for start in range(0, len(self.series), max(1, rows)))

    def looked_up(self, values: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """From (series, moments), for moments (rows, ...). NaN outside the array."""
        series = self.series.reshape(-1, *[1] * (moments.ndim - 1))
        inside = (moments >= 0) & (moments < values.shape[1])
        return np.where(inside, values[series, np.where(inside, moments, 0)], np.nan)

    def recalled(self, values: np.ndarray, moments: np.ndarray, memory: int | None = None) -> np.ndarray:
        """The same, with NaN after the origin too. Every input that is not known ahead is read through here."""
        ages = self.origins.reshape(-1, *[1] * (moments.ndim - 1)) - moments
        return self.looked_up(values, np.where((ages >= 0) & (ages < (memory or np.inf)), moments, -1))
