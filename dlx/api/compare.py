"""dlx compare: what differs between runs, and whether it matters."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..diagnosis.verdict import describe_change
from ..errors import InputError, listing
from ..experiment.pairing import Pairing
from ..scoring.intervals import Interval
from ..scoring.scores import Judged, Scores
from ..store import files
from ..store.directory import RunSource, borrowed_figures, open_finished
from ..store.run import MODELS, PLOTS, Run
from .forecasts.compare import ForecastComparison, compare_forecasts
from .shown import Shown


@dataclass(frozen=True)
class Compared(Judged):
    run: Path
    train_error: float
    dev_error: float  # the expected one
    train_score: float
    dev_score: float  # the expected one
    dev_interval: Interval  # of dev_score
    out_of_fold: bool  # if so, its figures are those of single members
    same_dev_rows: bool  # as the first run
    shared_dev_rows: int = 0  # with the first run
    gain: float | None = None  # over the first run, row by row on those
    interval: Interval | None = None
    gain_metric: str | None = None  # which the gain is in


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    runs: list[Compared]
    settings: dict[str, list[Any]]  # those that differ, with each run's value
    sentences: list[str]
    plot: Path

    def summary(self) -> list[str]:
        return [f"Settings that differ: {listing(self.settings) or 'none'}", *self.sentences]

    def picture(self) -> Path | None:
        return self.plot


def compare(
    *runs: RunSource, output: str | os.PathLike[str] | None = None, force: bool = False
) -> Comparison | ForecastComparison:
    """Compare each run with the first. The overlaid curves go to `output`, or among the last run's plots."""
    from ..report.comparison_plots import draw_comparison

    if len(runs) < 2:
        raise InputError("Name at least two runs to compare.")
    opened = [open_finished(run, MODELS) for run in runs]
    plot = Path(output) if output else opened[-1] / PLOTS / "compare.png"
    if output:
        files.refuse_overwrite(plot, force)
    flat = [run.config().flat() for run in opened]
    settings = {
        key: [config[key] for config in flat]
        for key in flat[0]
        if key != "name" and any(config[key] != flat[0][key] for config in flat)
    }
    if any(run.is_forecast for run in opened):
        return compare_forecasts(opened, settings, plot)
    # The error is only the default, so all are compared by the first metric that was chosen.
    judge = next((run for run in opened if not run.read(Scores).by_error), opened[0])
    results = [(_row(opened[0]), ""), *(_against(opened[0], run, judge) for run in opened[1:])]
    draw_comparison(opened, plot)
    sentences = [sentence for _, sentence in results[1:]] + [note for run in opened for note in borrowed_figures(run)]
    return Comparison([row for row, _ in results], settings, sentences, plot)


def _row(run: Run) -> Compared:
    scores = run.read(Scores)
    return Compared(
        task=scores.task,
        metric=scores.metric,
        run=run.path,
        train_error=scores.train.error,
        dev_error=scores.dev.honest_error,
        train_score=scores.train.score,
        dev_score=scores.dev.honest.score,
        dev_interval=scores.dev.honest.interval,
        out_of_fold=scores.folds > 1,
        same_dev_rows=True,
        shared_dev_rows=scores.dev.rows,
    )


def _against(first: Run, run: Run, judge: Run) -> tuple[Compared, str]:
    pairing = Pairing(first, run)
    row = replace(_row(run), same_dev_rows=pairing.same_rows, shared_dev_rows=pairing.rows)
    if (task := first.read(Scores).task) != row.task:
        return row, f"{run.path} is a {row.task} and {first.path} is a {task}, so their scores cannot be compared."
    if not pairing.enough_rows:
        return row, f"{run.path} and {first.path} do not share their dev rows, so there is no paired difference."
    folded, whole = sorted((each.read(Scores) for each in (first, run)), key=lambda scores: scores.folds == 1)
    unlike = folded.folds > 1 and whole.folds == 1
    if unlike and whole.members > 1:
        return row, (
            f"{run.path} and {first.path} cannot be ranked on dev: out-of-fold figures score single members, and "
            "the other's are of a whole ensemble. Score both on other labelled rows with dlx evaluate."
        )

    metric = pairing.metric(judge)
    if not (gain := pairing.gain(metric)):
        return row, f"The dev rows that {run.path} and {first.path} share cannot be scored by {metric.label}."
    low, high = gain.interval
    relation = "is better than" if low > 0 else "is worse than" if high < 0 else "cannot be told apart from"
    rows = "the same dev rows" if row.same_dev_rows else f"the {pairing.rows:,} dev rows that they share"
    change = describe_change(metric, gain.before, gain.after, gain.interval)
    caveat = " Out-of-fold figures score single members, and so understate their ensemble." * unlike
    caveat += " Those are the saved models' scores, since the runs have different metrics." * (
        not pairing.is_held_out(metric)
    )
    sentence = f"{run.path} {relation} {first.path} on {rows}: {change}.{caveat}"
    return replace(row, gain=gain.gain, interval=gain.interval, gain_metric=metric.name), sentence
