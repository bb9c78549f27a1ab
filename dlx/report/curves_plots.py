"""The plot of error against training rows, or against one setting."""

from itertools import cycle
from typing import Any

import numpy as np

from ..config.yaml12 import flow
from ..curves.extrapolation import Curve, Curves
from ..store.run import PLOTS, Run
from . import style
from .style import DEV, TRAIN, figure, short


def draw(run: Run) -> None:
    result = run.read(Curves)
    metric, alone = result.judged_by, len(result.curves) == 1
    with figure(run / PLOTS / "curve.png", 4.0, bottom=0.65) as axes:
        for curve, color, marker in zip(result.curves, cycle(style.PALETTE), cycle(style.MARKERS)):
            train = TRAIN if alone else {"color": color, "linestyle": "--", "linewidth": 1.1}
            dev = (DEV if alone else {"color": color, "label": f" {short(curve.name)}"}) | {"marker": marker}
            values = [point.value for point in curve.points]
            x = (
                style.setting_axis(axes, values, list(map(flow, values)))
                if result.over
                else [p.rows for p in curve.points]
            )
            _lines(axes, curve, x, train, dev)
            if result.over:
                at = values.index(curve.best)
                best = {"markersize": 16, "color": style.INK, "fillstyle": "none", "label": "best" if alone else None}
                axes.plot(x[at], curve.points[at].dev_score, "o", **best)
            elif curve.forecast:
                _extrapolation(axes, curve, dev["color"], "extrapolated" if alone else None)
        if not result.over:
            style.log_scale(
                axes,
                "x",
                [point.rows for point in (*result.points, *result.forecast)] if len(result.points) < 7 else (),
            )
        subject = result.over or "training rows"
        title = f"{metric.title} by {subject}" + ("" if alone else " (train dashed)")
        axes.set(title=title, xlabel=subject, ylim=(None, None) if metric.higher_is_better else (0, None))
        style.error_axis(axes.yaxis, metric)
        axes.legend()


def _lines(axes: Any, curve: Curve, positions: Any, train: dict[str, Any], dev: dict[str, Any]) -> None:
    x, points = np.sort(positions), [curve.points[index] for index in np.argsort(positions)]
    for look, part in ((train, "train"), (dev, "dev")):
        axes.plot(x, [np.nan if point.diverged else getattr(point, f"{part}_score") for point in points], **look)
        band = np.array([(np.nan, np.nan) if point.diverged else getattr(point, f"{part}_band") for point in points])
        axes.fill_between(x, *band.T, color=look["color"], alpha=0.15, linewidth=0)


def _extrapolation(axes: Any, curve: Curve, color: str, label: str | None) -> None:
    path = [curve.points[-1], *curve.forecast]
    axes.plot(
        [p.rows for p in path],
        [p.dev_score for p in path],
        ":o",
        color=color,
        markerfacecolor="white",
        markevery=slice(1, None),
        label=label,
    )
    for point in curve.forecast:
        axes.plot([point.rows] * 2, point.interval, color=color, linewidth=1, marker="_", zorder=1)
