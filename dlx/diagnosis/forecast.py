"""Learning curves, and what more data would gain."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from ..scoring.metric import Z90, Interval, Metric
from ..scoring.scores import Judged

FADE = 0.7  # each further doubling gains this share of the one before
_RULE_ERROR = 0.35  # the rule's own standard error, as a share of the gain


@dataclass(frozen=True)
class Point:
    rows: int
    train_error: float
    dev_error: float
    interval: Interval  # of dev_error
    train_band: Interval | None = None  # lowest and highest over the repeats
    dev_band: Interval | None = None
    value: Any = None  # of the setting, on a curve over one
    diverged: bool = False


@dataclass(frozen=True)
class Curve:
    name: str
    points: list[Point]
    forecast: list[Point]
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


def forecast(points: Sequence[Point], dev_draws: np.ndarray) -> list[Point]:
    """At 2× and 4× the largest size. `dev_draws` (points, draws) are resampled dev errors."""
    if len(points) < 2:
        return []
    last, doublings = points[-1], np.log2([point.rows for point in points])
    span = min(1.0, doublings[-1] - doublings[0])
    # The last doubling's gain is linear in the errors, so it can be taken of every draw at once.
    weights = np.array([np.interp(doublings[-1] - span, doublings, unit) for unit in np.eye(len(points))])
    weights[-1] -= 1
    last_gain = weights @ [point.dev_error for point in points] / span
    gap = max(0.0, last.dev_error - last.train_error)

    ahead = []
    for factor, share in ((2, FADE), (4, FADE + FADE**2)):
        gain = float(np.clip(share * last_gain, 0, gap / 2))
        draws = dev_draws[-1] - np.clip(share * (weights @ dev_draws) / span, 0, gap / 2)
        known = max(draws.std(), (last.interval[1] - last.dev_error) / Z90)
        spread, error = Z90 * float(np.hypot(known, _RULE_ERROR * gain)), last.dev_error - gain
        # Train error rises to meet dev error, by as much again at most.
        train = min(error, last.train_error + max(0.0, share * -(weights @ [p.train_error for p in points]) / span))
        ahead.append(Point(factor * last.rows, float(train), error, (max(0.0, error - spread), error + spread)))
    return ahead


def data_advice(points: Sequence[Point], ahead: Sequence[Point], metric: Metric) -> str:
    if not ahead:
        return "A forecast needs at least two sizes that trained."
    now, later = points[-1].dev_error, ahead[-1]
    outlook = (
        f"with 4× the rows, dev {metric.label} should go from {metric.show(now)} to about "
        f"{metric.show(later.dev_error)} (90%: {metric.show_interval(later.interval)})"
    )
    if now - later.dev_error > metric.worthwhile(now):
        return f"More data is worth collecting: {outlook}."
    memorises = now - points[-1].train_error > max(now / 2, 4 * metric.worthwhile(now))
    return f"More data is not worth collecting for this model: {outlook}.{' Regularise it first.' * memorises}"
