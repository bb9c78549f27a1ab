"""A forecast's scores beside those of the simple rules: its metrics.json and evaluation.json."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from ..scoring.intervals import Interval
from ..scoring.metrics import METRICS
from ..scoring.scores import Judged
from .history.history import History
from .model.rules import LAST_VALUE, a_season_ago
from .outcomes import Outcomes

RuleName = Literal["last_value", "seasonal"]
THE_LAST_VALUE = "the last value"


class SimpleRules(NamedTuple):
    """Their predictions for some cases."""

    last_value: np.ndarray
    seasonal: np.ndarray
    season: int  # 1 if there is none, and then the two are the same

    @classmethod
    def best_of(cls, history: History, outcomes: Outcomes, seasons: Sequence[int]) -> SimpleRules:
        """With the season that is hardest to beat."""
        by_season = {each: a_season_ago(history.values, outcomes.cases, each) for each in {LAST_VALUE, *seasons}}
        season = min(seasons, key=lambda each: outcomes.score(by_season[each]), default=LAST_VALUE)
        return cls(by_season[LAST_VALUE], by_season[season], season)

    def better(self, outcomes: Outcomes) -> tuple[RuleName, np.ndarray]:
        if outcomes.score(self.seasonal) < outcomes.score(self.last_value):
            return "seasonal", self.seasonal
        return "last_value", self.last_value


@dataclass(frozen=True)
class ForecastScore:
    error: float  # the RMSE
    interval: Interval
    score: float  # by the run's metric
    score_interval: Interval
    rows: int

    @classmethod
    def of(cls, outcomes: Outcomes, predictions: np.ndarray) -> ForecastScore:
        by_error = outcomes.judged_by(METRICS["rmse"])
        figures = by_error.score(predictions), by_error.interval(predictions)
        return cls(*figures, outcomes.score(predictions), outcomes.interval(predictions), int(outcomes.known.sum()))


@dataclass(frozen=True)
class RuleScores:
    last_value: ForecastScore
    seasonal: ForecastScore


@dataclass(frozen=True)
class PartScore:
    rows: int
    score: float
    last_value: float
    seasonal: float


@dataclass(frozen=True)
class StepScore(PartScore):
    step: int


@dataclass(frozen=True)
class SeriesScore(PartScore):
    series: str


@dataclass(frozen=True, kw_only=True)
class AgainstRules(Judged):
    baselines: RuleScores
    season: int  # of baselines.seasonal
    seasonal_rule: str  # in words
    best_rule: RuleName
    gain: float  # over that rule
    gain_interval: Interval
    by_step: list[StepScore]
    by_series: list[SeriesScore]
    origins: list[str]  # the last time that each forecast knew

    @staticmethod
    def fields_of(history: History, outcomes: Outcomes, predictions: np.ndarray, rules: SimpleRules) -> dict[str, Any]:
        cases, (best_rule, by_best_rule) = outcomes.cases, rules.better(outcomes)
        gain = outcomes.gain(by_best_rule, predictions)

        def parts(groups: np.ndarray) -> list[tuple[Any, ...]]:
            found, rows, scores = outcomes.by(groups, predictions)
            of_rules = (outcomes.by(groups, each)[2] for each in (rules.last_value, rules.seasonal))
            return list(zip(*(each.tolist() for each in (found, rows, scores, *of_rules)), strict=True))

        by_series = parts(cases.series[:, None])
        return {
            "task": outcomes.metric.task,
            "metric": outcomes.metric.name,
            "baselines": RuleScores(*(ForecastScore.of(outcomes, each) for each in (rules.last_value, rules.seasonal))),
            "season": rules.season,
            "seasonal_rule": history.schema.grid.a_season_ago(rules.season) if rules.season > 1 else THE_LAST_VALUE,
            "best_rule": best_rule,
            "gain": gain.size,
            "gain_interval": gain.interval(),
            "by_step": [StepScore(rows, a, b, c, step) for step, rows, a, b, c in parts(cases.steps)],
            "by_series": [SeriesScore(rows, a, b, c, history.name(series)) for series, rows, a, b, c in by_series],
            "origins": [history.spelled(origin) for origin in np.unique(cases.origins).tolist()],
        }

    @property
    def best_rule_name(self) -> str:
        return self.seasonal_rule if self.best_rule == "seasonal" else THE_LAST_VALUE

    @property
    def best_rule_score(self) -> float:
        return getattr(self.baselines, self.best_rule).score

    @property
    def against_best_rule(self) -> str:
        """Such as "MAE 8.0 against 10.0, which is 20% lower (90%: 12% lower to 28% lower)"."""
        metric, rule = self.judged_by, self.best_rule_score
        both = f"{metric.label} {metric.show(max(0.0, rule - self.gain))} against {metric.show(rule)}"
        if not rule or not self.gain:
            return both
        worst, share, best = (
            f"{abs(min(gain / rule, 1)):.0%} {'lower' if gain > 0 else 'higher'}"
            for gain in (self.gain_interval[0], self.gain, self.gain_interval[1])
        )
        return f"{both}, which is {share} (90%: from {worst} to {best})"

    def rule_rows(self) -> list[tuple[str, ForecastScore]]:
        return list({THE_LAST_VALUE: self.baselines.last_value, self.seasonal_rule: self.baselines.seasonal}.items())

    def some_steps(self, most: int) -> list[StepScore]:
        return [self.by_step[at] for at in np.unique(np.linspace(0, len(self.by_step) - 1, most).round().astype(int))]

    def series_behind(self) -> list[SeriesScore]:
        """Those on which the better rule did better, by the most first."""
        behind = [each for each in self.by_series if each.score > getattr(each, self.best_rule)]
        return sorted(behind, key=lambda each: getattr(each, self.best_rule) - each.score)


@dataclass(frozen=True, kw_only=True)
class ForecastScores(AgainstRules):
    FILE: ClassVar[str] = "metrics.json"

    dev: ForecastScore  # the model's, in the backtests, whether or not a rule stands in for it
    fallback: RuleName | None = None
    horizon: int
    step: str  # such as "week"
    seasons: list[int]
    series: int
    trained_until: str
    trust: float
    seconds: float

    @property
    def sentence(self) -> str:
        rule = f'"{self.best_rule_name}"'
        if self.fallback:
            return (
                f"dlx does not beat the simple rule {rule} in backtests: {self.against_best_rule}. "
                "So the saved model forecasts by that rule."
            )
        if self.gain_interval[0] > 0:
            return f"dlx beats the best simple rule, {rule}, in backtests: {self.against_best_rule}."
        return f"dlx is ahead of the best simple rule, {rule}, in backtests, but not clearly: {self.against_best_rule}."

    @property
    def method(self) -> str:
        first, *later = self.origins
        origins = f"{len(self.origins)} origins, {first} to {later[-1]}" if later else f"one origin, {first}"
        return f"{self.dev.rows:,} backtest forecasts from {origins}"


@dataclass(frozen=True, kw_only=True)
class ForecastEvaluation(AgainstRules, ForecastScore):
    FILE: ClassVar[str] = "evaluation.json"

    data: str  # `test`, or the file's name
    level: float  # of the ranges
    coverage: float
    looks: int = 0
    notes: list[str] = field(default_factory=list)

    @property
    def sentence(self) -> str:
        rule = f'the best simple rule, "{self.best_rule_name}"'
        relation = "beats" if self.gain > 0 else "does not beat" if self.gain else "is the same as"
        return f"On {self.data}, the forecast {relation} {rule}: {self.against_best_rule}."
