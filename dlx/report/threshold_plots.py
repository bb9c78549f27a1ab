"""The precision-recall and ROC curves of the positive class."""

from pathlib import Path
from typing import Any

import numpy as np

from ..model.model import Model
from ..scoring.scores import Scores
from ..store.run import DevPredictions
from .axes import GREY
from .style import BLUE, ORANGE, figure, short
from .thresholds import own_choice, ranked_dev

_POINTS = 2000


def draw_thresholds(folder: Path, scores: Scores, model: Model, dev: DevPredictions) -> None:
    if not (ranked := ranked_dev(scores, model, dev)):
        return
    chosen, name = own_choice(scores, model, dev), repr(short(str(scores.positive)))
    # Evenly along the curve, which the few rows of a rare class make up half of.
    along = ranked.recall + ranked.false_alarm_rate
    shown = np.unique(np.searchsorted(along, np.linspace(0, along[-1], _POINTS)).clip(max=len(along) - 1))
    recall, precision, false_alarms = ranked.recall[shown], ranked.precision[shown], ranked.false_alarm_rate[shown]
    with figure(folder / "precision_recall.png") as axes:
        axes.plot(np.append(0, recall), np.append(precision[0], precision), color=BLUE, drawstyle="steps-pre")
        axes.axhline(precision[-1], color=GREY, linewidth=1, linestyle="--", label="guessing")
        axes.set(title=f"Precision and recall of {name} on dev", xlabel="recall", ylabel="precision")
        _finish(axes, chosen.recall, chosen.precision, "upper right" if precision.mean() < 0.6 else "lower left")
    with figure(folder / "roc.png") as axes:
        axes.plot(np.append(0, false_alarms), np.append(0, recall), color=BLUE)
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=1, linestyle="--", label="guessing")
        axes.set(
            title=f"ROC curve of {name} on dev", xlabel="false alarms, as a share of the other rows", ylabel="recall"
        )
        _finish(axes, chosen.false_alarms, chosen.recall, "lower right")


def _finish(axes: Any, x: float, y: float | None, legend: str) -> None:
    if y is not None:
        axes.plot(x, y, "o", color=ORANGE, markersize=9, label="as it predicts now", clip_on=False)
    axes.set(xlim=(-0.01, 1.01), ylim=(0, 1.02))
    axes.legend(loc=legend)
