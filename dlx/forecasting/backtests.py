"""Forecasting from recent origins, and what that settles: trust in the members, any fallback, and the ranges."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..engine.devices import with_compiled_forests
from ..model.model import Model
from .model.forecaster import Forecaster, Outlook
from .model.ranges import LEVELS, Ranges, unit_of
from .model.rules import LAST_VALUE
from .model.seasonal import mean_of
from .outcomes import Outcomes
from .scores import SimpleRules
from .study import Study

_TRUSTS = np.linspace(0, 1, 11)
_PULL = 0.15  # toward the usual trust, as a share of the loss
_WIDENINGS, _SWELLINGS = (0.03, 0.1, 0.2, 0.35, 0.5), (0.0, 0.5, 1.0)
_MOST_MISSES = 50_000
_UNFORESEEN, _FEW_MISSES = 0.25, 3.0  # ranges widen by these, over the backtests' number of stretches and of misses


@dataclass(frozen=True, eq=False)
class Backtests:
    study: Study
    members: Model | None  # that have learnt only from before the first origin

    @cached_property
    def outcomes(self) -> Outcomes:
        cases = self.study.backtest_cases
        return Outcomes(cases, cases.looked_up(self.study.history.values, cases.targets), self.study.metric)

    @cached_property
    def outlook(self) -> Outlook:
        return Outlook.over(
            self.study.history, self.study.plan, self.outcomes.cases, self.members, with_compiled_forests()
        )

    @cached_property
    def trusts(self) -> np.ndarray:
        """(rows, 1). Each origin's is chosen by the outcomes that were known at it, so that none flatters itself."""
        origins, places = np.unique(self.outcomes.cases.origins, return_inverse=True)
        return np.array([self.trust_at(origin) for origin in origins.tolist()])[places, None]

    @cached_property
    def predictions(self) -> np.ndarray:
        return self.outlook.predictions(self.study.plan, self.trusts)

    @cached_property
    def rules(self) -> SimpleRules:
        return SimpleRules.best_of(self.study.history, self.outcomes, self.study.plan.seasons)

    @property
    def fallback(self) -> int | None:
        """The season of the rule that is to stand in, if the model does not beat both."""
        name, predictions = self.rules.better(self.outcomes)
        if self.outcomes.score(self.predictions) < self.outcomes.score(predictions):
            return None
        return LAST_VALUE if name == "last_value" else self.rules.season

    def trust_at(self, moment: int) -> float:
        usual = 0.75 if self.study.before_backtests.observed.sum() > 1000 else 0.5
        if not (losses := self._losses_up_to[:, moment - self.study.before_backtests.length + 1]).all():
            return usual
        return float(_TRUSTS[np.argmin(losses * (1 + _PULL * (_TRUSTS - usual) ** 2))])

    def forecaster(self, members: Model | None) -> Forecaster:
        """With members that have learnt from the whole history."""
        history, rule = self.study.history, self.fallback
        used = self.rules.better(self.outcomes)[1] if rule else self.predictions
        trust = self.trust_at(history.length - 1)
        schema, plan = history.schema, self.study.plan
        schema = replace(  # so that a later history need not have the columns that turned out to be of no use
            schema,
            descriptors=tuple(column for column in schema.descriptors if column.name in plan.describing),
            past=tuple(column for column in schema.past if column.name in dict(plan.leads)),
        )
        return Forecaster(schema, plan, members, trust, rule, self._ranges(used))

    @cached_property
    def _losses_up_to(self) -> np.ndarray:
        """(trusts, moments from the first origin). Series count alike, as that makes the choice steadier."""
        study, (cases, known) = self.study, (self.outcomes.cases, self.outcomes.known)
        first, power = study.before_backtests.length - 1, 1 if study.metric.name == "mae" else 2
        sizes = np.nan_to_num(mean_of(np.abs(study.before_backtests.values)))[cases.series, None]
        sizes = np.where(sizes > 0, sizes, np.inf)
        by_trust = (
            np.abs(self.outlook.predictions(study.plan, trust) - self.outcomes.truth) / sizes for trust in _TRUSTS
        )
        span, moments = study.history.length - first, cases.targets[known] - first
        return np.cumsum([np.bincount(moments, misses[known] ** power, span) for misses in by_trust], axis=1)

    def _ranges(self, predictions: np.ndarray) -> Ranges:
        plan, outcomes, known = self.study.plan, self.outcomes, self.outcomes.known
        misses = np.abs(plan.encoded(outcomes.truth) - plan.encoded(predictions))
        some = slice(None, None, 1 + int(known.sum()) // _MOST_MISSES)
        misses, *traits = (
            each[known][some] for each in (misses, self.outlook.scale, outcomes.cases.steps, self.outlook.factor)
        )

        def sizes(shape: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
            units = unit_of(traits[0], traits[1], traits[2], *shape)
            return misses / units, units

        def loss(shape: tuple[float, float]) -> float:
            """The pinball loss of the 90% reach, which is least for the narrowest ranges that cover."""
            relative, units = sizes(shape)
            over = (misses - np.quantile(relative, 0.9) * units) / np.maximum(traits[0], np.quantile(traits[0], 0.1))
            return float(np.mean(np.maximum(0.9 * over, -0.1 * over)))

        shape = min(itertools.product(_WIDENINGS, _SWELLINGS), key=loss)
        margin = 1 + _UNFORESEEN / (int(outcomes.stretches.max()) + 1) + _FEW_MISSES / len(misses)
        surest = float(np.clip(1 - 3 / len(misses), 0.5, LEVELS[-1]))
        return Ranges(*shape, margin * np.quantile(sizes(shape)[0], LEVELS), surest)
