"""dlx evaluate: score the test set, and record that it was looked at."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..config.config import keys_with
from ..config.loading import Overrides, parse_overrides
from ..config.tags import Trait
from ..data.loading.sources import fingerprint
from ..data.splitting.identity import row_hashes
from ..errors import InputError, listing
from ..experiment.experiment import relocated, reopen, require_unchanged
from ..experiment.shared_rows import share_test_set
from ..experiment.stored_metric import metric_of
from ..progress import SILENT, Progress
from ..report import refresh
from ..scoring.evaluation import Evaluation, evaluate_logits, with_coverage
from ..scoring.scores import Scores, Truth
from ..shell import command
from ..store.directory import RunSource, neighbours, now, open_finished, passed_over
from ..store.run import MODELS, InRun, Look, Run, RunRecord
from ..tasks.task import labelled
from .forecasts.evaluate import ForecastEvaluated, evaluate_forecast
from .predict import LoadedModel, Outputs
from .shown import Shown

_USUAL_RANGE = 0.9


@dataclass(frozen=True, kw_only=True, repr=False)
class Evaluated(Shown, InRun, Evaluation):
    def summary(self) -> list[str]:
        metric = self.judged_by
        score = f"{metric.title} {metric.show(self.score)} (90%: {metric.show_interval(self.score_interval)})"
        return [f"{self.run} on {self.data}", f"{score} on {self.rows:,} rows.", *self.notes]


def evaluate(
    run: RunSource = None,
    data: Any = None,
    overrides: Overrides = (),
    *,
    range: float | None = None,
    progress: Progress = SILENT,
) -> Evaluated | ForecastEvaluated:
    """Score the run's test set, or other labelled `data`. `overrides` of the run's paths say where its data is now.

    A regression's ranges are checked too, at the level of `range` or else at 90%.
    """
    changes = parse_overrides(overrides)
    moved = {key: changes.pop(key) for key in (*keys_with(Trait.PATH), *keys_with(Trait.MODEL)) if key in changes}
    opened = relocated(open_finished(run, MODELS), moved)
    with opened.in_use():
        if opened.is_forecast:
            return evaluate_forecast(opened, data, changes, range, passed_over(run, opened))
        loaded = LoadedModel(opened, changes, progress)
        warnings = passed_over(run, opened) + loaded.warnings
        _require_new_rows(opened, data)
        evaluation = _scored(opened, loaded, data, _range_level(loaded, range), warnings)
        if data is None or _holds_test_set(opened, data):
            evaluation = _recorded(opened, evaluation)
        try:
            if data is None or not ((earlier := opened.read_if_present(Evaluation)) and earlier.data == "test"):
                opened.write(evaluation)
            refresh(opened)
        except OSError as error:
            warnings.append(f"This score was not stored in {opened.path}: {error.strerror or error}.")
    return Evaluated(**vars(evaluation), run=opened.path, warnings=warnings)


class _Labelled(NamedTuple):
    outputs: Outputs
    truth: Truth
    classes: tuple[str, ...]  # the model's, and after them any others that these rows hold


def _require_new_rows(run: Run, data: Any) -> None:
    """A refitted model has trained on every row of its files."""
    if not (origin := run.read(Scores).refit_of):
        return
    record, is_file = run.record, isinstance(data, str | os.PathLike)
    trained_on = {*record.fingerprints.values(), *record.further.values()}
    if data is None or (is_file and fingerprint(os.fspath(data), run.schema().rules) in trained_on):
        raise InputError(
            f"{run.path} was refitted on every row{'' if data is None else f' of {data}'}, so those cannot test it. "
            f"The score to expect is that of {origin}, which it came from. To score it on new labelled rows: "
            f"{command('evaluate', run.path, 'DATA')}"
        )


def _range_level(loaded: LoadedModel, asked: float | None) -> float | None:
    if asked is not None:
        return loaded.require_range(asked)
    misses = loaded.model.misses
    return _USUAL_RANGE if misses and misses.ranges.highest_level >= _USUAL_RANGE else None


def _scored(run: Run, loaded: LoadedModel, data: Any, level: float | None, warnings: list[str]) -> Evaluation:
    if data is not None:
        outputs, truth, classes = _read(loaded, data, level, warnings)
    elif "test" not in run.record.fingerprints:
        outputs, truth, classes = _cut_test_set(run, loaded, level)
    else:
        run.require_data("data.test_path" if run.config().data.test_path else "data.path", "model.weights")
        outputs, truth, classes = _read(loaded, require_unchanged(run, "test"), level, warnings)
    if truth.weights is not None and not truth.weights.any():
        raise InputError("data.weight is 0 in every one of these rows, so they cannot be scored.")
    metric = metric_of(run, loaded.model.task, run.dev_predictions().y)
    evaluation = evaluate_logits(metric, loaded.model.task, outputs.logits, truth, classes, run.read(Scores))
    if level:
        evaluation = with_coverage(evaluation, level, outputs.ends, truth)
    if data is None:
        return evaluation
    return replace(evaluation, data=Path(data).name if isinstance(data, str | os.PathLike) else "data in memory")


def _holds_test_set(run: Run, data: Any) -> bool:
    prints = run.record.fingerprints
    holder = prints.get("test", prints["train"] if len(run.split().test) else None)
    return isinstance(data, str | os.PathLike) and fingerprint(os.fspath(data), run.schema().rules) == holder


def _cut_test_set(run: Run, loaded: LoadedModel, level: float | None) -> _Labelled:
    split = run.split()
    if not len(split.test):
        raise InputError(f"{run.path} has no test set. Name a labelled file: {command('evaluate', run.path, 'DATA')}")
    dataset, model = reopen(run.require_data()).dataset, loaded.model
    read, blocks = dataset.reader(model.inputs), np.array_split(split.test, 1 + len(split.test) // 2**14)
    outputs = Outputs.joined([loaded.outputs(read(rows), level) for rows in blocks])
    return _Labelled(outputs, Truth.of(dataset, split.test, split.units), model.task.classes)


def _read(loaded: LoadedModel, source: Any, level: float | None, warnings: list[str]) -> _Labelled:
    stream, trained_on = loaded.stream(source, labelled=True), np.sort(loaded.run.trained_hashes())
    final = loaded.run.read(Scores).final_model
    only_new = final is not None and final.refit_of is not None and not final.rows_repeat_naturally
    outputs, labels, weights, unlabelled, seen = [], [], [], 0, 0
    for rows in stream:
        assert rows.y is not None
        has_label = labelled(rows.y)
        is_seen = has_label & _is_among(row_hashes(rows.values), trained_on)
        unlabelled, seen = unlabelled + int((~has_label).sum()), seen + int(is_seen.sum())
        if (scored := has_label & ~is_seen if only_new else has_label).any():
            outputs.append(loaded.outputs(rows.values if scored.all() else rows.values[scored], level))
            labels.append(rows.y[scored])
            weights += [] if rows.weights is None else [rows.weights[scored]]
    if not labels and seen:
        raise InputError(f"{loaded.run.path} was refitted on all {seen:,} of these rows, so they cannot test it.")
    if not labels:
        raise InputError(f"The data has no rows with a label{' and a data.weight above 0' * bool(stream.weight)}.")
    truth = Truth(np.concatenate(labels), np.concatenate(weights) if weights else None)
    warnings += stream.warnings()
    if unlabelled:
        warnings.append(
            f"Left out {unlabelled:,} of the rows, for a missing label{' or a weight of 0' * bool(weights)}."
        )
    if loaded.settings.weight and not weights:
        warnings.append(f"The data has no column {loaded.settings.weight!r}, so all its rows count alike.")
    if seen and only_new:
        warnings.append(f"Left out {seen:,} of the rows, since the model was refitted on them.")
    elif seen:
        warnings.append(
            f"{seen:,} of these {len(truth.y):,} rows are identical to training rows, which can flatter the score."
        )
    assert stream.task
    return _Labelled(Outputs.joined(outputs), truth, stream.task.classes)


def _is_among(hashes: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """np.isin would sort all the training rows' hashes again for each block."""
    return np.searchsorted(ordered, hashes, "right") > np.searchsorted(ordered, hashes, "left")


