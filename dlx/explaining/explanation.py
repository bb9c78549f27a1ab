"""What `dlx explain` found: explanation.json."""

from dataclasses import dataclass, field
from typing import ClassVar

from ..scoring.intervals import Interval
from ..scoring.scores import Judged


@dataclass(frozen=True)
class Importance:
    """How much worse the score gets on dev when one column's cells are shuffled."""

    name: str
    importance: float
    interval: Interval


@dataclass(frozen=True)
class Effect:
    """The mean prediction over dev rows, with one column set to each of some values."""

    name: str
    kind: str  # number | date | category
    of: str  # what is predicted, such as the probability of a class
    labels: list[str]  # the values, as a person reads them
    values: list[float]  # numbers, dates in seconds since 1970, or places in `labels`
    predictions: list[float]
    sentence: str


@dataclass(frozen=True)
class Explanation(Judged):
    FILE: ClassVar[str] = "explanation.json"

    score: float  # with nothing shuffled
    rows: int
    repeats: int
    columns: list[Importance]  # most important first
    effects: list[Effect] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
