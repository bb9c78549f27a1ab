"""Finding the column that names subjects who repeat, such as patients.

Holding out whole levels sizes a leak, but any code that matters would show one. So a column's structure decides
whether its levels are subjects, of whom new rows will be other ones, or codes that new rows will share.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..data.dataset import Dataset, sample
from ..data.encoding.level_effects import level_variance
from ..data.parsing.cells import match_name
from ..experiment.experiment import Experiment
from . import names
from .quick_model import ROWS, Comparison, QuickModel, whole_levels
from .shared_stems import shared_stems

_SURE, _DOUBTFUL, _DOUBTFUL_IF_AN_AMOUNT = 3.0, 0.0, 1.5  # sums of the signs
_LEAST_SUBJECTS, _FEW_SUBJECTS = 6, 15
_LARGEST_SUBJECT = 0.35  # share of the rows
_MOST_LOOKED_INTO, _MOST_MEASURED, _MOST_COLUMNS = 12, 3, 100
_SELDOM_COLLIDING = 300  # levels, up to which their hashes tell them apart
_NEARLY_CONSTANT = 0.85  # of a column's variation, that lies between the levels
_LEAST_RATIO, _LEAST_RATIO_IN_DOUBT = 1.01, 1.1


@dataclass(frozen=True, eq=False)
class Subject:
    """A way to group the rows."""

    column: str
    trim: int  # as in split.group_trim
    codes: np.ndarray  # of each row
    signs: float = 0.0  # how much it looks like a subject
    may_be_an_amount: bool = False  # as whole numbers may be, whose name does not say otherwise
    comparison: Comparison | None = None

    @property
    def is_sure(self) -> bool:
        return self.signs >= _SURE

    @property
    def is_plausible(self) -> bool:
        return self.signs >= (_DOUBTFUL_IF_AN_AMOUNT if self.may_be_an_amount else _DOUBTFUL)

    @property
    def rows_each(self) -> float:
        return len(self.codes) / np.count_nonzero(np.bincount(self.codes))


def leaking_subject(
    experiment: Experiment, rows: np.ndarray, times: Collection[str], only_sure: bool
) -> Subject | None:
    """The likeliest, among those whose rows give each other away. The columns in `times` name no subjects."""
    dataset = experiment.dataset
    candidates = [each for each in _candidates(experiment, rows) if each.column not in times and _repeats(each.codes)]
    by_layout = [_with(each, _layout_signs(each)) for each in candidates]
    by_content = [_with(each, _content_signs(dataset, rows, each)) for each in _likeliest(by_layout, _MOST_LOOKED_INTO)]
    worth_measuring = [each for each in by_content if (each.is_sure if only_sure else each.is_plausible)]
    for subject in _likeliest(worth_measuring, _MOST_MEASURED):
        comparison = _measured(experiment, rows, subject)
        if comparison.is_clear(_LEAST_RATIO if subject.is_sure else _LEAST_RATIO_IN_DOUBT):
            return replace(subject, comparison=comparison)
    return None


def _candidates(experiment: Experiment, rows: np.ndarray) -> Iterator[Subject]:
    dataset = experiment.dataset
    places = {column.name: index for index, column in enumerate(dataset.inputs.columns)}
    weight = match_name(experiment.config.data.weight or "", list(experiment.codes))
    for name, hashes in experiment.codes.items():
        kind = dataset.inputs.columns[places[name]].kind if name in places else ""
        named = names.says(name, names.IDENTIFIER | names.INDIVIDUAL)
        if name != weight and kind != "date" and (named or not names.says(name, names.TIME)):
            codes = hashes[rows]
            if kind in ("category", "number") and np.count_nonzero(np.bincount(codes)) > _SELDOM_COLLIDING:
                codes = np.unique(dataset.read(rows, np.array([places[name]]))[:, 0], return_inverse=True)[1]
            yield Subject(name, 0, codes, may_be_an_amount=kind == "number" and not named)
    for stems in shared_stems(dataset, rows):
        yield Subject(stems.column, stems.trim, stems.codes, signs=1.0 * stems.counts_rows)


def _repeats(codes: np.ndarray) -> bool:
    sizes = np.bincount(codes)
    repeated = sizes[sizes > 1]
    enough = len(repeated) >= _LEAST_SUBJECTS and repeated.sum() > len(codes) / 2
    return bool(enough and sizes.max() < _LARGEST_SUBJECT * len(codes))


def _with(subject: Subject, signs: float) -> Subject:
    return replace(subject, signs=subject.signs + signs)


def _likeliest(subjects: list[Subject], most: int) -> list[Subject]:
    """Where the signs are equal, the finer grouping comes first."""
    return sorted(subjects, key=lambda subject: (-subject.signs, subject.rows_each))[:most]


def _layout_signs(subject: Subject) -> float:
    """From its name, and from how its rows lie in the file."""
    codes, name = subject.codes, subject.column
    sizes = np.bincount(codes)
    sizes = sizes[sizes > 0]
    together = np.count_nonzero(codes[1:] == codes[:-1]) > 0.8 * (len(codes) - len(sizes))
    unevenness, planned = sizes.std() / sizes.mean(), sizes.var() < sizes.mean() / 2  # more even than chance
    signs = [
        (names.says(name, names.INDIVIDUAL), 1.5),
        (names.says(name, names.INDIVIDUAL | names.IDENTIFIER), 1.0),
        (names.says(name, names.SHARED_CODE), -1.5),
        (together, 1.0),
        (unevenness < 0.6, 0.5),
        (planned, 0.5),
        (unevenness > 1.2, -1.0),
        (len(sizes) < _FEW_SUBJECTS, -0.5),
    ]
    return sum(weight for shown, weight in signs if shown)


def _content_signs(dataset: Dataset, rows: np.ndarray, subject: Subject) -> float:
    """From what its rows hold."""
    chosen = sample(whole_levels(subject.codes, rows_each=50), ROWS)
    rows, levels = rows[chosen], np.unique(subject.codes[chosen], return_inverse=True)[1]
    columns = dataset.inputs.columns
    others = np.flatnonzero([column.name != subject.column and not column.slots for column in columns])
    shared, remeasured, varying, counts_visits = 0.0, 0, 0, False
    for index, cells in zip(others := sample(others, _MOST_COLUMNS), dataset.read(rows, others).T, strict=True):
        values = np.unique(cells, return_inverse=True)[1]
        if not values.any():
            continue
        is_category = columns[index].kind == "category"
        varying += 1
        if (between := _share_between(levels, values, is_category)) > _NEARLY_CONSTANT:
            shared += 0.5 if is_category else 1  # codes nest: a job has one department, and a town one state
            remeasured += between < 1 and not is_category  # whereas a code's attributes are looked up, and agree
        counts_visits |= _one_row_each(levels, values)
    target = dataset.task.as_number(dataset.y[rows])
    signs = [
        (counts_visits, 1.5),
        (shared >= 1, 0.5),
        (shared >= 2, 0.5),
        (shared >= max(1, varying / 2), 1.0),
        (remeasured >= max(2, varying / 2), 1.0),
        (_share_between(levels, np.unique(target, return_inverse=True)[1], False) > _NEARLY_CONSTANT, 1.0),
    ]
    return sum(weight for shown, weight in signs if shown)


def _share_between(levels: np.ndarray, values: np.ndarray, is_category: bool) -> float:
    """How much less a row differs from another of its level than from any row: 0 is no less, and 1 not at all."""
    order = np.lexsort((np.random.default_rng(0).random(len(levels)), levels))
    alike = np.flatnonzero(np.diff(levels[order]) == 0)
    counts = np.bincount(values)
    if is_category:
        within, overall = np.mean(np.diff(values[order])[alike] != 0), 1 - counts @ counts / len(values) ** 2
    else:
        ranks = (np.cumsum(counts) - counts / 2)[values]
        within, overall = np.mean(np.diff(ranks[order])[alike] ** 2), 2 * ranks.var()
    return float(1 - within / overall) if overall else 0.0


def _one_row_each(levels: np.ndarray, values: np.ndarray) -> bool:
    """Whether the values are like visits or years: shared among the levels, and yet never twice in one."""
    sizes, counts = np.bincount(levels), np.bincount(values)
    by_chance = (sizes @ (sizes - 1)) * (counts @ (counts - 1)) / len(values) ** 2
    pairs = np.unique(levels * len(counts) + values, return_counts=True)[1]
    return bool(by_chance > 20 and pairs @ (pairs - 1) < by_chance / 10)


def _measured(experiment: Experiment, rows: np.ndarray, subject: Subject) -> Comparison:
    chosen = sample(whole_levels(subject.codes, rows_each=20), ROWS)
    levels = np.unique(subject.codes[chosen], return_inverse=True)[1]
    # A dose's neighbours say what it does, so holding it out costs little. A subject's number says nothing.
    model = QuickModel(experiment, rows[chosen], without=() if subject.may_be_an_amount else [subject.column])
    on_new_levels = model.tempered(model.out_of_fold(levels))

    # Under a random split, a model also learns how each level differs from what its inputs suggest.
    misses = model.targets - on_new_levels
    variance = level_variance(levels, misses, np.ones(len(levels)))
    of_the_others = np.column_stack([np.bincount(levels, miss) for miss in misses.T])[levels] - misses
    knowing_levels = on_new_levels + of_the_others / (np.bincount(levels)[levels, None] - 1 + variance.shrinkage)
    remembering_rows = model.tempered(model.out_of_fold(np.arange(len(levels))))
    at_random = min(knowing_levels, remembering_rows, key=lambda predictions: model.losses(predictions).sum())
    comparison = model.comparison(at_random, on_new_levels, levels)
    # A handful of levels cannot show how large the leak is, but their many rows show that there is one.
    return comparison._replace(evidence=max(comparison.evidence, variance.evidence))
