"""Ranking many settings on one dev set, without training clear losers to the end or being fooled by the luckiest."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..config.loading import varied
from ..scoring.scores import is_error
from .judge import Judge, Scored
from .ranking import Entry, Ranking

_FIRST_LOOK = 1 / 3  # of the epochs
_LEAST_TO_DROP, _LEAST_EPOCHS = 6, 9
_STATUSES = ("finished", "dropped", "diverged")  # in the order that they rank


def race(judge: Judge, points: list[dict[str, Any]], repeats: int, early_drop: bool) -> Ranking:
    """Each point is scored at the end, or at the first look if it was clearly losing by then."""
    configs = [varied(judge.trials.experiment.config, point) for point in points]
    if not early_drop or len(configs) < _LEAST_TO_DROP or min(c.training.epochs for c in configs) < _LEAST_EPOCHS:
        return _ranking(judge, points, judge.score_all(configs, repeats, "Sweeping"))
    scores = judge.score_all(configs, repeats, "Sweeping the first third", _FIRST_LOOK)
    going_on = [index for index, loses in enumerate(_clear_losers(judge, scores)) if not loses]
    finished = judge.score_all([configs[index] for index in going_on], repeats, "Sweeping the rest")
    for index, scored in zip(going_on, finished, strict=True):
        scores[index] = scored
    return _ranking(judge, points, scores)


def _clear_losers(judge: Judge, scores: Sequence[Scored]) -> list[bool]:
    """Those in the worse half that would trail the leader even after gaining twice what they lately have."""
    shortfalls = [judge.metric.shortfall(scored.score) for scored in scores]
    leader, median = scores[int(np.argmin(shortfalls))], float(np.median(shortfalls))
    margin = 2 * judge.metric.worthwhile(leader.score)
    gains = judge.bootstrap.gains(leader.tally, [scored.tally for scored in scores])
    return [
        shortfall > median and gain.interval[1] + 2 * max(0, scored.mean("recent_gain")) < -margin
        for shortfall, gain, scored in zip(shortfalls, gains, scores, strict=True)
    ]


def _ranking(judge: Judge, points: list[dict[str, Any]], scores: list[Scored]) -> Ranking:
    metric, entries = judge.metric, list(map(partial(_entry, judge), points, scores, strict=True))
    finished = [scored.tally for scored, entry in zip(scores, entries, strict=True) if entry.status == "finished"]
    entries.sort(key=lambda entry: (_STATUSES.index(entry.status), metric.shortfall(entry.dev_score)))
    luck = judge.bootstrap.luck(finished) if finished else 0
    corrected = metric.from_shortfall(metric.shortfall(entries[0].dev_score) + luck)
    error = corrected if is_error(metric, judge.bootstrap.weights) else entries[0].dev_error
    return Ranking(metric.task, metric.name, list(points[0]), entries, entries[0], corrected, error, judge.method)


def _entry(judge: Judge, point: dict[str, Any], scored: Scored) -> Entry:
    dropped = any(outcome.status == "running" for outcome in scored.outcomes)
    return Entry(
        change=point,
        status="diverged" if scored.diverged else "dropped" if dropped else "finished",
        dev_score=scored.score,
        interval=judge.bootstrap.interval(scored.tally),
        train_score=scored.mean("train_score"),
        dev_error=judge.dev_error(scored),
        train_error=scored.mean("train_error"),
    )
