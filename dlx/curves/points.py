"""Training the points of a curve: over the number of rows, or over one setting."""

from dataclasses import replace
from typing import Any

from ..config.loading import varied
from ..config.yaml12 import flow
from ..data.splitting import splits
from ..scoring.scores import is_error
from ..search.judge import Judge, Scored
from ..search.runner import Trials
from ..search.trial import Trial
from .extrapolation import Curve, Point, data_advice, extrapolated


def over_rows(name: str, trials: Trials, sizes: list[int], repeats: int) -> Curve:
    experiment, judge = trials.experiment, Judge(trials)
    whole = judge.trials_for(experiment.config, repeats)
    wanted = [
        Trial(t.config, splits.subset(experiment.dataset, t.split, size, t.config.seed))
        for size in sizes
        for t in whole
    ]
    outcomes = trials.run_all(wanted, f"Training {name} on subsets")
    by_size = [outcomes[start : start + repeats] for start in range(0, len(outcomes), repeats)]
    scores = [scored for of_size in by_size if (scored := judge.scored(of_size))]
    points = [_point(judge, size, scored) for size, scored in zip(sizes, scores, strict=True)]
    sound = [(point, scored) for point, scored in zip(points, scores, strict=True) if not scored.diverged]
    draws = judge.bootstrap.draws([scored.tally for _, scored in sound])
    ahead = extrapolated([point for point, _ in sound], draws, judge.metric)
    if is_error(judge.metric, judge.bootstrap.weights):
        ahead = [replace(point, train_error=point.train_score, dev_error=point.dev_score) for point in ahead]
    return Curve(name, points, ahead, data_advice([point for point, _ in sound], ahead, judge.metric))


def over_setting(name: str, trials: Trials, key: str, values: list[Any], repeats: int) -> Curve:
    experiment, judge = trials.experiment, Judge(trials)
    scores = judge.score_all(
        [varied(experiment.config, {key: value}) for value in values], repeats, f"Training {name} over {key}"
    )
    points = [_point(judge, len(experiment.split.train), *pair) for pair in zip(scores, values, strict=True)]
    metric = judge.metric
    best = min(points, key=lambda point: (point.diverged, metric.shortfall(point.dev_score)))
    gains = judge.bootstrap.gains(scores[points.index(best)].tally, [scored.tally for scored in scores])
    level = [
        flow(point.value)
        for point, gain in zip(points, gains, strict=True)
        if point is not best and gain.interval[1] >= 0
    ]
    tie = f" It is not clearly better than {', '.join(level)}." if level else ""
    sentence = f"The best {key} is {flow(best.value)}, with dev {metric.label} {metric.show(best.dev_score)}.{tie}"
    return Curve(name, points, [], "Every value diverged." if best.diverged else sentence, best.value)


def _point(judge: Judge, rows: int, scored: Scored, value: Any = None) -> Point:
    train, dev = [outcome.train_score for outcome in scored.outcomes], scored.tally.scores.tolist()
    return Point(
        rows=rows,
        train_score=scored.mean("train_score"),
        dev_score=scored.score,
        interval=judge.bootstrap.interval(scored.tally),
        train_error=scored.mean("train_error"),
        dev_error=judge.dev_error(scored),
        train_band=(min(train), max(train)),
        dev_band=(min(dev), max(dev)),
        value=value,
        diverged=scored.diverged,
    )
