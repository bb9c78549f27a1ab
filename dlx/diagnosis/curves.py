"""Training the points of a curve: over the number of rows, or over one setting."""

from typing import Any

import numpy as np

from ..config.loading import varied
from ..config.yaml12 import flow
from ..data import splits
from ..search.judge import Judge, Scored
from ..search.runner import Trials
from ..search.trial import Trial
from .forecast import Curve, Point, data_advice, forecast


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
    scores = [Scored(np.array([outcome.predictions for outcome in own]), own) for own in by_size]
    points = [_point(judge, size, scored) for size, scored in zip(sizes, scores, strict=True)]
    sound = [(point, scored) for point, scored in zip(points, scores, strict=True) if not scored.diverged]
    ahead = forecast(
        [point for point, _ in sound], np.array([judge.bootstrap.draws(scored.predictions) for _, scored in sound])
    )
    return Curve(name, points, ahead, data_advice([point for point, _ in sound], ahead, judge.metric))


def over_setting(name: str, trials: Trials, key: str, values: list[Any], repeats: int) -> Curve:
    experiment, judge = trials.experiment, Judge(trials)
    scores = judge.score_all(
        [varied(experiment.config, {key: value}) for value in values], repeats, f"Training {name} over {key}"
    )
    points = [_point(judge, len(experiment.split.train), *pair) for pair in zip(scores, values, strict=True)]
    metric = judge.metric
    best = min(points, key=lambda point: (point.diverged, metric.badness(point.dev_error)))
    gains = judge.bootstrap.gains(scores[points.index(best)].predictions, [scored.predictions for scored in scores])
    level = [
        flow(point.value)
        for point, gain in zip(points, gains, strict=True)
        if point is not best and gain.interval[1] >= 0
    ]
    tie = f" It is not clearly better than {', '.join(level)}." if level else ""
    sentence = f"The best {key} is {flow(best.value)}, with dev {metric.label} {metric.show(best.dev_error)}.{tie}"
    return Curve(name, points, [], "Every value diverged." if best.diverged else sentence, best.value)


def _point(judge: Judge, rows: int, scored: Scored, value: Any = None) -> Point:
    train = [outcome.train_error for outcome in scored.outcomes]
    dev = [judge.bootstrap.score(seed[None]) for seed in scored.predictions]
    figures = scored.train_error, judge.dev_score(scored), judge.bootstrap.interval(scored.predictions)
    return Point(rows, *figures, (min(train), max(train)), (min(dev), max(dev)), value, scored.diverged)
