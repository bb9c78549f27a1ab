"""What each column is: codes, free text, tags, or no input at all, as IDs, constants and copies of the target are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..checks.emptiness import emptiness_note, empty_cells
from ..data.columns import Column
from ..data.dataset import Dataset
from ..data.encoding.level_effects import level_variance
from ..data.encoding.statistics import TrainingRows
from ..data.parsing.tags import tags_of
from ..data.parsing.words import spaced_words
from .codes_and_text import EVIDENCE, explained_as_text, names_things
from .lists import are_tags

_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|uuid|key|index|row|no|nr|number)$|^id[^a-z]|^unnamed)|[a-z](Id|ID)$")
_LEAST_ROWS = 20
_LEAST_SENTENCES = 40
_COMPARED_CLASSES = 8
_NEARLY_ALL_VARIANCE = 0.98
_YEARS = (1500, 2200)


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    kind: str
    distinct: int
    missing: int
    dropped: bool = False
    note: str = ""
    read_as: str = ""  # the setting to list it in, if it predicts better so: data.categorical, .text or .tags
    may_leak: bool = False  # it tells so much that it may be known only after the target is


def profile_column(
    column: Column, rows: TrainingRows, cells: np.ndarray, apart: np.ndarray, among_codes: bool = False
) -> ColumnProfile:
    """`cells` are the column's in these rows, and `apart` the places of one row of each unit."""
    y, task, ordered = rows.dataset.y[rows.rows], rows.dataset.task, column.kind != "category"
    missing = empty_cells(column, cells)
    known = cells[~missing]
    distinct = np.unique(known)
    found = column.name, column.kind, len(distinct), int(missing.sum())

    if column.kind == "text":
        return ColumnProfile(*found)
    if column.kind == "tags":
        return _tags_profile(ColumnProfile(*found), len(column.tags))
    if len(distinct) + missing.any() <= 1:
        return ColumnProfile(*found, True, "the same in every row")
    levels = [column.levels[int(code)] for code in distinct] if column.kind == "category" else []
    if are_tags(levels):
        as_tags = _tags_profile(ColumnProfile(*found), len({tag for level in levels for tag in tags_of(level)}))
        tells_all = len(cells) >= 2 * _LEAST_ROWS and task.error_left(cells, ordered, y) < 0.1
        return _doubted(as_tags, "lists, which all but give the target") if tells_all else as_tags
    if _is_free_text(levels, known):
        return _text_profile(ColumnProfile(*found), explained_as_text(column, cells[apart], task, y[apart]))
    if _are_sentences(levels):
        once = np.unique(cells, return_index=True)[1]  # or a sentence's repeats would seem to give its target away
        why = "sentences that repeat, read by their words so that a new one means something"
        return _as_text(ColumnProfile(*found), why, explained_as_text(column, cells[once], task, y[once]))
    codes = column.kind == "number" and names_things(cells[apart], rows.targets(_COMPARED_CLASSES)[apart], among_codes)
    if len(known) >= _LEAST_ROWS and not codes and (reason := _identifying(column, rows, cells, distinct, apart)):
        return ColumnProfile(*found, True, reason)
    by_emptiness = emptiness_note(missing, y, task)
    if len(cells) >= 2 * _LEAST_ROWS and (left := task.error_left(cells, ordered, y)) < 0.1:
        # A number that separates the classes may just be a good measurement. A relabelling of the target is not.
        measures = ordered and task.counts_mistakes and len(distinct) > len(task.classes)
        copy = not measures or task.error_left(1.0 * missing, ordered, y) < 0.01
        note = by_emptiness or f"gives the target away: alone it removes {1 - left:.0%} of the error"
        return ColumnProfile(*found, True, note) if copy and left < 0.01 else _doubted(ColumnProfile(*found), note)
    if by_emptiness:
        return _doubted(ColumnProfile(*found), by_emptiness)
    if codes:
        why = "codes: which number it is predicts better than how large it is"
        return ColumnProfile(column.name, "category", *found[2:], False, why, "data.categorical")
    return ColumnProfile(*found)


