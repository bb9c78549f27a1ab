"""What each column is: codes, free text, or no input at all, as IDs, constants and copies of the target are."""

import re
from dataclasses import dataclass, replace

import numpy as np

from ..data.cells import missing_levels
from ..data.columns import Column
from ..data.level_effects import spread_of
from ..data.statistics import TrainingRows
from ..data.words import spaced_words
from .readings import EVIDENCE, explained_as_text, names_things

_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|uuid|key|index|row|no|nr|number)$|^id[^a-z]|^unnamed)|[a-z](Id|ID)$")
_LEAST_ROWS = 20
_BINS = 256
_NEARLY_ALL = 0.4  # of the error left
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
    read_as: str = ""  # the setting to list it in, if it predicts better so: data.categorical or data.text


def profile_column(column: Column, rows: TrainingRows, cells: np.ndarray, apart: np.ndarray) -> ColumnProfile:
    """`cells` are the column's in these rows, and `apart` the places of one row of each unit."""
    y, classes = rows.dataset.y[rows.rows], len(rows.dataset.target.classes)
    missing = empty_cells(column, cells)
    known = cells[~missing]
    distinct = np.unique(known)
    found = column.name, column.kind, len(distinct), int(missing.sum())

    if column.kind == "text":
        return ColumnProfile(*found)
    if len(distinct) + missing.any() <= 1:
        return ColumnProfile(*found, True, "the same in every row")
    if len(known) >= _LEAST_ROWS and _is_free_text(column, known, distinct):
        return _text_profile(
            ColumnProfile(*found), explained_as_text(column, cells[apart], rows.dataset.target, y[apart])
        )
    codes = column.kind == "number" and names_things(cells[apart], rows.targets(_COMPARED_CLASSES)[apart])
    if len(known) >= _LEAST_ROWS and not codes and (reason := _identifying(column, rows, cells, distinct, apart)):
        return ColumnProfile(*found, True, reason)
    if len(cells) >= 2 * _LEAST_ROWS and (left := _error_left(column, cells, y, classes)) < 0.1:
        # A number that separates the classes may just be a good measurement. A relabelling of the target is not.
        copy = (
            not classes
            or column.kind == "category"
            or len(distinct) <= classes
            or _error_left(column, 1.0 * missing, y, classes) < 0.01
        )
        note = (
            emptiness_note(missing, y, classes)
            or f"gives the target away: alone it removes {1 - left:.0%} of the error"
        )
        dropped = bool(copy and left < 0.01)
        return ColumnProfile(*found, dropped, note if dropped else f"{note}. Drop it unless it is known beforehand")
    if note := emptiness_note(missing, y, classes):
        return ColumnProfile(*found, False, f"{note}. Drop it unless it is known beforehand")
    if codes:
        why = "codes: which number it is predicts better than how large it is"
        return ColumnProfile(column.name, "category", *found[2:], False, why, "data.categorical")
    return ColumnProfile(*found)


def empty_cells(column: Column, cells: np.ndarray) -> np.ndarray:
    if column.kind != "category":
        return np.isnan(cells)
    present = np.unique(cells.astype(int))
    # Of a great many levels only those at hand are looked at. The last entry is for a level that is not known.
    empty = np.zeros(len(column.levels) + 1, bool)
    empty[present] = missing_levels([column.levels[code] for code in present]) & (present >= 0)
    return empty[cells.astype(int)]


def emptiness_note(empty: np.ndarray, y: np.ndarray, classes: int) -> str:
    """A column that is filled in only after the outcome, as a lifeboat's number is, tells it by being filled."""
    if len(y) < 2 * _LEAST_ROWS or not empty.any():
        return ""
    left = _error_left(Column("", "number"), 1.0 * empty, y, classes)
    note = f"which cells are empty nearly gives the target away: that alone removes {1 - left:.0%} of the error"
    return note if left < _NEARLY_ALL else ""


def _is_free_text(column: Column, known: np.ndarray, distinct: np.ndarray) -> bool:
    if column.kind != "category" or len(distinct) < _LEAST_ROWS:
        return False
    words = np.mean([spaced_words(column.levels[int(code)]) for code in distinct[:: 1 + len(distinct) // 200]])
    seen_once = np.sum(np.unique(known, return_counts=True)[1] == 1) / len(known)
    return bool((words >= 1.5 and len(distinct) > len(known) / 2) or (words >= 5 and seen_once > 0.2))


def _text_profile(profile: ColumnProfile, explained: float) -> ColumnProfile:
    if not explained:
        return replace(profile, dropped=True, note="free text, whose words predict nothing")
    if explained > _NEARLY_ALL_VARIANCE:
        note = "free text, whose words all but give the target. Drop it unless it is known beforehand"
    else:
        note = "free text, whose words predict the target"
    return replace(profile, kind="text", note=note, read_as="data.text")


def _identifying(column: Column, rows: TrainingRows, cells: np.ndarray, distinct: np.ndarray, apart: np.ndarray) -> str:
    known = cells[~empty_cells(column, cells)]
    unique = len(distinct) / len(known)
    named = bool(_ID_NAME.search(column.name))
    if column.kind == "category":
        targets, level = rows.targets(_COMPARED_CLASSES)[apart], cells[apart].astype(np.intp) + 1
        if unique < 0.9 and spread_of(level, targets, np.ones(len(level))).evidence > EVIDENCE:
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


def _reined_in(values: np.ndarray) -> np.ndarray:
    ordered, outliers = np.sort(values), 1 + len(values) // 200
    return values.clip(ordered[outliers], ordered[-1 - outliers])


def _error_left(column: Column, cells: np.ndarray, y: np.ndarray, classes: int) -> float:
    """The share of a constant's error that a lookup table on this one column leaves, on rows it was not made from."""
    if not classes:  # or one wild row, which is wild in every column, would make up the whole error
        y = _reined_in(y)
        cells = cells if column.kind == "category" or np.isnan(cells).any() else _reined_in(cells)
    if not classes and column.kind != "category" and not np.isnan(cells).any() and cells.std() and y.std():
        left = float(np.sqrt(max(0, 1 - np.corrcoef(cells, y)[0, 1] ** 2)))
        if left < 0.01:
            return left
    values, codes, counts = np.unique(cells, return_inverse=True, return_counts=True)
    bins = min(_BINS, len(cells) // 10)
    if column.kind != "category" and len(values) > bins:
        ranges = (np.cumsum(counts) - counts) * bins // len(cells)
        codes = np.where(np.isnan(values), bins, ranges)[codes]
    (fit_codes, fit_y), (codes, y), size = (codes[::2], y[::2]), (codes[1::2], y[1::2]), codes.max() + 1
    if classes:
        prior = np.bincount(fit_y, minlength=classes) / (len(fit_y) + 1)
        if size * classes > 10**7:
            return 1.0
        table = np.bincount(fit_codes * classes + fit_y, minlength=size * classes).reshape(size, classes) + prior
        constant, lookup = np.sum(y != prior.argmax()), np.sum(y != table.argmax(axis=1)[codes])
        return float(lookup / constant) if constant >= 5 else 1.0
    seen = np.bincount(fit_codes, minlength=size)
    means = np.where(seen, np.bincount(fit_codes, fit_y, size) / np.maximum(1, seen), fit_y.mean())
    return float(np.sqrt(np.square(y - means[codes]).mean()) / y.std()) if y.std() else 1.0
