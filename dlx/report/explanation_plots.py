"""Plots of an explanation: each column's importance, and how the prediction moves with the top few."""

from pathlib import Path

import numpy as np

from ..explaining.explanation import Effect, Explanation
from ..store.run import PLOTS, Run
from .axes import GREY, INK
from .style import BLUE, figure, short

_MOST_COLUMNS = 20


def draw(run: Run) -> None:
    explanation, folder = run.read(Explanation), run / PLOTS
    _importance(folder / "importance.png", explanation)
    for stale in folder.glob("effect-*.png"):
        stale.unlink()
    for number, effect in enumerate(explanation.effects, 1):
        _effect(folder / f"effect-{number}.png", effect)


def _importance(path: Path, explanation: Explanation) -> None:
    columns, metric = explanation.columns[:_MOST_COLUMNS], explanation.judged_by
    unit, names = 100 if metric.is_rate else 1, [short(column.name, 30) for column in columns]
    with figure(path, 1.1 + 0.27 * len(columns), left=0.35 + 0.08 * max(map(len, names))) as axes:
        colors = [BLUE if column.matters else GREY for column in columns]
        axes.barh(range(len(columns)), [unit * column.importance for column in columns], 0.65, color=colors)
        for index, column in enumerate(columns):
            axes.plot(unit * np.array(column.interval), [index, index], color=INK, linewidth=1.2)
        axes.set_yticks(range(len(columns)), names, fontsize=9.5)
        lost = f"{metric.label} is worse by" + " (points)" * metric.is_rate
        axes.set(title="With each column shuffled", xlabel=lost, ylim=(len(columns) - 0.4, -0.6))
        axes.grid(False, axis="y")
        axes.locator_params("x", nbins=5)


def _effect(path: Path, effect: Effect) -> None:
    names = [short(label, 20) for label in effect.labels]
    by_level = effect.kind == "category"
    with figure(path, 3.0, left=0.35 + 0.08 * max(map(len, names)) if by_level else 1.15) as axes:
        axes.set_title(short(effect.name, 40))
        if by_level:
            axes.plot(effect.predictions, effect.values, "o", color=BLUE, markersize=8)
            axes.set_yticks(effect.values, names, fontsize=9.5)
            axes.set(xlabel=short(effect.of, 50), ylim=(len(names) - 0.5, -0.5))
            axes.locator_params("x", nbins=5)
            return
        axes.plot(effect.values, effect.predictions, color=BLUE, marker="o")
        axes.set(xlabel=short(effect.name, 50), ylabel=short(effect.of, 30))
        axes.locator_params(nbins=5)
        if effect.kind == "date":
            ticks = sorted({0, len(names) // 2, len(names) - 1})
            axes.set_xticks([effect.values[tick] for tick in ticks], [names[tick] for tick in ticks], fontsize=9)
