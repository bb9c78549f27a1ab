"""Reasons why a run's dev and test scores are better than they will be on new rows."""

from typing import NamedTuple

import numpy as np

from ..data.dataset import sample
from ..experiment.experiment import Experiment
from .emptiness import emptiness_note, empty_cells
from .subjects import repeating_subject
from .time_order import drifting_time

_ROWS = 5000


class Leak(NamedTuple):
    key: str  # the setting that mends it
    column: str
    reason: str


def split_leaks(experiment: Experiment) -> list[Leak]:
    """Those that another split would mend."""
    settings = experiment.config.split
    if experiment.dataset.inputs.image or "dev" in experiment.fingerprints or settings.time:
        return []
    if time := drifting_time(experiment):
        reason = f"the target drifts with {time!r}, so rows close in time give each other away"
        return [Leak("split.time", time, reason)]
    if not settings.group and (group := repeating_subject(experiment)):
        reason = f"rows that share a {group!r} are near-copies, which give each other away"
        return [Leak("split.group", group, reason)]
    return []


def all_leaks(experiment: Experiment) -> list[Leak]:
    dataset, leaks = experiment.dataset, split_leaks(experiment)
    if dataset.inputs.image:
        return leaks
    rows = sample(experiment.split.train, max(200, min(_ROWS, 2**21 // len(dataset.inputs.columns))))
    for column, cells in zip(dataset.inputs.columns, dataset.read(rows).T, strict=False):
        empty = empty_cells(column, cells)
        if np.any(empty) and (note := emptiness_note(empty, dataset.y[rows], dataset.task)):
            leaks.append(Leak("data.drop", column.name, f"in {column.name!r}, {note}"))
    return leaks


def warning(leak: Leak) -> str:
    return f"The scores may be far too good: {leak.reason}."


def advice(leak: Leak) -> str:
    if leak.key == "data.drop":
        return f"A likely leak: unless {leak.column!r} is known before the target is, add it to data.drop."
    new = "subjects" if leak.key == "split.group" else "times"
    return f"A likely leak: for an honest score on new {new}, set {leak.key} to {leak.column!r}."
