"""What a diagnosis holds, and a tune's steps: diagnosis.json and tune.json."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from ..scoring.intervals import Interval
from ..scoring.scores import Judged
from .decomposition import Decomposition
from .shift import Shift
from .slices import Slice

Verdict = Literal[
    "not_learning", "undertrained", "high_bias", "high_variance", "data_mismatch", "good_fit", "plateau", "inconclusive"
]


@dataclass(frozen=True)
class Rung:
    name: str  # floor | train | train-dev | dev
    score: float
    error: float
    interval: Interval | None = None  # of the score
    gap: str = ""  # what the step up from the rung before is called


@dataclass(frozen=True)
class Remedy:
    """A change to the config, and what retraining with it gained."""

    name: str
    family: Verdict  # the verdict if it wins
    change: dict[str, Any]
    gain: float
    interval: Interval
    simultaneous_interval: Interval
    corrected_gain: float  # less the luck of being the best of many
    helps: bool
    seeds: int
    diverged: bool = False
    train_gain: float | None = None  # on the rows that it trained on
    before: float | None = None  # the unchanged config's score, on the same rows and seeds
    after: float | None = None


@dataclass(frozen=True)
class Diagnosis(Judged):
    FILE: ClassVar[str] = "diagnosis.json"

    verdict: Verdict
    sentence: str
    ladder: list[Rung]
    worthwhile: float  # δ
    also: list[Verdict] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    slices: list[Slice] = field(default_factory=list)
    shifts: list[Shift] = field(default_factory=list)  # between train and dev
    bayes_error: float | None = None
    # The rest comes from retraining.
    tested: bool = False
    method: str = ""
    remedies: list[Remedy] = field(default_factory=list)
    untried: list[str] = field(default_factory=list)
    next: Remedy | None = None  # what next.yaml changes
    half_data_loss: float | None = None
    decomposition: Decomposition | None = None

    def steps(self) -> list[str]:
        """For each rung, the name and size of its step down from all those before it. Fitting noise is no step."""
        metric = self.judged_by
        errors = [metric.shortfall(rung.score) for rung in self.ladder]
        rises = [error - max(errors[:index], default=error) for index, error in enumerate(errors)]
        return [
            f"{r.gap} {metric.show_signed(-rise if metric.higher_is_better else rise)}" if rise > 0 else ""
            for r, rise in zip(self.ladder, rises, strict=True)
        ]


@dataclass(frozen=True)
class Tuning(Judged):
    FILE: ClassVar[str] = "tune.json"

    stopped: str  # why it ended
    steps: list[Remedy]  # each one's family is its reason
