"""dlx evaluate: score the test set, and record that it was looked at."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..config.loading import Overrides
from ..data.labels import labelled
from ..data.repeats import row_hashes
from ..data.sources import fingerprint
from ..errors import InputError
from ..experiment.experiment import reopen, require_unchanged
from ..report import refresh
from ..scoring.evaluation import Evaluation, evaluate_logits
from ..scoring.scores import Scores
from ..store.directory import RunSource, now, open_finished
from ..store.run import InRun, Look, Run
from .predict import LoadedModel


@dataclass(frozen=True, kw_only=True)
class Evaluated(InRun, Evaluation):
    pass


def evaluate(run: RunSource = None, data: Any = None, overrides: Overrides = ()) -> Evaluated:
    """Score the run's test set, or other labelled `data`."""
    opened = open_finished(run)
    loaded = LoadedModel(opened, overrides)
    trained, head = opened.read(Scores), loaded.model.head
    prints = opened.record.fingerprints
    warnings = list(loaded.warnings)
    if data is None and "test" not in prints:
        evaluation, is_test = evaluate_logits(head, *_cut_test_set(opened, loaded), trained), True
    else:
        holding_test = prints.get("test", prints["train"] if len(opened.split().test) else None)
        is_test = data is None or (isinstance(data, str | os.PathLike) and fingerprint(os.fspath(data)) == holding_test)
        source = require_unchanged(opened, "test") if data is None else data
        evaluation = evaluate_logits(head, *_read(loaded, source, warnings), None, trained)
        if data is not None:
            evaluation = replace(
                evaluation, data=Path(data).name if isinstance(data, str | os.PathLike) else "data in memory"
            )

    if is_test:
        evaluation = _recorded(opened, evaluation)
    if data is None or not ((earlier := opened.read_if_present(Evaluation)) and earlier.data == "test"):
        opened.write(evaluation)
    refresh(opened)
    return Evaluated(**vars(evaluation), run=opened.path, warnings=warnings)


def _cut_test_set(run: Run, loaded: LoadedModel) -> tuple[np.ndarray, np.ndarray, tuple[str, ...], np.ndarray]:
    split = run.split()
    if not len(split.test):
        raise InputError(f"{run.path} has no test set. Name a labelled file: dlx evaluate {run.path} DATA")
    dataset, model = reopen(run).dataset, loaded.model
    read = dataset.reader(model.inputs)
    logits = np.concatenate(
        [loaded.logits(read(rows)) for rows in np.array_split(split.test, 1 + len(split.test) // 2**14)]
    )
    return logits, dataset.y[split.test], model.target.classes, split.units[split.test]


def _read(loaded: LoadedModel, source: Any, warnings: list[str]) -> tuple[np.ndarray, np.ndarray, tuple[str, ...]]:
    stream = loaded.stream(source, labelled=True)
    blocks = [(loaded.logits(rows.values), rows.y, row_hashes(rows.values)) for rows in stream]
    logits, y, hashes = (np.concatenate(parts) for parts in zip(*blocks, strict=True)) if blocks else np.zeros((3, 0))
    if not (known := labelled(y)).any():
        raise InputError("The data has no rows with a label.")
    warnings += stream.reader.warnings()
    if not known.all():
        warnings.append(f"Left out {(~known).sum():,} of the rows, for a missing label.")
    if seen := int(np.isin(hashes[known], loaded.run.trained_hashes()).sum()):
        warnings.append(
            f"{seen:,} of these {known.sum():,} rows are identical to training rows, which can flatter the score."
        )
    assert stream.target
    return logits[known], y[known], stream.target.classes


def _recorded(run: Run, evaluation: Evaluation) -> Evaluation:
    with run.changing() as record:
        looks = [*record.test_looks, Look(now(), evaluation.error, evaluation.rows)]
        run.write(replace(record, test_looks=looks))
    notes = list(evaluation.notes)
    if len(looks) > 1:
        notes.append(
            f"This is look {len(looks)} at the test set: it was already scored on {looks[0].time[:10]}. "
            "Every choice made after a look fits the test set a little, and makes its error less honest."
        )
    return replace(evaluation, looks=len(looks), notes=notes)
