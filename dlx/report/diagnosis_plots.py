"""Plots of a diagnosis: the ladder, the remedies and the bullseye."""

from pathlib import Path

import numpy as np
from matplotlib.patches import Circle

from ..diagnosis.decomposition import Decomposition
from ..diagnosis.diagnosis import Diagnosis
from ..store.run import PLOTS, Run
from . import style
from .axes import GREY, INK
from .style import BLUE, GREEN, ORANGE, SKY, figure, short

_PALE = "#b4bac1"
_RUNG_COLORS = {"floor": GREY, "train": BLUE, "train-dev": SKY, "dev": ORANGE}


def draw(run: Run) -> None:
    diagnosis, folder = run.read(Diagnosis), run / PLOTS
    if diagnosis.ladder:
        _ladder(folder / "ladder.png", diagnosis)
    for name in ("remedies.png", "bullseye.png"):
        (folder / name).unlink(missing_ok=True)
    if diagnosis.remedies:
        _remedies(folder / "remedies.png", diagnosis)
    if diagnosis.decomposition:
        _bullseye(folder / "bullseye.png", diagnosis.decomposition)


def _ladder(path: Path, diagnosis: Diagnosis) -> None:
    rungs, metric = diagnosis.ladder, diagnosis.judged_by
    ends = [max(rung.score, (rung.interval or (0, 0))[1]) for rung in rungs]
    with figure(path, 0.9 + 0.5 * len(rungs), left=0.95, bottom=0.4) as axes:
        axes.barh(
            [rung.name for rung in rungs],
            [rung.score for rung in rungs],
            0.6,
            color=[_RUNG_COLORS[r.name] for r in rungs],
        )
        for index, (rung, end, step) in enumerate(zip(rungs, ends, diagnosis.steps(), strict=True)):
            if rung.interval:
                axes.plot(rung.interval, [index, index], color=INK, linewidth=1.2)
            axes.text(end, index, f"  {metric.show(rung.score)}  {step}", va="center", fontsize=9.5)
        axes.set(title=f"The ladder of {metric.label}", xlim=(0, 1.9 * max(ends) or 1), ylim=(len(rungs) - 0.5, -0.5))
        axes.grid(False, axis="y")
        style.error_axis(axes.xaxis, metric)
        if metric.higher_is_better:  # the room on the right is for the labels
            axes.set_xticks([tick for tick in axes.get_xticks() if tick <= 1])


def _remedies(path: Path, diagnosis: Diagnosis) -> None:
    remedies = [remedy for remedy in diagnosis.remedies if not remedy.diverged][:14]
    metric = diagnosis.judged_by
    unit = 100 if metric.is_rate else 1
    reach = unit * max([2 * diagnosis.worthwhile, *(remedy.interval[1] for remedy in remedies)])
    with figure(path, 1.1 + 0.27 * len(remedies), left=2.5) as axes:
        for index, remedy in enumerate(remedies):
            color, fill = (GREEN, GREEN) if remedy.helps else (INK if remedy.confirmed else _PALE, "white")
            axes.plot(unit * np.array(remedy.interval), [index, index], color=color)
            axes.plot(
                max(unit * remedy.gain, -reach),
                index,
                "o" if unit * remedy.gain > -reach else "<",
                color=color,
                markerfacecolor=fill,
            )
        axes.axvline(0, color=INK, linewidth=1)
        axes.axvline(unit * diagnosis.worthwhile, color=GREY, linewidth=1, linestyle=":")
        axes.set_yticks(range(len(remedies)), [short(remedy.name, 32) for remedy in remedies], fontsize=9.5)
        axes.set(title="What each remedy gained", xlabel=f"gain in {metric.gain_unit}")
        axes.set(xlim=(max(axes.get_xlim()[0], -1.08 * reach), 1.08 * reach), ylim=(len(remedies) - 0.4, -0.6))
        axes.locator_params("x", nbins=5)


def _bullseye(path: Path, parts: Decomposition) -> None:
    darts = np.array(parts.darts)
    reach = 1.15 * float(np.hypot(*darts.T).max()) or 1
    with figure(path, 4.2, left=0.1, bottom=0.1) as axes:
        for ring in range(4, 0, -1):
            axes.add_patch(
                Circle((0, 0), reach * ring / 4, facecolor="white" if ring % 2 else "#e3eef7", edgecolor="#b9c7d4")
            )
        middle = darts.mean(axis=0)
        axes.plot(0, 0, "+", color=INK, markersize=12, label="the truth")
        axes.plot(*np.array([(0, 0), middle]).T, color=BLUE, label=f"bias + noise, {1 - parts.variance_share:.0%}")
        for index, dart in enumerate(darts):
            axes.plot(
                *np.array([middle, dart]).T,
                ":",
                color=ORANGE,
                label=None if index else f"variance, {parts.variance_share:.0%}",
            )
        axes.plot(*darts.T, "X", color=ORANGE, markersize=10, label=f"a network ({parts.rows:,} rows)")
        axes.set(title=f"Bias and variance in the {parts.loss_name}", aspect="equal", anchor="W")
        axes.set(xlim=(-1.02 * reach, 1.02 * reach), ylim=(-1.02 * reach, 1.02 * reach))
        axes.legend(loc="lower left", bbox_to_anchor=(0.93, 0))
        axes.axis("off")
