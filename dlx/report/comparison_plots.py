"""Several runs in one picture: their decision boundaries side by side, if they have them, above their curves.

Runs share an axis only where their figures are in the same units.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..scoring.scores import Scores
from ..store import files
from ..store.run import PICTURES, Run
from ..tasks.regression import Regression
from ..training.plans import loss_name
from . import style
from .axes import StyledAxes
from .boundary import draw_boundary
from .style import short
from .training_plots import finish_scores, history_columns

_PANEL, _BOUNDARY = 2.8, 4.2  # inches high
_MOST_BOUNDARIES, _IN_A_ROW = 6, 3


class _Curves(NamedTuple):
    run: Run
    scores: Scores
    loss: str
    unit: str  # of a regression, which is its target's
    color: str
    marker: str

    @classmethod
    def of(cls, run: Run, color: str, marker: str) -> _Curves:
        scores, task = run.read(Scores), run.model().task
        unit = task.target if task.kind == Regression.kind else ""
        return cls(run, scores, loss_name(run.config(), task), unit, color, marker)

    def draw(self, axes: Any, epoch: np.ndarray, train: np.ndarray, dev: np.ndarray) -> None:
        kept, name = [int(np.abs(epoch - self.scores.best_epoch).argmin())], short(self.run.path.name)
        axes.plot(epoch, train, color=self.color, linestyle="--", linewidth=1.1)
        axes.plot(epoch, dev, color=self.color, marker=self.marker, markevery=kept, markersize=7, label=name)


_Panel = Callable[[Any], None]  # draws on the axes that it is given


def draw_comparison(runs: Sequence[Run], path: Path) -> None:
    panels = _panels(list(map(_Curves.of, runs, cycle(style.PALETTE), cycle(style.MARKERS))))
    pictured = [(run, files.read_bundle(run / PICTURES)) for run in runs[:_MOST_BOUNDARIES]]
    pictured = [(run, pictures) for run, pictures in pictured if "grid" in pictures]
    if len(pictured) < 2:
        with style.figure(path, _PANEL * len(panels), panels=len(panels)) as column:
            for draw, axes in zip(panels, column, strict=True):
                draw(axes)
                axes.label_outer()
        return
    columns = 2 if len(pictured) in (2, 4) else _IN_A_ROW
    rows, curve_rows = math.ceil(len(pictured) / columns), math.ceil(len(panels) / 2)
    height = _BOUNDARY * (rows + 0.8 * curve_rows)
    with style.sheet(path, 4.6 * columns, height) as sheet:
        margins = {"left": 0.17 / columns, "right": 0.98, "bottom": 0.55 / height, "top": 1 - 0.35 / height}
        ratios = [1] * rows + [0.7] * curve_rows
        grid = sheet.add_gridspec(len(ratios), 2 * columns, height_ratios=ratios, hspace=0.32, wspace=0.5, **margins)
        for number, (run, pictures) in enumerate(pictured):
            row, left = divmod(number, columns)
            axes, scores = (
                sheet.add_subplot(grid[row, 2 * left : 2 * left + 2], axes_class=StyledAxes),
                run.read(Scores),
            )
            draw_boundary(axes, run.model(), pictures)
            train, dev = (scores.judged_by.show(part.honest.score) for part in (scores.train, scores.dev))
            axes.set_title(f"{short(run.path.name, 18)}: train {train}, dev {dev}")
        for number, draw in enumerate(panels):
            row, half = divmod(number, 2)
            draw(sheet.add_subplot(grid[rows + row, half * columns : (half + 1) * columns], axes_class=StyledAxes))


def _panels(curves: Sequence[_Curves]) -> list[_Panel]:
    by_loss: dict[tuple[str, str], list[_Curves]] = {}
    by_metric: dict[tuple[str, str], list[_Curves]] = {}
    for each in curves:
        by_loss.setdefault((each.loss, each.unit), []).append(each)
        by_metric.setdefault((each.scores.metric, each.unit), []).append(each)
    losses = [partial(_draw_losses, alike, len(alike) < len(curves)) for alike in by_loss.values()]
    return [*losses, *(partial(_draw_scores, alike) for alike in by_metric.values())]


def _draw_losses(curves: Sequence[_Curves], one_of_several: bool, axes: Any) -> None:
    for each in curves:
        epoch, _, train, dev, _, _ = history_columns(each.run)
        each.draw(axes, epoch, train, dev)
    kind = curves[0].loss.replace("_", " ").capitalize() if one_of_several else "Loss"
    axes.set(title=f"{kind}: dev solid, train dashed", xlabel="epoch")
    style.log_scale(axes, "y")
    if one_of_several:
        axes.legend(loc="upper right")


def _draw_scores(curves: Sequence[_Curves], axes: Any) -> None:
    shown = []
    for each in curves:
        epoch, *_, train, dev = history_columns(each.run)
        each.draw(axes, epoch, train, dev)
        shown.append(dev)
    axes.legend(loc="upper right")
    finish_scores(axes, curves[0].scores.judged_by, shown)
