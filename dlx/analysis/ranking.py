"""Ranking many settings on one dev set, without being fooled by the luckiest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .diagnosis import Remedy
from .gains import Bootstrap
from .measure import Interval


@dataclass(frozen=True)
class Entry:
    change: dict[str, Any]
    status: str  # finished | dropped | diverged
    dev_error: float
    interval: Interval
    train_error: float


@dataclass(frozen=True)
class Ranking:
    """sweep.json"""

    task: str
    keys: list[str]
    trials: list[Entry]  # best first
    best: Entry
    corrected_error: float  # the winner's dev error, allowing for its having been picked
    method: str


@dataclass(frozen=True)
class Tuning:
    """tune.json"""

    task: str
    stopped: str  # why it ended
    steps: list[Remedy]  # each one's family is its reason


def clear_losers(bootstrap: Bootstrap, errors: Sequence[np.ndarray], progress: Sequence[float]) -> list[bool]:
    """Of settings part of the way through training, those that would trail the leader even if they kept improving.

    `progress` is how far each one's error fell over the second half of its training so far.
    """
    means = [bootstrap.measure.error(rows) for rows in errors]
    leader, median = int(np.argmin(means)), float(np.median(means))
    margin = 2 * bootstrap.measure.worthwhile(means[leader])
    gains = bootstrap.gains(errors[leader], errors)
    return [
        mean > median and gain.interval[1] + 2 * max(0, fell) < -margin
        for mean, gain, fell in zip(means, gains, progress, strict=True)
    ]
