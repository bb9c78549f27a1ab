"""Learning curves, and what more data would gain."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from ..scoring.intervals import Z90, Interval
from ..scoring.metric import Metric
from ..scoring.scores import Judged

FADE = 0.7  # each further doubling gains this share of the one before
_RULE_ERROR = 0.35  # the rule's own standard error, as a share of the gain


@dataclass(frozen=True)
class Point:
    rows: int
    train_score: float
    dev_score: float
    interval: Interval  # of dev_score
    train_error: float | None = None  # an extrapolation has these only if they are its scores
    dev_error: float | None = None
    train_band: Interval | None = None  # lowest and highest score over the repeats
    dev_band: Interval | None = None
    value: Any = None  # of the setting, on a curve over one
    diverged: bool = False


@dataclass(frozen=True)
class Curve:
    name: str
    points: list[Point]
    forecast: list[Point]  # its extrapolation
    sentence: str
    best: Any = None  # the setting's best value


@dataclass(frozen=True)
class Curves(Judged):
    """`points`, `forecast` and `sentence` are the first curve's."""

    FILE: ClassVar[str] = "curve.json"

    points: list[Point]
    forecast: list[Point]
    sentence: str
    held_fixed: str
    repeats: int
    curves: list[Curve] = field(default_factory=list)
    over: str | None = None
    best: Any = None


def extrapolated(points: Sequence[Point], dev_draws: np.ndarray, metric: Metric) -> list[Point]:
    """At 2× and 4× the largest size. `dev_draws` (points, draws) are resampled dev scores.

    More rows close at most half the gap to train.
    """
    if len(points) < 2:
        return []
    last, doublings = points[-1], np.log2([point.rows for point in points])
    train, dev = metric.shortfall(np.array([(point.train_score, point.dev_score) for point in points]).T)
    dev_draws, span = metric.shortfall(dev_draws), min(1.0, doublings[-1] - doublings[0])
    # The last doubling's gain is linear in the scores, so it can be taken of every draw at once.
    weights = np.array([np.interp(doublings[-1] - span, doublings, unit) for unit in np.eye(len(points))])
    weights[-1] -= 1
    gap = max(0.0, dev[-1] - train[-1])
    worst_end = max(map(metric.shortfall, last.interval))
    ahead = []
    for factor, share in ((2, FADE), (4, FADE + FADE**2)):
        gain = float(np.clip(share * (weights @ dev) / span, 0, gap / 2))
        draws = dev_draws[-1] - np.clip(share * (weights @ dev_draws) / span, 0, gap / 2)
        known = max(draws.std(), (worst_end - dev[-1]) / Z90)
        spread, left = Z90 * float(np.hypot(known, _RULE_ERROR * gain)), float(dev[-1]) - gain
        # Train worsens to meet dev, by as much again at most.
        on_train = float(min(left, train[-1] + max(0.0, share * -(weights @ train) / span)))
        score = metric.from_shortfall(left)
        interval = metric.clipped(score - spread, score + spread)
        ahead.append(Point(factor * last.rows, metric.from_shortfall(on_train), score, interval))
    return ahead


def data_advice(points: Sequence[Point], ahead: Sequence[Point], metric: Metric) -> str:
    if not ahead:
        return "An extrapolation needs at least two sizes that trained."
    now, later = points[-1].dev_score, ahead[-1]
    outlook = (
        f"with 4× the rows, dev {metric.label} should go from {metric.show(now)} to about "
        f"{metric.show(later.dev_score)} (90%: {metric.show_interval(later.interval)})"
    )
    if metric.gain(now, later.dev_score) > metric.worthwhile(now):
        return f"More data is worth collecting: {outlook}."
    memorises = metric.gain(now, points[-1].train_score) > max(metric.shortfall(now) / 2, 4 * metric.worthwhile(now))
    return f"More data is not worth collecting for this model: {outlook}.{' Regularise it first.' * memorises}"
