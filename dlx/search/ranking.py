"""What a sweep found: sweep.json."""

from dataclasses import dataclass
from typing import Any, ClassVar

from ..scoring.metric import Interval
from ..scoring.scores import Judged


@dataclass(frozen=True)
class Entry:
    change: dict[str, Any]
    status: str  # finished | dropped | diverged
    dev_error: float
    interval: Interval
    train_error: float


@dataclass(frozen=True)
class Ranking(Judged):
    FILE: ClassVar[str] = "sweep.json"

    keys: list[str]
    trials: list[Entry]  # best first
    best: Entry
    corrected_error: float  # the winner's dev error, allowing for its having been picked
    method: str
