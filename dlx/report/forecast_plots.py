"""Plots of a forecast: history, backtests and what is to come; and the error by step."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import dates

from ..forecasting.backtests import Backtests
from ..forecasting.history.grid import moments_of
from ..forecasting.history.history import History
from ..forecasting.model.forecaster import Forecaster
from ..forecasting.model.plan import Cases
from ..forecasting.model.ranges import USUAL_LEVEL
from ..forecasting.model.seasonal import mean_of
from ..forecasting.scores import ForecastScores
from ..store.run import PLOTS, Run
from . import style
from .axes import GREY, INK, StyledAxes
from .style import BLUE, GREEN, ORANGE, figure, sheet, short

_PANELS, _HORIZONS_SHOWN, _MOST_POINTS = 4, 8, 700


def draw_training(run: Run, scores: ForecastScores, backtests: Backtests, forecaster: Forecaster) -> None:
    _series(run / PLOTS / "forecast.png", backtests, forecaster)
    with figure(run / PLOTS / "by_step.png", 3.2) as axes:
        _by_step(axes, scores, "score", label="dlx", color=ORANGE)
        for (name, _), key, look in zip(scores.rule_rows(), ("last_value", "seasonal"), (":", "--"), strict=False):
            _by_step(axes, scores, key, label=name, color=GREY if key == "last_value" else GREEN, linestyle=look)
        _finish_by_step(axes, scores)


def draw_comparison(path: Path, runs: Mapping[str, ForecastScores]) -> None:
    """Those that share the first one's metric."""
    first = next(iter(runs.values()))
    with figure(path, 3.2) as axes:
        for (name, scores), color in zip(runs.items(), style.class_colors(len(runs)), strict=True):
            if scores.metric == first.metric:
                _by_step(axes, scores, "score", label=f" {short(name)}", color=color)
        _finish_by_step(axes, first)


def _by_step(axes: Any, scores: ForecastScores, key: str, **look: Any) -> None:
    steps, marker = scores.by_step, "o" if len(scores.by_step) <= 16 else ""
    axes.plot([each.step for each in steps], [getattr(each, key) for each in steps], marker=marker, **look)


def _finish_by_step(axes: Any, scores: ForecastScores) -> None:
    axes.set(title=f"Backtest {scores.judged_by.label} by step", xlabel="steps ahead")
    axes.set_ylim(bottom=0)
    style.whole_ticks(axes.xaxis)
    style.error_axis(axes.yaxis, scores.judged_by)
    axes.legend()


def _series(path: Path, backtests: Backtests, forecaster: Forecaster) -> None:
    history, horizon = backtests.study.history, forecaster.plan.horizon
    running = history.running(history.length - 1, horizon)
    by_size = running[np.argsort(-mean_of(np.abs(history.values))[running], kind="stable")]
    shown = by_size[np.unique(np.linspace(0, 0.75 * (len(by_size) - 1), _PANELS).round().astype(int))]
    shown = by_size if len(by_size) <= _PANELS else shown
    cases = Cases.of_every_step(shown, history.length - 1, horizon)
    known = (cases.looked_up(history.varying[column.name], cases.targets) for column in history.schema.known)
    coming = None if any(np.isnan(each).all() for each in known) else forecaster.forecast(history, cases, USUAL_LEVEL)
    seasons = [season for season in forecaster.plan.seasons if season < _MOST_POINTS / 2]
    span = max(min(_HORIZONS_SHOWN * horizon, _MOST_POINTS), 3 * horizon, 2 * max(seasons, default=20))
    past = np.arange(max(0, history.length - span), history.length)

    height = 0.9 + (3.0 if len(shown) == 1 else 1.9) * len(shown)
    margins = {"left": 0.11, "right": 0.985, "bottom": 0.55 / height, "top": 1 - 0.65 / height, "hspace": 0.35}
    with sheet(path, 9.0, height) as drawing:
        look = {"sharex": True, "squeeze": False, "gridspec_kw": margins, "subplot_kw": {"axes_class": StyledAxes}}
        panels = drawing.subplots(len(shown), **look)[:, 0]  # type: ignore[call-overload]
        for row, (axes, series) in enumerate(zip(panels, shown.tolist(), strict=True)):
            axes.plot(_x(history, past), history.values[series, past], color=INK, linewidth=1, label="history")
            _backtests(axes, backtests, series, int(past[0]))
            if coming and coming.low is not None and coming.high is not None:
                x, dot = _x(history, cases.targets[row]), "o" * (horizon == 1)
                axes.plot(x, coming.prediction[row], color=BLUE, marker=dot, linewidth=1.4, label="forecast")
                axes.fill_between(x, coming.low[row], coming.high[row], color=BLUE, alpha=0.2, label="90% range")
            axes.set_title(short(history.name(series), 70))
            axes.yaxis.set_major_formatter(
                lambda value, _: f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.4g}"
            )
        if history.schema.grid.has_calendar:
            axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(axes.xaxis.get_major_locator()))
        drawing.legend(*panels[0].get_legend_handles_labels(), loc="upper right", ncols=4, frameon=False)


def _backtests(axes: Any, backtests: Backtests, series: int, first: int) -> None:
    """Those that do not overlap, from the latest back."""
    cases, free_until, label = backtests.outcomes.cases, np.inf, "backtests"
    for row in np.flatnonzero(cases.series == series)[::-1]:
        if (targets := cases.targets[row])[-1] <= free_until and targets[0] >= first:
            x, dot = _x(backtests.study.history, targets), "." * (len(targets) < 3)
            axes.plot(x, backtests.predictions[row], color=ORANGE, marker=dot, linewidth=1.3, label=label)
            free_until, label = cases.origins[row], ""


def _x(history: History, moments: np.ndarray) -> np.ndarray:
    times = history.times(moments)
    return moments_of(times) if history.schema.grid.has_calendar else times
