"""dlx evaluate: score the test set, and record that it was looked at."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..config.loading import Overrides, parse_overrides
from ..config.schema import keys_with
from ..config.tags import Trait
from ..data.labels import labelled
from ..data.repeats import row_hashes
from ..data.sources import fingerprint
from ..errors import InputError, listing
from ..experiment.experiment import relocated, reopen, require_unchanged
from ..experiment.shared_rows import share_test_set
from ..experiment.stored_split import read_split
from ..report import refresh
from ..scoring.evaluation import Evaluation, evaluate_logits
from ..scoring.scores import Scores
from ..shell import command
from ..store.directory import RunSource, neighbours, now, open_finished, passed_over
from ..store.run import InRun, Look, Run, RunRecord
from .predict import LoadedModel


@dataclass(frozen=True, kw_only=True)
class Evaluated(InRun, Evaluation):
    pass


def evaluate(run: RunSource = None, data: Any = None, overrides: Overrides = ()) -> Evaluated:
    """Score the run's test set, or other labelled `data`. `overrides` of the run's paths say where its data is now."""
    changes = parse_overrides(overrides)
    moved = {key: changes.pop(key) for key in keys_with(Trait.PATH) if key in changes}
    opened = relocated(open_finished(run), moved)
    with opened.in_use():
        loaded = LoadedModel(opened, changes)
        warnings = passed_over(run, opened) + loaded.warnings
        evaluation = _scored(opened, loaded, data, warnings)
        if data is None or _holds_test_set(opened, data):
            evaluation = _recorded(opened, evaluation)
        try:
            if data is None or not ((earlier := opened.read_if_present(Evaluation)) and earlier.data == "test"):
                opened.write(evaluation)
            refresh(opened)
        except OSError as error:
            warnings.append(f"This score was not stored in {opened.path}: {error.strerror or error}.")
    return Evaluated(**vars(evaluation), run=opened.path, warnings=warnings)


def _scored(run: Run, loaded: LoadedModel, data: Any, warnings: list[str]) -> Evaluation:
    trained, head = run.read(Scores), loaded.model.head
    if data is not None:
        name = Path(data).name if isinstance(data, str | os.PathLike) else "data in memory"
        return replace(evaluate_logits(head, *_read(loaded, data, warnings), None, trained), data=name)
    if "test" not in run.record.fingerprints:
        return evaluate_logits(head, *_cut_test_set(run, loaded), trained)
    run.require_data("data.test_path" if run.config().data.test_path else "data.path", "model.weights")
    return evaluate_logits(head, *_read(loaded, require_unchanged(run, "test"), warnings), None, trained)


def _holds_test_set(run: Run, data: Any) -> bool:
    prints = run.record.fingerprints
    holder = prints.get("test", prints["train"] if len(run.split().test) else None)
    format_1 = read_split(run).rules.format_1
    return isinstance(data, str | os.PathLike) and fingerprint(os.fspath(data), format_1) == holder


def _cut_test_set(run: Run, loaded: LoadedModel) -> tuple[np.ndarray, np.ndarray, tuple[str, ...], np.ndarray]:
    split = run.split()
    if not len(split.test):
        raise InputError(f"{run.path} has no test set. Name a labelled file: {command('evaluate', run.path, 'DATA')}")
    dataset, model = reopen(run.require_data()).dataset, loaded.model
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
    warnings += stream.warnings()
    if not known.all():
        warnings.append(f"Left out {(~known).sum():,} of the rows, for a missing label.")
    if seen := int(np.isin(hashes[known], loaded.run.trained_hashes()).sum()):
        warnings.append(
            f"{seen:,} of these {known.sum():,} rows are identical to training rows, which can flatter the score."
        )
    assert stream.target
    return logits[known], y[known], stream.target.classes


def _recorded(run: Run, evaluation: Evaluation) -> Evaluation:
    try:
        with run.changing() as record:
            own = [*record.test_looks, Look(now(), evaluation.error, evaluation.rows)]
            run.write(replace(record, test_looks=own))
    except OSError as error:
        # Otherwise the run and its report would go on saying that the test set is unseen.
        reason = (
            f"{error.strerror or error}. A look at the test set is shown only once it is recorded. "
            "Evaluate a copy of the run that can be written to, or name other labelled data"
        )
        raise OSError(error.errno, reason, str(run.path)) from error
    # By look, since a copied run repeats its original's.
    looks = _looks_by_others(run) | dict.fromkeys(own, "")
    notes = list(evaluation.notes)
    if len(looks) > 1:
        others = listing(sorted(set(looks.values()) - {""}), 3)
        notes.append(
            f"This is look {len(looks)} at the test set{f', counting those by {others}' if others else ''}: "
            f"it was already scored on {min(look.time for look in looks)[:10]}. "
            "Every choice made after a look fits the test set a little, and makes its error less honest."
        )
    return replace(evaluation, looks=len(looks), notes=notes)


def _looks_by_others(run: Run) -> dict[Look, str]:
    """With the name of the run that took each."""
    found: dict[Look, str] = {}
    for other in neighbours(run):
        with suppress(InputError):  # a damaged neighbour is no reason to withhold this run's score
            if (looks := other.record.test_looks) and share_test_set(run, other):
                in_tune = (other.path.parent / RunRecord.FILE).exists()
                found |= dict.fromkeys(looks, other.path.parent.name if in_tune else other.path.name)
    return found
