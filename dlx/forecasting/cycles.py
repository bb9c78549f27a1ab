"""What repeats in a history, and which columns move before its target does, by correlations across time."""

from collections.abc import Sequence

import numpy as np

from ..data.dataset import sample
from .history.history import History
from .model.seasonal import divided, mean_of

_MOST_SERIES, _MOST_MOMENTS = 200, 20_000
_LEAST_CYCLES, _LEAST_ECHO = 4, 0.25
_LONGEST_LEAD, _LEAST_LEAD_CORRELATION, _MOST_LEADING = 60, 0.1, 6


def strongest_cycle(history: History, beside: Sequence[int] = ()) -> int | None:
    """The period at which the target best echoes itself, once its trend and these seasons are taken out."""
    values = _standardised(_less_seasons(_less_line(_some(history.values)), beside))
    if (longest := values.shape[1] // _LEAST_CYCLES) < 2:
        return None
    echoes, pairs = _correlations(values, values, 3 * longest)
    rise = (echoes - np.minimum.accumulate(echoes))[: longest + 1] / 2  # a wandering level only fades
    strength = np.minimum(2 * rise, echoes[: longest + 1])
    clear = strength > np.maximum(_LEAST_ECHO, 4 / np.sqrt(pairs[: longest + 1]))
    if not (peaks := [lag for lag in np.flatnonzero(clear).tolist() if echoes[lag] == echoes[lag - 1 : lag + 2].max()]):
        return None
    first = next(lag for lag in peaks if strength[lag] > 0.8 * strength[peaks].max())
    # Its multiples place a broad peak more exactly.
    near = range(max(2, round(0.9 * first)), min(longest, round(1.1 * first)) + 1)
    return max(near, key=lambda lag: echoes[[lag, 2 * lag, 3 * lag]].sum())


def leading_columns(history: History, seasons: Sequence[int], horizon: int) -> tuple[tuple[str, int], ...]:
    """The past columns whose changes the target's follow, each with its lead. The others would only add noise."""
    longest, found = min(_LONGEST_LEAD, max(12, 2 * horizon), history.length // 4), []

    def changes(values: np.ndarray) -> np.ndarray:
        return _standardised(_less_seasons(np.diff(_some(values), axis=1), seasons[:1]))

    for column in history.schema.past if longest else ():
        values = history.varying[column.name]
        if column.kind == "category":  # whether it is the commonest level
            values = np.where(np.isnan(values), np.nan, values == 0)
        correlations, pairs = _correlations(changes(history.values), changes(values), longest)
        lead = 1 + int(np.abs(correlations[1:]).argmax())
        if (size := abs(correlations[lead])) > max(_LEAST_LEAD_CORRELATION, 4 / np.sqrt(pairs[lead])):
            found.append((size, column.name, lead))
    return tuple((name, lead) for _, name, lead in sorted(found, reverse=True)[:_MOST_LEADING])


def _some(values: np.ndarray) -> np.ndarray:
    return values[sample(np.arange(len(values)), _MOST_SERIES), -_MOST_MOMENTS:]


def _less_line(values: np.ndarray) -> np.ndarray:
    moments = np.where(np.isnan(values), np.nan, np.arange(values.shape[1]))
    moments, values = moments - mean_of(moments)[:, None], values - mean_of(values)[:, None]
    return values - moments * divided(mean_of(moments * values), mean_of(moments**2), otherwise=0)[:, None]


def _less_seasons(values: np.ndarray, seasons: Sequence[int]) -> np.ndarray:
    count, length = values.shape
    for season in (season for season in seasons if _LEAST_CYCLES * season <= length):
        by_cycle = np.pad(values, [(0, 0), (0, -length % season)], constant_values=np.nan).reshape(count, -1, season)
        values = values - mean_of(by_cycle, axis=1)[:, np.arange(length) % season]
    return values


def _standardised(values: np.ndarray) -> np.ndarray:
    values = values - mean_of(values)[:, None]
    return divided(values, np.sqrt(mean_of(values**2))[:, None]).clip(-4, 4)


def _correlations(later: np.ndarray, earlier: np.ndarray, longest: int) -> tuple[np.ndarray, np.ndarray]:
    """At each lag from 0, over all series, with the number of pairs behind each."""
    size = 2 * later.shape[1]

    def products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        spectrum = (np.fft.rfft(first, size) * np.fft.rfft(second, size).conj()).sum(axis=0)
        return np.fft.irfft(spectrum, size)[: longest + 1]

    pairs = np.maximum(products(~np.isnan(later), ~np.isnan(earlier)), 1)
    return products(np.nan_to_num(later), np.nan_to_num(earlier)) / pairs, pairs
