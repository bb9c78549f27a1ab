"""The bootstrap's draws, as weights on the rows."""

from functools import lru_cache

import numpy as np

DRAWS = 1000
_BUCKETS = 1000  # more units than this are dealt into buckets, which resample just as well and far faster


class Resamples:
    """Rows that share a unit are drawn together. Row i counts `drawn[d, bucket[i]]` times in draw d.

    The counts are scaled, so that each draw holds as many rows as there are.
    """

    def __init__(self, units: np.ndarray) -> None:
        unit = np.unique(units, return_inverse=True)[1]
        self.bucket = np.random.default_rng(0).permutation(unit.max() + 1)[unit] % _BUCKETS
        sizes = np.bincount(self.bucket)
        counts = resample_counts(len(sizes))
        self.drawn, self.left_out = (
            times * len(units) / np.maximum(1, times @ sizes)[:, None] for times in (counts, counts == 0)
        )


@lru_cache(8)
def resample_counts(items: int) -> np.ndarray:
    """How often each item is drawn (draws, items). Always the same, so that candidates are resampled in step."""
    picks = np.random.default_rng(items).integers(items, size=(DRAWS, items)) + items * np.arange(DRAWS)[:, None]
    return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)
