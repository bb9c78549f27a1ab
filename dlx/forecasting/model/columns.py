"""The facts that a table's other columns give: what describes a series, what is known ahead, and what leads it."""

import numpy as np

from ...data.columns import UNSEEN, Column
from ..history.history import History
from .facts import Fact
from .plan import Cases, Plan
from .seasonal import divided, mean_of

_LATELY = 8  # steps, at least


def column_facts(history: History, plan: Plan, cases: Cases) -> list[Fact]:
    schema, facts = history.schema, []
    for key in (key for key in schema.keys if key.name in plan.describing):
        text = history.keys[key.name]
        facts.append(_as_it_is(key, key.codes_of(text.values)[text.codes[cases.series]]))
    for column in (column for column in schema.descriptors if column.name in plan.describing):
        facts.append(_as_it_is(column, history.descriptors[column.name][cases.series]))
    for column in schema.known:
        facts += _known(column, history.varying[column.name], plan, cases)
    leads = dict(plan.leads)
    for column in (column for column in schema.past if column.name in leads):
        facts += _leading(column, history.varying[column.name], leads[column.name], plan, cases)
    return facts


def _known(column: Column, values: np.ndarray, plan: Plan, cases: Cases) -> list[Fact]:
    """The first guess already holds what the column did lately and a season ago, so the changes are given too."""
    name, coming = column.name, cases.looked_up(values, cases.targets)
    facts = [_as_it_is(column, coming)]
    if column.kind != "category":
        lately = mean_of(cases.recalled(values, cases.up_to_origin(max((_LATELY, *plan.seasons[:1])))))
        facts.append(Fact(name, f"{name}, less lately", coming - lately[:, None], "number"))
    for season in (1, *plan.seasons[:1]):
        then = cases.recalled(values, cases.a_season_before(season))
        change = coming != then if column.kind == "category" else coming - then
        facts.append(Fact(name, f"{name}, less {season} back", change, "number"))
    return facts


def _leading(column: Column, values: np.ndarray, lead: int, plan: Plan, cases: Cases) -> list[Fact]:
    """Its value so many steps before the target's, or else its latest."""
    name, leading = column.name, cases.recalled(values, np.minimum(cases.targets - lead, cases.origins[:, None]))
    beyond = Fact(name, f"{name}, steps beyond it", np.maximum(cases.steps - lead, 0).clip(max=2), "number")
    if column.kind == "category":
        return [_as_it_is(column, leading), beyond]
    earlier = cases.recalled(values, cases.up_to_origin(4 * _LATELY) - lead, plan.memory)
    usual = mean_of(earlier)[:, None]
    spread = mean_of(np.abs(earlier - usual))[:, None]
    return [
        Fact(name, f"{name}, less its usual", divided(leading - usual, spread), "number"),
        Fact(name, f"{name}, its change", divided(leading - earlier[:, -1:], spread), "number"),
        beyond,
    ]


def _as_it_is(column: Column, values: np.ndarray) -> Fact:
    if column.kind == "category":
        return Fact(column.name, column.name, np.nan_to_num(values, nan=UNSEEN), "category")
    return Fact(column.name, column.name, values, "number")
