"""dlx runs: a table of what has been trained."""

import os
from dataclasses import dataclass, fields, replace
from pathlib import Path

from ..errors import InputError, suggest
from ..scoring.metric import Interval
from ..scoring.scores import Scores
from ..store.directory import RUNS, all_runs
from ..store.run import Run

_SHORT_NAMES = {"dev": "dev_error", "error": "dev_error", "train": "train_error", "name": "run", "date": "created"}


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
    interval: Interval | None = None
    best_epoch: int | None = None
    epochs: int | None = None
    seconds: float | None = None
    test_looks: int | None = None


@dataclass(frozen=True)
class RunTable:
    runs: list[RunRow]
    warnings: list[str]


def runs(folder: str | os.PathLike[str] = RUNS, *, sort: str = "created", reverse: bool = False) -> RunTable:
    """Every run in the folder. Those that lack the figure to sort by come last."""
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
    ranked = sorted(
        (row for row in rows if getattr(row, key) is not None), key=lambda row: getattr(row, key), reverse=reverse
    )
    return RunTable(ranked + [row for row in rows if getattr(row, key) is None], warnings)


def _row(run: Run) -> RunRow:
    record, scores = run.record, run.read_if_present(Scores)
    row = RunRow(run.path, record.kind, record.status, record.created, test_looks=len(record.test_looks))
    if not scores:
        return row
    return replace(
        row,
        task=scores.task,
        metric=scores.metric,
        train_error=scores.train.error,
        dev_error=scores.dev.error,
        expected_error=scores.dev.honest_error,
        interval=scores.dev.interval,
        best_epoch=scores.best_epoch,
        epochs=scores.epochs,
        seconds=scores.seconds,
    )
