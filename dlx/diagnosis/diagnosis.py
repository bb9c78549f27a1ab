"""What a diagnosis holds, and a tune's steps: diagnosis.json and tune.json."""

import statistics
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from ..checks.faults.fault import DataFault
from ..checks.shifts import Shift
from ..explaining.slices import Slice
from ..scoring.intervals import Interval
from ..scoring.metric import Metric
from ..scoring.scores import Judged
from .decomposition import Decomposition

Verdict = Literal[
    "not_learning", "undertrained", "high_bias", "high_variance", "data_mismatch", "good_fit", "plateau", "inconclusive"
]
NO_TIME, NO_MEMORY = "there was no time", "it would not fit in memory"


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
    family: Verdict  # the fault that it mends, going by what it did to train and dev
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
    train_before: float | None = None
    train_after: float | None = None
    confirmed: bool = True  # on the real config, rather than only screened on a cheaper one
    finding: str = ""  # what in the data suggested it

    @property
    def outcome(self) -> str:
        if self.helps or self.diverged or not self.confirmed:
            return "helps" if self.helps else "diverged" if self.diverged else "unconfirmed"
        return "hurts" if self.interval[1] < 0 else "no clear gain"

    def figures(self, metric: Metric) -> tuple[str, str, str]:
        """The scores before and after, the gain, and its interval."""
        if self.diverged:
            return "", "", ""
        both = (
            ""
            if self.before is None or self.after is None
            else f"{metric.show(self.before)} → {metric.show(self.after)}"
        )
        gain, low, high = (metric.show_signed(size, self.before) for size in (self.gain, *self.interval))
        return both, gain, f"{low} to {high}"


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
    data_faults: list[DataFault] = field(default_factory=list)
    reason: str = ""  # what in the figures shows the verdict
    method: str = ""
    screening: str = ""  # how the remedies that are not confirmed were measured
    remedies: list[Remedy] = field(default_factory=list)
    untried: list[str] = field(default_factory=list)
    why_untried: dict[str, str] = field(default_factory=dict)
    next: Remedy | None = None  # what next.yaml changes
    half_data_loss: float | None = None
    half_data_interval: Interval | None = None
    decomposition: Decomposition | None = None

    @property
    def has_enough_rows(self) -> bool:
        loss, interval = self.half_data_loss, self.half_data_interval
        return loss is not None and interval is not None and max(loss, interval[1] / 2) < self.worthwhile

    @property
    def half_data_sentence(self) -> str:
        metric, loss, interval = self.judged_by, self.half_data_loss, self.half_data_interval
        if self.has_enough_rows:
            return "Half the training rows did about as well, so more rows like these are unlikely to help much."
        if loss is None or (interval is None and loss <= 0):
            return ""
        sentence = f"With half the training rows, dev {metric.label} was worse by {metric.show_gain(loss)}"
        if interval is None:  # an older run's
            return f"{sentence}."
        if interval[0] <= 0:
            return "One training on half the rows could not show whether more would help."
        return f"{sentence} (90%: {' to '.join(map(metric.show_size, interval))}), so more rows may help."

    @property
    def untried_sentences(self) -> list[str]:
        reasons = self._excuses
        by_reason = {why: [name for name in reasons if reasons[name] == why] for why in reasons.values()}
        return [f"Not tried, as {why}: {'; '.join(names)}." for why, names in by_reason.items()]

    @property
    def commonest_excuse(self) -> str:
        return statistics.mode(self._excuses.values())

    @property
    def ran_out_of_time(self) -> bool:
        return NO_TIME in self._excuses.values() or (self.next is not None and not self.next.confirmed)

    @property
    def _excuses(self) -> dict[str, str]:
        return {name: self.why_untried.get(name, NO_TIME) for name in self.untried}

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
    unproven: dict[str, Any] = field(default_factory=dict)  # the changes that the rest of the budget went into
