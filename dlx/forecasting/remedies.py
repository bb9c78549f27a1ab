"""Diagnosing a forecast: backtesting it again with each remedy, on the same origins."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..diagnosis.diagnosis import NO_TIME, Diagnosis, Remedy, Verdict
from ..errors import DivergedError, listing
from ..progress import Progress
from .backtests import Backtests
from .cycles import strongest_cycle
from .learning import learnt_members
from .outcomes import Gain, Outcomes
from .recipe import MEMBERS, worth_giving
from .scores import ForecastScores
from .study import Study


class Probe(NamedTuple):
    name: str
    family: Verdict
    change: dict[str, Any]


def first_reading(scores: ForecastScores) -> Diagnosis:
    verdict: Verdict = (
        "not_learning" if scores.fallback else "good_fit" if scores.gain_interval[0] > 0 else "inconclusive"
    )
    findings = []
    if len(scores.by_series) > 1 and not scores.fallback and (behind := scores.series_behind()):
        names = listing((each.series for each in behind), 3)
        findings.append(f"That rule does better on {len(behind):,} of the {len(scores.by_series):,} series: {names}.")
    worthwhile = scores.judged_by.worthwhile(scores.dev.score)
    return Diagnosis(scores.task, scores.metric, verdict, scores.sentence, [], worthwhile, findings=findings)


def tested(
    study: Study, scores: ForecastScores, outcomes: Outcomes, before: np.ndarray, deadline: float, progress: Progress
) -> Diagnosis:
    """`before` are the run's own predictions for those outcomes."""
    reading, probes, known = first_reading(scores), list(_probes(study)), worth_giving(study)
    trials = {probe.name: study.varied(probe.change) for probe in probes}
    trials |= {"": _as_if_known(study, known)} if known else {}
    gains: dict[str, Gain | None] = {}
    progress.start("Backtesting remedies", len(trials))
    longest = scores.seconds / 2
    for name, trial in trials.items():
        if (started := time.time()) + longest > deadline:
            break
        gains[name] = _gain(trial, outcomes, before)
        longest = time.time() - started
        progress.update(len(gains), name)

    remedies = [
        _remedy(probe, gains[probe.name], reading.worthwhile, len(probes)) for probe in probes if probe.name in gains
    ]
    remedies.sort(key=lambda remedy: (not remedy.helps, remedy.diverged, -remedy.gain))
    untried = [probe.name for probe in probes if probe.name not in gains]
    findings = list(reading.findings)
    if (given := gains.get("")) and given.size > reading.worthwhile:
        findings.append(
            f"With the future values of {listing(known)}, {_from_to(scores, given.before, given.after)}. If you will "
            "know them beforehand, list them in forecast.known."
        )
    best = remedies[0] if remedies and remedies[0].helps else None
    if best:
        verdict, sentence = best.family, f"With {best.name}, {_from_to(scores, best.before or 0, best.after or 0)}."
    elif untried:
        verdict, sentence = "inconclusive", "The time ran out before every remedy was tried. Give a larger --budget."
    else:
        verdict = "not_learning" if scores.fallback else "plateau"
        sentence = f"None of the {len(remedies)} remedies clearly helps."
    return replace(
        reading,
        verdict=verdict,
        sentence=sentence,
        reason=scores.sentence,
        findings=findings,
        tested=True,
        method=scores.method,
        remedies=remedies,
        next=best,
        untried=untried,
        why_untried=dict.fromkeys(untried, NO_TIME),
    )


def _probes(study: Study) -> Iterator[Probe]:
    config, early, seasons, grid = study.config, study.before_backtests, study.plan.seasons, study.history.schema.grid
    others = {*grid.periods.values(), strongest_cycle(early, beside=seasons), strongest_cycle(early)} - {*seasons}
    for season in sorted(season for season in others if season and season + 2 <= early.length):
        name = f"a season of {grid.counted(season)}"
        if seasons:
            yield Probe(f"{name} instead", "high_bias", {"forecast.season": [season]})
        if len(seasons) < 4:
            yield Probe(name + " as well" * bool(seasons), "high_bias", {"forecast.season": sorted([*seasons, season])})
    if config.data.target_transform == "log":
        yield Probe("no log target", "high_bias", {"data.target_transform": "none"})
    elif config.metric.name != "rmsle" and np.nanmin(study.whole.values) >= 0:
        yield Probe("a log target", "high_bias", {"data.target_transform": "log"})
    if config.forecast.history:
        yield Probe("all the history", "high_variance", {"forecast.history": None})
    least = max(3 * study.horizon, 2 * max(study.plan.patterned, default=1), 12)
    for steps in sorted({max(least, early.length // share) for share in (2, 6)}, reverse=True):
        if steps < 0.75 * min(early.length, config.forecast.history or early.length):
            yield Probe(f"only the last {grid.counted(steps)}", "data_mismatch", {"forecast.history": steps})
    for season in seasons:
        rest = [other for other in seasons if other != season]
        yield Probe(f"no season of {grid.counted(season)}", "high_variance", {"forecast.season": rest})
    if not config.model.trees:
        members = {key: value for key, (value, _) in MEMBERS.items()} | {"model.ensemble": 1}
        yield Probe("init's networks and trees", "high_bias", members)
    elif config.model.trees != "only":
        yield Probe("trees alone", "high_variance", {"model.trees": "only"})


def _as_if_known(study: Study, names: list[str]) -> Study:
    schema = study.whole.schema
    given = tuple(column for column in schema.past if column.name in names)
    schema = replace(schema, known=schema.known + given, past=tuple(each for each in schema.past if each not in given))
    return replace(study, whole=replace(study.whole, schema=schema))


def _gain(trial: Study, outcomes: Outcomes, before: np.ndarray) -> Gain | None:
    """None if it diverged."""
    try:
        members = learnt_members(trial.config, trial.before_backtests, trial.plan)
    except DivergedError:
        return None
    return outcomes.gain(before, Backtests(trial, members).predictions)


def _remedy(probe: Probe, gain: Gain | None, worthwhile: float, among: int) -> Remedy:
    if gain is None:
        return Remedy(*probe, 0.0, (0.0, 0.0), (0.0, 0.0), 0.0, helps=False, seeds=1, diverged=True)
    # The best of so many is ahead by about this much through luck alone.
    corrected = gain.size - gain.error * float(np.sqrt(2 * np.log(among)))
    helps = gain.size > worthwhile and min(corrected, gain.interval()[0]) > 0
    intervals = gain.interval(), gain.interval(among)
    return Remedy(*probe, gain.size, *intervals, corrected, helps, seeds=1, before=gain.before, after=gain.after)


def _from_to(scores: ForecastScores, before: float, after: float) -> str:
    metric = scores.judged_by
    return f"the backtests' {metric.label} went from {metric.show(before)} to {metric.show(after)}"
