"""What a sweep found: sweep.json."""

from dataclasses import dataclass
from typing import Any, ClassVar

from ..scoring.intervals import Interval
from ..scoring.scores import Judged


@dataclass(frozen=True)
class Entry:
    change: dict[str, Any]
    status: str  # finished | dropped | diverged
    dev_score: float
    interval: Interval  # of dev_score
    train_score: float
    dev_error: float
    train_error: float


@dataclass(frozen=True)
class Ranking(Judged):
    FILE: ClassVar[str] = "sweep.json"

    keys: list[str]
    trials: list[Entry]  # best first
    best: Entry
    corrected_score: float  # the winner's, allowing for its having been picked
    corrected_error: float  # its dev error, which is corrected only if it was picked by that
    method: str
