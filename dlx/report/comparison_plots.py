"""Several runs in one picture: their decision boundaries side by side, if they have them, above their curves."""

import math
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from ..scoring.metrics import error_metric
from ..scoring.scores import Scores
from ..store import files
from ..store.run import PICTURES, Run
from . import style
from .axes import StyledAxes
from .boundary import draw_boundary
from .style import short
from .training_plots import finish_scores, history_columns

_CURVES, _BOUNDARY = 5.6, 4.2  # inches high
_MOST_BOUNDARIES, _IN_A_ROW = 6, 3


def draw_comparison(runs: Sequence[Run], path: Path) -> None:
    pictured = [(run, files.read_bundle(run / PICTURES)) for run in runs[:_MOST_BOUNDARIES]]
    pictured = [(run, pictures) for run, pictures in pictured if "grid" in pictures]
    if len(pictured) < 2:
        with style.figure(path, _CURVES, panels=2) as (losses, scores):
            _curves(losses, scores, runs)
        return
    columns = 2 if len(pictured) in (2, 4) else _IN_A_ROW
    rows = math.ceil(len(pictured) / columns)
    height = _BOUNDARY * (rows + 0.8)
    with style.sheet(path, 4.6 * columns, height) as sheet:
        margins = {"left": 0.17 / columns, "right": 0.98, "bottom": 0.55 / height, "top": 1 - 0.35 / height}
        grid = sheet.add_gridspec(
            rows + 1, 2 * columns, height_ratios=[1] * rows + [0.7], hspace=0.32, wspace=0.5, **margins
        )
        for number, (run, pictures) in enumerate(pictured):
            row, column = divmod(number, columns)
            axes, own = (
                sheet.add_subplot(grid[row, 2 * column : 2 * column + 2], axes_class=StyledAxes),
                run.read(Scores),
            )
            draw_boundary(axes, run.model(), pictures)
            train, dev = (own.judged_by.show(part.honest.score) for part in (own.train, own.dev))
            axes.set_title(f"{short(run.path.name, 18)}: train {train}, dev {dev}")
        halves = grid[rows, :columns], grid[rows, columns:]
        losses, scores = (sheet.add_subplot(half, axes_class=StyledAxes) for half in halves)
        _curves(losses, scores, runs)
        losses.set_xlabel("epoch")


def _curves(losses: Any, scores: Any, runs: Sequence[Run]) -> None:
    first, names = runs[0].read(Scores), {run.read(Scores).metric for run in runs}
    shown = []
    for run, color, marker in zip(runs, cycle(style.PALETTE), cycle(style.MARKERS)):
        epoch, _, train_loss, dev_loss, train_score, dev_score = history_columns(run, by_error=len(names) > 1)
        kept = [int(np.abs(epoch - run.read(Scores).best_epoch).argmin())]
        for axes, train, dev in ((losses, train_loss, dev_loss), (scores, train_score, dev_score)):
            axes.plot(epoch, train, color=color, linestyle="--", linewidth=1.1)
            axes.plot(epoch, dev, color=color, marker=marker, markevery=kept, markersize=7, label=short(run.path.name))
        shown.append(dev_score)
    losses.set_title("Loss: dev solid, train dashed")
    style.log_scale(losses, "y")
    scores.legend(loc="upper right")
    finish_scores(scores, first.judged_by if len(names) == 1 else error_metric(first.task), shown)
