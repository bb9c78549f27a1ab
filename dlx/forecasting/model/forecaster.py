"""A fitted forecast: the first guess, the members that correct it, and the rule that may stand in for both."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np

from ...data.columns import Column, Inputs
from ...engine.device import NUMPY, Device
from ...model.arrays import DESCRIPTION, as_bytes, description, from_arrays, saved_under, to_arrays
from ...model.model import Model
from ..history.history import History
from ..history.schema import SeriesSchema
from .facts import Facts
from .plan import Cases, Plan
from .ranges import Ranges
from .recalling import blocks_of, facts_of
from .rules import a_season_ago


class Outlook(NamedTuple):
    """Of some cases, (rows, steps), in the units that the plan works in."""

    guess: np.ndarray
    correction: np.ndarray  # the members'
    scale: np.ndarray
    factor: np.ndarray

    @classmethod
    def of(cls, facts: Facts, schema: SeriesSchema, members: Model | None, device: Device = NUMPY) -> Outlook:
        """With one axis of cases."""
        misses = np.zeros(len(facts.scale))
        if members:
            table = inputs_of(schema, facts).recoder(members.inputs)(facts.table().astype(np.float64))
            misses = members.task.decisions(members.logits(table, device))
        return cls(facts.guess, misses * facts.scale, facts.scale, facts.factor)

    @classmethod
    def over(cls, history: History, plan: Plan, cases: Cases, members: Model | None, device: Device = NUMPY) -> Outlook:
        blocks = (facts_of(history, plan, block) for block in blocks_of(cases, plan, history))
        by_part = zip(*(cls.of(facts, history.schema, members, device) for facts in blocks), strict=True)
        return cls(*(np.concatenate(part).reshape(cases.steps.shape) for part in by_part))

    def predictions(self, plan: Plan, trust: float | np.ndarray) -> np.ndarray:
        return plan.decoded(self.guess + trust * self.correction)


class Forecasts(NamedTuple):
    """(rows, steps) in the target's units."""

    prediction: np.ndarray
    low: np.ndarray | None = None
    high: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Forecaster:
    schema: SeriesSchema
    plan: Plan
    members: Model | None  # none if there was too little to learn from, or if a rule stands in
    trust: float  # the share of the members' correction that is applied
    rule: int | None  # the season of the simple rule that stands in, with 1 for the last value
    ranges: Ranges

    def forecast(self, history: History, cases: Cases, level: float | None = None) -> Forecasts:
        outlook = Outlook.over(history, self.plan, cases, self.members)
        predictions = outlook.predictions(self.plan, self.trust)
        if self.rule:
            predictions = self.plan.floored(a_season_ago(history.values, cases, self.rule))
        if level is None:
            return Forecasts(predictions)
        middle, reach = (
            self.plan.encoded(predictions),
            self.ranges.reach(outlook.scale, cases.steps, outlook.factor, level),
        )
        low, high = self.plan.decoded(middle - reach), self.plan.decoded(middle + reach)
        return Forecasts(predictions, np.minimum(low, predictions), np.maximum(high, predictions))

    def arrays(self) -> dict[str, np.ndarray]:
        """The contents of model.npz."""
        ranges = {name: value for name, value in vars(self.ranges).items() if name != "sizes"}
        described = {"schema": asdict(self.schema) | {"dialects": {}}, "plan": asdict(self.plan), "ranges": ranges}
        members = {f"members.{name}": array for name, array in to_arrays(self.members).items()} if self.members else {}
        described_in_full = described | {"trust": self.trust, "rule": self.rule}
        return members | {"ranges.sizes": self.ranges.sizes, DESCRIPTION: as_bytes(described_in_full)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Forecaster:
        described, members = description(arrays), saved_under("members.", arrays)
        return cls(
            SeriesSchema.from_description(described["schema"]),
            Plan(**described["plan"]),
            from_arrays(members) if members else None,
            described["trust"],
            described["rule"],
            Ranges(**described["ranges"], sizes=arrays["ranges.sizes"]),
        )


def inputs_of(schema: SeriesSchema, facts: Facts) -> Inputs:
    """The columns of `facts.table()`. They are numbered, since a user's column may have any name."""
    levels = {column.name: column.levels for column in schema.columns}
    return Inputs(
        tuple(
            Column(f"{number}: {name}", "category", levels[name])
            if kind == "category"
            else Column(f"{number}: {name}", "number")
            for number, (_, name, _, kind) in enumerate(facts.inputs, 1)
        )
    )
