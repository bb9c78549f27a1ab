"""Finding a column that names subjects who repeat, such as patients: its levels' rows are near-copies."""

import re

import numpy as np

from ..data.dataset import sample
from ..experiment.experiment import Experiment

# The houses of one zip code are alike too, but new houses stand in the same places.
_PLACE = re.compile(
    r"(?i)(^|[^a-z])(zip|post(al)?[ _]?code|town|city|district|county|neighbou?rhood)(code|s)?($|[^a-z])"
)
_LEAST_SUBJECTS = 10
_LARGEST_SUBJECT = 0.15  # share of the rows
_ROWS, _QUERIES, _COLUMNS = 3000, 300, 100
_MOST_CANDIDATES = 20
_LEAST_RECOGNISED = 0.7  # share of the rows whose nearest neighbour is of their own level
_MOST_SPREAD = 0.6  # distance within a level, as a share of that between any two rows


def repeating_subject(experiment: Experiment) -> str | None:
    dataset, split = experiment.dataset, experiment.parts
    rows = np.sort(np.concatenate([*split.parts().values()]))
    rows = rows[rows < dataset.own_rows]
    rows = rows[split.units[rows] == rows]  # exact copies stay together anyway
    candidates = {
        name: codes[rows] for name, codes in experiment.codes.items() if _could_name_subjects(name, codes[rows])
    }
    # The more levels, the likelier.
    names = sorted(candidates, key=lambda name: -np.count_nonzero(np.bincount(candidates[name])))[:_MOST_CANDIDATES]
    found = {name: _likeness(experiment, name, rows, candidates[name]) for name in names}
    subjects = [
        name
        for name, (recognised, spread) in found.items()
        if recognised >= _LEAST_RECOGNISED and spread <= _MOST_SPREAD
    ]
    return max(subjects, key=lambda name: found[name][0], default=None)


def _could_name_subjects(name: str, codes: np.ndarray) -> bool:
    if _PLACE.search(name):
        return False
    sizes = np.bincount(codes)
    repeated = sizes[sizes > 1]
    return bool(
        len(repeated) >= _LEAST_SUBJECTS
        and repeated.sum() > len(codes) / 2
        and sizes.max() < _LARGEST_SUBJECT * len(codes)
    )


def _likeness(experiment: Experiment, name: str, rows: np.ndarray, codes: np.ndarray) -> tuple[float, float]:
    """How often a row's level is recognised from the other inputs, and how spread out a level is in them."""
    chosen = _whole_levels(codes)
    rows, levels = rows[chosen], np.unique(codes[chosen], return_inverse=True)[1]
    queries = sample(np.flatnonzero(np.bincount(levels)[levels] > 1), _QUERIES)
    distances, own_levels = np.zeros((len(queries), len(rows)), np.float32), levels.max() + 1
    columns = experiment.dataset.inputs.columns
    for index in sample(
        np.flatnonzero([column.name != name and column.kind != "text" for column in columns]), _COLUMNS
    ):
        cells = experiment.dataset.read(rows, np.array([index]))[:, 0]
        _, values, counts = np.unique(cells, return_inverse=True, return_counts=True)
        pairs = len(np.unique(values * own_levels + levels))
        if columns[index].kind == "category" and pairs <= 1.05 * len(counts):
            continue  # it names the same things, or finer ones, so it would recognise them trivially
        if columns[index].kind == "category":
            distances += (values[queries, None] != values) / np.float32(3)  # as two random ranks differ on average
        else:
            ranks = ((np.cumsum(counts) - counts / 2) / len(rows)).astype(np.float32)[values]
            distances += np.abs(ranks[queries, None] - ranks)
    if not distances.any():
        return 0.0, 1.0

    same, usual = levels[queries, None] == levels, distances.mean()
    distances[np.arange(len(queries)), queries], same[np.arange(len(queries)), queries] = np.inf, False
    nearest = distances == distances.min(axis=1, keepdims=True)
    recognised = (nearest & same).sum(axis=1) / nearest.sum(axis=1)
    within = np.where(same, distances, 0).sum(axis=1) / same.sum(axis=1)
    return float(recognised.mean()), float(np.median(within) / usual)


def _whole_levels(codes: np.ndarray) -> np.ndarray:
    """Positions of a sample in which rows still meet others of their level."""
    sizes = np.bincount(codes)
    levels = np.flatnonzero(sizes)
    per_level = min(len(codes) / len(levels), 10)
    return sample(np.flatnonzero(np.isin(codes, sample(levels, int(_ROWS / per_level)))), _ROWS)
