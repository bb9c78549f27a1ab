"""dlx compare: what differs between runs, and whether it matters."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..data.columns import Column
from ..errors import InputError
from ..experiment.shared_rows import shared_rows
from ..scoring.bootstrap import Bootstrap
from ..scoring.metric import Interval
from ..scoring.scores import Judged, Scores
from ..store import files
from ..store.directory import RunSource, open_finished
from ..store.run import PLOTS, Run

_LEAST_SHARED = 20  # dev rows


@dataclass(frozen=True)
class Compared(Judged):
    run: Path
    train_error: float
    dev_error: float  # the expected one
    dev_interval: Interval
    same_dev_rows: bool  # as the first run
    shared_dev_rows: int = 0  # with the first run
    gain: float | None = None  # over the first run, row by row on those
    interval: Interval | None = None


@dataclass(frozen=True)
class Comparison:
    runs: list[Compared]
    settings: dict[str, list[Any]]  # those that differ, with each run's value
    sentences: list[str]
    plot: Path


def compare(*runs: RunSource, output: str | os.PathLike[str] | None = None, force: bool = False) -> Comparison:
    """Compare each run with the first. The overlaid curves go to `output`, or among the last run's plots."""
    from ..report.training_plots import draw_comparison

    if len(runs) < 2:
        raise InputError("Name at least two runs to compare.")
    opened = [open_finished(run) for run in runs]
    plot = Path(output) if output else opened[-1] / PLOTS / "compare.png"
    if output:
        files.refuse_overwrite(plot, force)
    flat = [run.config().flat() for run in opened]
    settings = {
        key: [own[key] for own in flat]
        for key in flat[0]
        if key != "name" and any(own[key] != flat[0][key] for own in flat)
    }
    results = [_against(opened[0], run, paired=index > 0) for index, run in enumerate(opened)]
    draw_comparison(opened, plot)
    return Comparison([row for row, _ in results], settings, [sentence for _, sentence in results[1:]], plot)


def _against(first: Run, run: Run, paired: bool) -> tuple[Compared, str]:
    scores, base, own = run.read(Scores), first.dev_predictions(), run.dev_predictions()
    metric, dev, same = scores.judged_by, scores.dev, base.identity == own.identity
    row = Compared(scores.task, scores.metric, run.path, scores.train.error, dev.honest_error, dev.interval, same)
    if not paired:
        return replace(row, shared_dev_rows=dev.rows), ""
    ours, theirs = (np.arange(dev.rows),) * 2 if same else shared_rows(first, run, "dev")
    wanted, target = first.model().target, run.model().target
    truth, predictions = own.y[theirs], own.held_out_predictions[theirs]
    if target.classes and wanted.classes:  # each run numbers the classes as its own data has them
        numbers = Column("", "category", wanted.classes).codes_of(target.classes)
        truth, predictions = numbers[truth], numbers[predictions]
    agree = (truth == base.y[ours]) & (target.task == wanted.task)
    ours, predictions = ours[agree], predictions[agree]
    row = replace(row, shared_dev_rows=len(ours))
    if len(ours) < min(_LEAST_SHARED, dev.rows, len(base.y)):
        return row, f"{run.path} and {first.path} do not share their dev rows, so there is no paired difference."
    bootstrap = Bootstrap(metric, base.y[ours], base.units[ours])
    (gain,) = bootstrap.gains(base.held_out_predictions[ours][None], [predictions[None]])
    low, high = gain.interval
    relation = "is better than" if low > 0 else "is worse than" if high < 0 else "cannot be told apart from"
    size = f"a gain of {metric.show_gain(gain.gain)} (90%: {metric.show_signed(low)} to {metric.show_signed(high)})"
    rows = "the same dev rows" if same else f"the {len(ours):,} dev rows that they share"
    sentence = f"{run.path} {relation} {first.path} on {rows}: {size}."
    return replace(row, gain=gain.gain, interval=gain.interval), sentence