def _doubted(profile: ColumnProfile, why: str) -> ColumnProfile:
    return replace(profile, note=f"{why}. Drop it unless it is known beforehand", may_leak=True)


def _tags_profile(profile: ColumnProfile, tags: int) -> ColumnProfile:
    return replace(profile, kind="tags", distinct=tags, note="lists, with an input for each tag", read_as="data.tags")


def _is_free_text(levels: Sequence[str], known: np.ndarray) -> bool:
    if len(levels) < _LEAST_ROWS:
        return False
    words = np.mean(list(map(spaced_words, _sample_of(levels))))
    seen_once = np.sum(np.unique(known, return_counts=True)[1] == 1) / len(known)
    return bool((words >= 1.5 and len(levels) > len(known) / 2) or (words >= 5 and seen_once > 0.2))


def _are_sentences(levels: Sequence[str]) -> bool:
    """The Names of Departments and Products run longer than other categories' levels, but have capitals."""
    if len(levels) < _LEAST_SENTENCES:
        return False
    later_words = [word for level in _sample_of(levels) for word in level.split()[1:]]
    are_names = 2 * sum(word[0].isupper() or word[0].isdigit() for word in later_words) > len(later_words)
    return bool(np.mean(list(map(spaced_words, _sample_of(levels)))) >= (7 if are_names else 4))


def _sample_of(levels: Sequence[str]) -> Sequence[str]:
    return levels[:: 1 + len(levels) // 200]


def _text_profile(profile: ColumnProfile, explained: float) -> ColumnProfile:
    if not explained:
        return replace(profile, dropped=True, note="free text, whose words predict nothing")
    return _as_text(profile, "free text, whose words predict the target", explained)


def _as_text(profile: ColumnProfile, why: str, explained: float) -> ColumnProfile:
    as_text = replace(profile, kind="text", note=why, read_as="data.text")
    return (
        _doubted(as_text, "free text, whose words all but give the target")
        if explained > _NEARLY_ALL_VARIANCE
        else as_text
    )


def _identifying(column: Column, rows: TrainingRows, cells: np.ndarray, distinct: np.ndarray, apart: np.ndarray) -> str:
    known = cells[~empty_cells(column, cells)]
    unique = len(distinct) / len(known)
    named = bool(_ID_NAME.search(column.name))
    if column.kind == "category":
        targets, level = rows.targets(_COMPARED_CLASSES)[apart], cells[apart].astype(np.intp) + 1
        if unique < 0.9 and level_variance(level, targets, np.ones(len(level))).evidence > EVIDENCE:
            return ""  # codes, however many
        if unique > 0.5 and len(distinct) >= _LEAST_ROWS:
            return "an ID: nearly every row has its own value"
    elif column.kind == "number" and not (distinct % 1).any():
        if not named and _YEARS[0] <= distinct[0] and distinct[-1] <= _YEARS[1]:
            return ""
        dense, steps = distinct[-1] - distinct[0] < 2 * len(known), np.diff(known)
        if unique > 0.95 and (named or (unique == 1 and (dense or (steps > 0).all() or (steps < 0).all()))):
            return "an ID: every row has its own whole number"
    if named and column.name.lower().endswith("id") and unique > 0.05 and len(distinct) > 50:
        return "an ID that several rows share. To keep those rows together, name it in split.group"
    return ""


def plain_ids(dataset: Dataset, rows: np.ndarray) -> list[str]:
    """The inputs in which each of these training rows has its own value, and that `init` would drop as IDs."""
    training, found = TrainingRows(dataset, rows), []
    for index in dataset.inputs.positions("category", "number") if len(rows) >= _LEAST_ROWS else ():
        column, cells = dataset.inputs.columns[index], dataset.read(rows, np.array([index]))[:, 0]
        if column.formulas_only or (cells % 1).any():
            continue
        if len(distinct := np.unique(cells)) > 0.95 * len(cells):
            is_text = column.kind == "category" and _are_sentences([column.levels[int(code)] for code in distinct])
            if not is_text and _identifying(column, training, cells, distinct, np.arange(len(cells))):
                found.append(column.name)
    return found
