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
    movement: float | None = None  # how far a row's probability, or its number, moves on average
    brier_interval: Interval | None = None  # of what the probabilities lose, in Brier score

    @property
    def matters(self) -> bool:
        """Whether the model is clearly worse without it, by the metric or in its probabilities."""
        return self.interval[0] > 0 or (self.brier_interval is not None and self.brier_interval[0] > 0)

    @property
    def remark(self) -> str:
        """For a column that the metric does not show to matter."""
        if self.interval[0] > 0:
            return ""
        moves = f"moves the probabilities by {100 * (self.movement or 0):.1f} points"
        if self.matters:
            return f"{moves}, for the better"
        return (
            f"{moves}, with no clear gain"
            if self.brier_interval and (self.movement or 0) >= 0.0005
            else "no clear gain"
        )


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
