"""A plot for each swept key."""

import re

from ..config.yaml12 import flow
from ..search.ranking import Ranking
from ..store.run import PLOTS, Run
from . import style
from .axes import GREY
from .style import BLUE, ORANGE, figure, short


def draw(run: Run) -> None:
    ranking = run.read(Ranking)
    metric = ranking.judged_by
    entries = [entry for entry in ranking.trials if entry.status != "diverged"]
    for key in ranking.keys:
        with figure(run / PLOTS / f"sweep-{re.sub(r'[^A-Za-z0-9_.]', '-', key)}.png", bottom=0.65) as axes:
            values = [entry.change.get(key) for entry in entries]
            x = style.setting_axis(axes, values, list(map(flow, values)))
            for status, marker, color in (("finished", "o", BLUE), ("dropped", "x", GREY)):
                if shown := [
                    (at, entry.dev_score) for at, entry in zip(x, entries, strict=True) if entry.status == status
                ]:
                    axes.plot(*zip(*shown, strict=True), marker, color=color, alpha=0.6, label=status)
            axes.plot([x[0]] * 2, ranking.best.interval, color=ORANGE, linewidth=1)
            axes.plot(x[0], ranking.best.dev_score, "*", color=ORANGE, markersize=14, label="best")
            axes.set(title=f"Dev {metric.label} by {short(key, 40)}", xlabel=short(key, 40))
            style.error_axis(axes.yaxis, metric)
            axes.legend()
