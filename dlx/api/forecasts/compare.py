"""dlx compare, for forecasts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...forecasting.outcomes import Gain
from ...forecasting.recording import stored_backtests
from ...forecasting.scores import ForecastScores
from ...scoring.intervals import Interval
from ...scoring.scores import Judged
from ...store.run import Run
from ..shown import Shown


@dataclass(frozen=True)
class ComparedForecast(Judged):
    run: Path
    dev_score: float  # in its backtests
    dev_interval: Interval
    gain: float | None = None  # over the first run and by its metric, if they share their backtests
    interval: Interval | None = None


@dataclass(frozen=True, repr=False)
class ForecastComparison(Shown):
    runs: list[ComparedForecast]
    settings: dict[str, list[Any]]  # those that differ, with each run's value
    sentences: list[str]
    plot: Path

    def summary(self) -> list[str]:
        return self.sentences

    def picture(self) -> Path | None:
        return self.plot


def compare_forecasts(runs: list[Run], settings: dict[str, list[Any]], plot: Path) -> ForecastComparison:
    from ...report.forecast_plots import draw_comparison

    if others := [run for run in runs if not run.is_forecast]:
        raise InputError(
            f"{others[0].path} is not a forecast, so it has no backtests to compare. Hold its score against the "
            "simple rules among its baselines instead."
        )
    scores, rows, sentences = [run.read(ForecastScores) for run in runs], list[ComparedForecast](), []
    metric = scores[0].judged_by
    for run, each in zip(runs, scores, strict=True):
        gain = _gain(runs[0], run, scores[0]) if rows else None
        paired = (gain.size, gain.interval()) if gain else (None, None)
        if gain:
            low, high = gain.interval()
            relation = "is better than" if low > 0 else "is worse than" if high < 0 else "cannot be told apart from"
            ends = " to ".join(metric.show_signed(end, gain.before) for end in (low, high))
            sentences.append(
                f"{run.path} {relation} {runs[0].path} on the same backtests: {metric.label} "
                f"{metric.show(gain.after)} against {metric.show(gain.before)} (90% for the gain: {ends})."
            )
        elif rows:
            sentences.append(f"{run.path} and {runs[0].path} differ in their backtests, so they cannot be ranked.")
        rows.append(
            ComparedForecast(each.task, each.metric, run.path, each.dev.score, each.dev.score_interval, *paired)
        )
    draw_comparison(plot, {run.path.name: each for run, each in zip(runs, scores, strict=True)})
    return ForecastComparison(rows, settings, sentences, plot)


def _gain(first: Run, other: Run, scores: ForecastScores) -> Gain | None:
    (outcomes, before), (others, after) = (stored_backtests(run, scores.judged_by) for run in (first, other))
    return outcomes.gain(before, after) if np.array_equal(outcomes.truth, others.truth, equal_nan=True) else None
