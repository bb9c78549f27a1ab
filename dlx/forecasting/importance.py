"""What a forecast leans on: how much worse the backtests get when one kind of fact is taken from other cases."""

from dataclasses import replace

import numpy as np

from ..data.dataset import sample
from ..engine.devices import with_compiled_forests
from ..explaining.explanation import Explanation, Importance
from ..progress import Progress
from .backtests import Backtests
from .model.facts import Facts
from .model.forecaster import Outlook
from .model.recalling import facts_of
from .outcomes import Outcomes

_MOST_CASES, _WINDOW_CELLS = 12_000, 2_000_000


def explanation_of(backtests: Backtests, repeats: int, progress: Progress) -> Explanation:
    study, whole, plan = backtests.study, backtests.outcomes, backtests.study.plan
    most = max(4, min(_MOST_CASES // study.horizon, _WINDOW_CELLS // plan.window(study.history.length)))
    rows = _whole_series(whole, most)
    outcomes = Outcomes(whole.cases.at(rows), whole.truth[rows], whole.metric)
    facts, series = facts_of(study.history, plan, outcomes.cases), np.repeat(outcomes.cases.series, study.horizon)
    trust, rng = backtests.trust_at(study.history.length - 1), np.random.default_rng(0)

    device = with_compiled_forests()

    def predictions(facts: Facts) -> np.ndarray:
        outlook = Outlook.of(facts, study.history.schema, backtests.members, device)
        return outlook.predictions(plan, trust).reshape(outcomes.truth.shape)

    usual, columns = predictions(facts), []
    meanings = list(dict.fromkeys(fact.meaning for fact in facts.facts))
    progress.start("Shuffling", len(meanings))
    for meaning in meanings:
        # Within a series, whose size would otherwise swamp all else. What describes one can only come from another.
        within = np.zeros_like(series) if meaning in plan.describing else series
        gains = [outcomes.gain(predictions(_shuffled(facts, meaning, within, rng)), usual) for _ in range(repeats)]
        low, high = np.mean([gain.interval() for gain in gains], axis=0).tolist()
        columns.append(Importance(meaning, float(np.mean([gain.size for gain in gains])), (low, high)))
        progress.update(len(columns), meaning)
    columns.sort(key=lambda column: -column.importance)
    metric, rows_scored = outcomes.metric, int(outcomes.known.sum())
    return Explanation(metric.task, metric.name, outcomes.score(usual), rows_scored, repeats, columns)


def _whole_series(outcomes: Outcomes, most: int) -> np.ndarray:
    """About so many rows, with all the origins of each series that is among them."""
    rows = np.flatnonzero(outcomes.known.any(axis=1))
    series = np.unique(outcomes.cases.series[rows])
    chosen = sample(series, max(1, len(series) * most // len(rows)))
    return sample(rows[np.isin(outcomes.cases.series[rows], chosen)], 2 * most)


def _shuffled(facts: Facts, meaning: str, groups: np.ndarray, rng: np.random.Generator) -> Facts:
    """A value keeps its distance from the first guess, or a change of the guess would alter every one."""
    donors = np.empty(len(groups), np.intp)
    donors[np.argsort(groups, kind="stable")] = np.lexsort((rng.random(len(groups)), groups))
    moved = [fact._replace(values=fact.values[donors]) if fact.meaning == meaning else fact for fact in facts.facts]
    guess, new_guess = facts.guess, replace(facts, facts=moved).guess
    shifts = {False: new_guess - guess, True: new_guess - guess[donors]}
    moved = [
        fact._replace(values=fact.values + shifts[fact.meaning == meaning]) if fact.kind == "value" else fact
        for fact in moved
    ]
    return replace(facts, facts=moved)
