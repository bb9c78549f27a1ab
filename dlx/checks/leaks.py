"""Reasons why a run's dev and test scores are better than they will be on new rows."""

from typing import Any, NamedTuple

import numpy as np

from ..config.writing import as_overrides
from ..data.dataset import sample
from ..experiment.experiment import Experiment
from . import names
from .emptiness import emptiness_note, empty_cells
from .quick_model import Comparison
from .subjects import Subject, leaking_subject
from .time_order import Timeline, drifting_time, timelines

_ROWS, _LEAST_ROWS = 5000, 40
_LONG_SERIES = 24  # rows for each subject


class Leak(NamedTuple):
    settings: dict[str, Any]  # that close it
    question: str  # that the split then answers, such as "on later rows"
    reason: str
    is_sure: bool = True  # if not, only the user can know whether it is one
    other: Leak | None = None  # another question that could be asked of this table

    @property
    def doubt(self) -> str:
        return (
            f"Kept the random split, but {self.reason}. "
            f"If the model is to be used {self.question}, set {as_overrides(self.settings)}"
        )

    @property
    def choice(self) -> str:
        """Which question the split answers, and how to ask the other."""
        if not self.other:
            return ""
        settings = dict.fromkeys(key for key in self.settings if key != "split.group_trim") | self.other.settings
        return (
            f"The scores will say how the model does {self.question}. "
            f"To ask how it does {self.other.question}, set {as_overrides(settings)}"
        )


def split_leak(experiment: Experiment, only_sure: bool = False) -> Leak | None:
    """One that another split would close."""
    dataset, split, settings = experiment.dataset, experiment.parts, experiment.config.split
    if dataset.inputs.image or "dev" in experiment.fingerprints or settings.time or settings.group:
        return None
    rows = split.rows
    rows = rows[split.units[rows] == rows]  # copies stay together anyway
    if len(rows) < _LEAST_ROWS:
        return None
    candidates = timelines(dataset, rows)
    by_calendar = {name for timeline in candidates if timeline.years is not None for name in timeline.columns}
    subject = leaking_subject(experiment, rows, by_calendar, only_sure)
    candidates = [timeline for timeline in candidates if timeline.is_sure or not only_sure]
    if subject and subject.is_sure:
        return _of_a_panel(experiment, rows, subject, candidates)
    time = drifting_time(experiment, rows, candidates)
    if subject and not (time and time.is_sure):
        return _by_subject(subject)
    return _by_time(time) if time else None


def _of_a_panel(experiment: Experiment, rows: np.ndarray, subject: Subject, candidates: list[Timeline]) -> Leak:
    by_subject = _by_subject(subject)
    if not (visits := [each for each in candidates if each.is_sure and _varies_within(each, subject)]):
        return by_subject
    if not _is_series(subject, visits[0]):
        return by_subject._replace(other=_by_time(visits[0], subject))
    if time := drifting_time(experiment, rows, visits):
        return _by_time(time, subject)._replace(other=by_subject)
    return by_subject._replace(is_sure=False)


def _is_series(subject: Subject, timeline: Timeline) -> bool:
    """Shops or cities that were followed over one long calendar will still be there tomorrow. Patients will not."""
    is_long = timeline.years is not None and subject.rows_each >= _LONG_SERIES
    return is_long and not names.says(subject.column, names.INDIVIDUAL)


def _varies_within(timeline: Timeline, subject: Subject) -> bool:
    _, first, level = np.unique(subject.codes, return_index=True, return_inverse=True)
    return bool(np.mean(timeline.times != timeline.times[first][level]) > 0.3)


def _by_subject(subject: Subject) -> Leak:
    settings = {"split.group": subject.column} | ({"split.group_trim": subject.trim} if subject.trim else {})
    shared = f"the stem of their {subject.column!r}" if subject.trim else f"a {subject.column!r}"
    question = f"on new {'stems of ' * bool(subject.trim)}{subject.column!r}"
    reason = f"rows that share {shared} give each other away{_sized(subject.comparison, question)}"
    return Leak(settings, question, reason, subject.is_sure)


def _by_time(timeline: Timeline, subject: Subject | None = None) -> Leak:
    settings = {"split.time": timeline.columns if len(timeline.columns) > 1 else timeline.columns[0]}
    time = ", ".join(map(repr, timeline.columns))
    question = f"on later rows by {time}" + (f", for the {subject.column!r} that it knows" if subject else "")
    reason = f"the target drifts with {time}{_sized(timeline.comparison, 'on later rows')}"
    return Leak(settings, question, reason, timeline.is_sure)


def _sized(comparison: Comparison | None, where: str) -> str:
    if not comparison:
        return ""
    return (
        f". Of a quick model's {comparison.label}, a random split would say {comparison.at_random}; "
        f"{where} it is {comparison.closed}"
    )


def all_leaks(experiment: Experiment) -> list[Leak]:
    """Those that are sure enough to warn of at every training."""
    dataset, leak = experiment.dataset, split_leak(experiment, only_sure=True)
    leaks = [leak] if leak and leak.is_sure else []
    if dataset.inputs.image:
        return leaks
    rows = sample(experiment.split.train, max(200, min(_ROWS, 2**21 // len(dataset.inputs.columns))))
    for column, cells in zip(dataset.inputs.columns, dataset.read(rows).T, strict=False):
        empty = empty_cells(column, cells)
        if np.any(empty) and (note := emptiness_note(empty, dataset.y[rows], dataset.task)):
            leaks.append(Leak({"data.drop": column.name}, "", f"in {column.name!r}, {note}"))
    return leaks


def warning(leak: Leak) -> str:
    return f"The scores may be far too good: {leak.reason}."


def advice(leak: Leak) -> str:
    if column := leak.settings.get("data.drop"):
        return f"A likely leak: unless {column!r} is known before the target is, add it to data.drop."
    return f"A likely leak: for an honest score {leak.question}, set {as_overrides(leak.settings)}"