def _recorded(run: Run, evaluation: Evaluation) -> Evaluation:
    score = None if evaluation.score == evaluation.error else evaluation.score
    try:
        with run.changing() as record:
            taken = [*record.test_looks, Look(now(), evaluation.error, evaluation.rows, score)]
            run.write(replace(record, test_looks=taken))
    except OSError as error:
        # Otherwise the run and its report would go on saying that the test set is unseen.
        reason = (
            f"{error.strerror or error}. A look at the test set is shown only once it is recorded. "
            "Evaluate a copy of the run that can be written to, or name other labelled data"
        )
        raise OSError(error.errno, reason, str(run.path)) from error
    # By look, since a copied run repeats its original's.
    looks = _looks_by_others(run) | dict.fromkeys([*record.earlier_looks, *taken], "")
    notes = list(evaluation.notes)
    if len(looks) > 1:
        others = listing(sorted(set(looks.values()) - {""}), 3)
        notes.append(
            f"This is look {len(looks)} at the test set{f', counting those by {others}' if others else ''}: "
            f"it was already scored on {min(look.time for look in looks)[:10]}. "
            "Every choice made after a look fits the test set a little, and makes its score less honest."
        )
    return replace(evaluation, looks=len(looks), notes=notes)


def _looks_by_others(run: Run) -> dict[Look, str]:
    """With the name of the run that took each."""
    found: dict[Look, str] = {}
    for other in neighbours(run):
        with suppress(InputError):  # a damaged neighbour is no reason to withhold this run's score
            if (looks := other.record.all_looks) and not other.is_forecast and share_test_set(run, other):
                in_tune = (other.path.parent / RunRecord.FILE).exists()
                found |= dict.fromkeys(looks, other.path.parent.name if in_tune else other.path.name)
    return found
