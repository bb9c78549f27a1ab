"""dlx runs: a table of what has been trained."""

import os
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import InputError, suggest
from ..forecasting.scores import ForecastScores
from ..scoring.intervals import Interval
from ..scoring.metrics import METRICS
from ..scoring.scores import Scores
from ..store.directory import RUNS, all_runs
from ..store.run import Run

_SHORT_NAMES = {
    "dev": "dev_score",
    "score": "dev_score",
    "train": "train_score",
    "expected": "expected_score",
    "error": "dev_error",
    "name": "run",
    "date": "created",
}


@dataclass(frozen=True)
class RunRow:
    """The figures are those of the kept epoch."""

    run: Path
    kind: str
    status: str
    created: str | None = None
    task: str | None = None
    metric: str | None = None
    train_error: float | None = None
    dev_error: float | None = None
    expected_error: float | None = None
    interval: Interval | None = None  # of dev_error
    train_score: float | None = None
    dev_score: float | None = None
    expected_score: float | None = None
    score_interval: Interval | None = None  # of expected_score
    out_of_fold: bool = False  # if so, its figures are those of single members
    best_epoch: int | None = None
    epochs: int | None = None
    seconds: float | None = None
    test_looks: int | None = None
    refit_of: str | None = None  # the run whose figures these are


@dataclass(frozen=True)
class RunTable:
    runs: list[RunRow]
    warnings: list[str]


def runs(folder: str | os.PathLike[str] = RUNS, *, sort: str = "created", reverse: bool = False) -> RunTable:
    """Every run in the folder. Scores sort best first, and those that lack the figure to sort by come last."""
    key, columns = _SHORT_NAMES.get(sort, sort), [field.name for field in fields(RunRow)]
    if key not in columns:
        raise InputError(f"--sort: there is no column {sort!r}. {suggest(sort, columns)}")
    rows, warnings = [], []
    for run in all_runs(Path(folder)):
        try:
            rows.append(_row(run))
        except InputError as error:
            rows.append(RunRow(run.path, "", "unreadable"))
            warnings.append(str(error))
    ranked = sorted((row for row in rows if getattr(row, key) is not None), key=partial(_place, key), reverse=reverse)
    if len({_place(key, row)[:-1] for row in ranked}) > 1:
        warnings.append("Runs are ranked only among those with the same metric, and out-of-fold ones only among such.")
    return RunTable(ranked + [row for row in rows if getattr(row, key) is None], warnings)


def _place(key: str, row: RunRow) -> tuple[Any, ...]:
    """Best first, among figures that mean the same."""
    value = getattr(row, key)
    if key.endswith("_score"):
        return row.metric, row.out_of_fold, METRICS[row.metric or ""].shortfall(value)
    return (row.task, row.out_of_fold, value) if key.endswith("_error") else (value,)


def _row(run: Run) -> RunRow:
    record = run.record
    row = RunRow(run.path, record.kind, record.status, record.created, test_looks=len(record.all_looks))
    if run.is_forecast:
        return _with_backtests(row, backtests) if (backtests := run.read_if_present(ForecastScores)) else row
    if not (scores := run.read_if_present(Scores)):
        return row
    return replace(
        row,
        task=scores.task,
        metric=scores.metric,
        train_error=scores.train.error,
        dev_error=scores.dev.error,
        expected_error=scores.dev.honest_error,
        interval=scores.dev.interval,
        train_score=scores.train.score,
        dev_score=scores.dev.score,
        expected_score=scores.dev.honest.score,
        score_interval=scores.dev.honest.interval,
        out_of_fold=scores.folds > 1,
        best_epoch=scores.best_epoch,
        epochs=scores.epochs,
        seconds=scores.seconds,
        refit_of=scores.refit_of,
    )


def _with_backtests(row: RunRow, scores: ForecastScores) -> RunRow:
    dev = scores.dev
    row = replace(row, dev_error=dev.error, expected_error=dev.error, interval=dev.interval, seconds=scores.seconds)
    row = replace(row, dev_score=dev.score, expected_score=dev.score, score_interval=dev.score_interval)
    return replace(row, task=scores.task, metric=scores.metric)
