"""A season's pattern within windows of history, by ratios to a moving mean (classical decomposition).

A window is a row of an array (windows, moments), oldest first, with NaN for gaps and no value below 0.
"""

import numpy as np

CYCLES = 12  # that a pattern is learnt from, at most
_FADING = 0.75  # a cycle's weight, over the next one's
_TINY, _SHUT = 1e-12, 0.02
_MAD_TO_DEVIATION = 1.48
_OUTLYING = 2.5  # deviations from a phase's median, past which a ratio is reined in
_LONG_SEASON = 20  # steps, from which neighbouring phases are alike


def median_of(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """Of those that are not NaN. NumPy's own is many times slower, and warns where there are none."""
    ordered, counts = np.sort(values, axis), (~np.isnan(values)).sum(axis, keepdims=True)
    low, high = (np.take_along_axis(ordered, at, axis) for at in (np.maximum(counts - 1, 0) // 2, counts // 2))
    return ((low + high) / 2).squeeze(axis)


def mean_of(values: np.ndarray, axis: int = -1) -> np.ndarray:
    return divided(np.nansum(values, axis), (~np.isnan(values)).sum(axis))


def divided(above: np.ndarray, below: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    """`otherwise` wherever `below` is not positive."""
    result = np.full(np.broadcast_shapes(above.shape, below.shape), otherwise, np.float64)
    return np.divide(above, below, out=result, where=below > 0)


def without_season(values: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """NaN where a season brings next to nothing, as on a day when a shop is shut."""
    return divided(values, factors * (factors > _SHUT))


def pattern_of(windows: np.ndarray, season: int) -> np.ndarray:
    """(windows, season): each phase's factor, which averages 1. Phase 0 is that of the step after the window."""
    cycles = min(CYCLES, -(-windows.shape[1] // season))
    windows = windows[:, -(cycles + 1) * season :]
    ratios = divided(windows, _moving_mean(windows, season))[:, -cycles * season :]
    ratios = _by_cycle(ratios, season)

    middle, noise = median_of(ratios, axis=1), _noise(ratios)
    reach = (_OUTLYING * noise)[:, None, None]
    reined = middle[:, None] + np.clip(ratios - middle[:, None], -reach, reach)
    weights = ~np.isnan(ratios) * _FADING ** np.arange(cycles)[::-1, None]
    means = divided(np.nansum(reined * weights, axis=1), weights.sum(axis=1), otherwise=1.0)
    doubt = noise[:, None] ** 2 * divided((weights**2).sum(axis=1), weights.sum(axis=1) ** 2, otherwise=1.0)

    swings = means - 1
    broad, width = np.zeros_like(swings), 1 + 2 * (season // _LONG_SEASON)
    if width > 1:
        broad = _shrunk(_circular_mean(swings, width), doubt / np.sqrt(width))
    factors = np.maximum(1 + broad + _shrunk(swings - broad, doubt), 0)
    factors = divided(factors, factors.mean(axis=1, keepdims=True), otherwise=1.0)
    # Within a first cycle, nothing tells a season from a trend.
    lived = windows.shape[1] - np.isnan(windows).argmin(axis=1)
    return np.where((lived >= season)[:, None], factors, 1.0)


def _by_cycle(values: np.ndarray, season: int) -> np.ndarray:
    """(windows, cycles, season), ending with a whole cycle."""
    padded = np.pad(values, [(0, 0), (-values.shape[1] % season, 0)], constant_values=np.nan)
    return padded.reshape(len(values), -1, season)


def _moving_mean(windows: np.ndarray, season: int) -> np.ndarray:
    """Over one season around each moment. Within half a season of either end, it goes on along its slope."""
    length, seen = windows.shape[1], ~np.isnan(windows)
    width = min(season, length)
    # A gap takes its phase out of the mean. So each value counts as its phase's usual share, and not as 1.
    usual = mean_of(_by_cycle(windows, season), axis=1)
    shares = np.nan_to_num(divided(usual, mean_of(usual)[:, None], 1.0))[:, np.arange(-length, 0) % season] * seen
    sums, counts = (np.pad(np.cumsum(each, axis=1), [(0, 0), (1, 0)]) for each in (np.nan_to_num(windows), shares))
    means = divided(sums[:, width:] - sums[:, :-width], counts[:, width:] - counts[:, :-width] - _TINY)  # by start
    last = length - width
    first = np.minimum(seen.argmax(axis=1), last)[:, None]
    wanted = np.arange(length) - (width - 1) / 2
    inside = np.clip(wanted, first, last)

    def at(starts: np.ndarray) -> np.ndarray:
        return np.take_along_axis(means, starts.astype(np.intp), axis=1)

    earlier = np.maximum(first, last - 2 * season)
    growth = np.nan_to_num(divided(means[:, -1:] - at(earlier), (means[:, -1:] + at(earlier)) / 2))
    slope = growth / np.maximum(last - earlier, season)
    return (at(np.floor(inside)) + at(np.ceil(inside))) / 2 * (1 + slope * (wanted - inside))


def _noise(ratios: np.ndarray) -> np.ndarray:
    """(windows,): how far a ratio strays from its phase's, by changes between cycles or else between neighbours."""
    flat, season = ratios.reshape(len(ratios), -1), ratios.shape[2]
    changes = np.abs(flat[:, season:] - flat[:, :-season]) if flat.shape[1] > season else flat * np.nan
    # The median alone would be 0 for a series that mostly is.
    between_cycles = np.maximum(_MAD_TO_DEVIATION * median_of(changes), 0.8 * mean_of(changes))
    between_neighbours = _MAD_TO_DEVIATION * median_of(np.abs(np.diff(flat[:, -season:], axis=1)))
    enough = (~np.isnan(changes)).sum(axis=1) >= max(2, season // 4)
    return np.nan_to_num(np.where(enough, between_cycles, between_neighbours)) / np.sqrt(2)


def _shrunk(swings: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """Toward 0, by the share of them that noise explains. One that stands out keeps more."""
    shared = np.maximum((swings**2 - doubt).mean(axis=1, keepdims=True), 0)
    signal = np.maximum(np.minimum(shared, 4 * median_of(swings**2)[:, None]), swings**2 - 3 * doubt)
    return swings * signal / (signal + doubt + _TINY)


def _circular_mean(values: np.ndarray, width: int) -> np.ndarray:
    sums = np.cumsum(np.pad(values, [(0, 0), (width // 2 + 1, width // 2)], mode="wrap"), axis=1)
    return (sums[:, width:] - sums[:, :-width]) / width
