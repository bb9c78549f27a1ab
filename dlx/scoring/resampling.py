"""The bootstrap's draws, as weights on the rows."""

import numpy as np

DRAWS = 1000
_BUCKETS = 1000  # more units than this are dealt into buckets, which resample just as well and far faster


class Resamples:
    """Rows that share a unit are drawn together. Row i weighs `drawn[d, bucket[i]]` in draw d, of a total of 1."""

    def __init__(self, units: np.ndarray) -> None:
        unit = np.unique(units, return_inverse=True)[1]
        self.bucket = np.random.default_rng(0).permutation(unit.max() + 1)[unit] % _BUCKETS
        sizes = np.bincount(self.bucket)
        counts = resample_counts(len(sizes))
        self.drawn, self.left_out = (w / np.maximum(1, w @ sizes)[:, None] for w in (counts, counts == 0))


def resample_counts(items: int) -> np.ndarray:
    """How often each item is drawn (draws, items). Always the same, so that candidates are resampled in step."""
    picks = np.random.default_rng(items).integers(items, size=(DRAWS, items)) + items * np.arange(DRAWS)[:, None]
    return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)
