"""Which rows must stay together in a split, and the draw that each gets from what it holds."""

from typing import NamedTuple

import numpy as np

from ...errors import listing
from ..dataset import Dataset, sample
from .identity import CODES, CellHashes, Repeats, mixed, repeats, uniform
from .near_copies import near_copies

_MANY_ROWS = 1000  # from here on, the parts' sizes and class shares matter more than keeping a common row together
_ALWAYS_TOGETHER = 5  # copies
_BEYOND_CHANCE = 20  # times as many copies as it would give
_LEAST_COMPANY, _LEAST_DISTINCT = 3, 10  # sets of about that size; and rows, below which a table is just a lookup
_INFLATED_CLASS = 8  # times as many copies of a row as the other classes have
_INFLATED = 1.5  # rows for each distinct one


class Draws(NamedTuple):
    """For each own row, its unit's."""

    chance: np.ndarray  # from [0, 1)
    label: np.ndarray


def copies(dataset: Dataset, cells: CellHashes, rows: np.ndarray, smallest_share: float) -> np.ndarray:
    """For each of these rows, the first of its copies: rows alike but for an ID, or nearly the same picture.

    A repeat is natural, and no copy, if chance would give it or if it is one common row, too large for a part.
    """
    many = len(rows) >= _MANY_ROWS
    largest = max(_ALWAYS_TOGETHER, len(rows) * (smallest_share / 20 if many else 0.1))
    names = [name for name in cells.inputs if not cells.is_id(name)] or cells.inputs
    if dataset.inputs.image:
        found = repeats(mixed(near_copies(dataset.values, rows, int(largest)).astype(np.uint64)))
        together = found.sizes <= largest
    else:
        found = repeats(cells.keys(names)[rows])
        expected = _expected_copies(cells, names, rows[found.firsts], 1)
        together = (found.sizes <= largest) & (expected < np.minimum(1, (found.sizes - 1) / 4))
    if many and (large := together & (found.sizes > _ALWAYS_TOGETHER)).any():
        together[large] = ~_crowd_a_class(dataset.task.strata(dataset.y[rows]), found, large, smallest_share)
    if (~together & (found.sizes > _ALWAYS_TOGETHER)).any():
        together |= _repeated_on_purpose(dataset, cells, names, rows, found)
        together |= _of_an_inflated_class(dataset.task.strata(dataset.y[rows]), found)

    firsts = rows.copy()
    firsts[found.places[together.repeat(found.sizes)]] = rows[found.firsts[together]].repeat(found.sizes[together])
    return firsts


def _repeated_on_purpose(
    dataset: Dataset, cells: CellHashes, names: list[str], rows: np.ndarray, found: Repeats
) -> np.ndarray:
    """For each set of repeats: whether it looks like one of a table that was balanced, or weighted, by copying rows.

    Such a set has one label, is far larger than chance would make it, and has company. A blank row has none of that.
    """
    sizes, firsts = found.sizes, rows[found.firsts]
    if len(rows) - (sizes - 1).sum() < _LEAST_DISTINCT:
        return np.zeros(len(sizes), bool)
    y = dataset.y[rows[found.places]]
    agreeing = np.add.reduceat(y == dataset.y[firsts].repeat(sizes), np.cumsum(sizes) - sizes)
    alike = agreeing >= 0.9 * sizes
    suspect = alike & (sizes > _ALWAYS_TOGETHER)
    if not dataset.inputs.image:
        alike &= np.any([cells.columns[name][firsts] != cells.columns[names[0]][firsts] for name in names], axis=0)
        suspect &= alike & (sizes > _BEYOND_CHANCE * _expected_copies(cells, names, firsts, sizes))
    company = np.count_nonzero(suspect) - np.searchsorted(np.sort(sizes[suspect]), sizes / 4)
    strata, of_sets = dataset.task.strata(dataset.y[rows]), dataset.task.strata(dataset.y[firsts])

    def share_of_its_class(sets: np.ndarray) -> np.ndarray:
        return (np.bincount(of_sets, sizes * sets, strata.max() + 1) / np.maximum(1, np.bincount(strata)))[of_sets]

    sure = suspect & ((company >= _LEAST_COMPANY) | (share_of_its_class(suspect) > 0.9))
    return sure | (alike & (share_of_its_class(sure) > 0.5))  # so many copies make any repeat look like chance


def _of_an_inflated_class(y: np.ndarray, found: Repeats) -> np.ndarray:
    """For each set of repeats: whether it holds rows of a class whose typical row repeats far more than other classes'.

    That shows copying even in columns of so few values that chance might have given any one set.
    """
    counts, sets = np.bincount(y), np.arange(len(found.sizes)).repeat(found.sizes)
    pairs, copies = np.unique(sets * len(counts) + y[found.places], return_counts=True)
    of_set, label = np.divmod(pairs, len(counts))
    distinct = counts - np.bincount(label, copies - 1, len(counts))
    in_other_classes = (counts.sum() - counts) / np.maximum(1, distinct.sum() - distinct)  # copies of a row, on average
    is_many = (copies > _INFLATED_CLASS * in_other_classes[label]) & (in_other_classes[label] > 0)
    inflated = (np.bincount(label, is_many, len(counts)) > distinct / 2) & (distinct >= _LEAST_COMPANY)
    return np.bincount(of_set, inflated[label] & (copies > 1), len(found.sizes)) > 0


def _crowd_a_class(y: np.ndarray, found: Repeats, asked: np.ndarray, smallest_share: float) -> np.ndarray:
    """For each set of copies that is asked about: whether it alone could take a part's share of a class a fifth off."""
    sets, classes = np.arange(asked.sum()).repeat(found.sizes[asked]), y.max() + 1
    pairs, counts = np.unique(sets * classes + y[found.places[asked.repeat(found.sizes)]], return_counts=True)
    number, label = np.divmod(pairs, classes)
    return np.bincount(number, counts > np.maximum(_ALWAYS_TOGETHER, 0.3 * smallest_share * np.bincount(y)[label])) > 0


def _expected_copies(cells: CellHashes, names: list[str], rows: np.ndarray, known: np.ndarray | int) -> np.ndarray:
    """Of each of these rows among all the others, if the columns were independent. Its `known` copies are left out."""
    others = len(cells.columns[cells.label]) - known
    expected = np.ones(len(rows)) * others
    for name in names:
        if not (expected > 0.01).any():
            break
        column = cells.columns[name]
        expected *= (np.bincount(column)[column[rows]] - known) / others
    return expected


def copy_warnings(dataset: Dataset, units: np.ndarray, rows: np.ndarray) -> list[str]:
    """Where far fewer rows stand behind a class, or the table, than there seem to be."""
    if dataset.groups is not None or np.array_equal(units[rows], rows):
        return []
    task, strata = dataset.task, dataset.task.strata(dataset.y[rows])
    counts = np.bincount(strata)
    distinct = np.bincount(np.unique(units[rows] * len(counts) + strata) % len(counts))
    if not len(inflated := np.flatnonzero((counts > _INFLATED * distinct) & (counts > distinct + _LEAST_DISTINCT))):
        return []
    things = f"distinct {'images' if dataset.inputs.image else 'rows'} stand behind"
    if len(inflated) == np.count_nonzero(counts):
        found = f"{distinct.sum():,} {things} all {counts.sum():,}"
    else:
        found = listing((f"{distinct[at]:,} {things} the {counts[at]:,} of {task.show(at)!r}" for at in inflated), 3)
    return [f"Only {found}. The rest are copies or near-copies, which the split keeps together, and which add little."]


def draws(dataset: Dataset, cells: CellHashes, units: np.ndarray, group: str | None, seed: int) -> Draws:
    """They depend on a unit's own rows alone, so no edit elsewhere in the file changes them."""
    keys, units, y = cells.keys(cells.inputs), units[: dataset.own_rows], dataset.y[: dataset.own_rows]
    chance, labels = uniform(keys, seed), cells.columns[cells.label]
    in_units = np.zeros(len(units), bool)
    followers = np.flatnonzero(units != np.arange(len(units)))
    in_units[followers] = in_units[units[followers]] = True

    # Natural repeats cannot be told apart but by their labels, so they are spread evenly over the range.
    if len(natural := (places := repeats(keys).places)[~in_units[places]]):
        labelled = mixed(keys[natural] + labels[natural])
        spread, alike = uniform(labelled, seed), repeats(labelled)
        spread[alike.places] = (alike.before + spread[alike.places]) / alike.sizes.repeat(alike.sizes)
        chance[natural] = spread

    if len(members := np.flatnonzero(in_units)):
        members = members[np.lexsort((labels[members], keys[members], units[members]))]
        starts = np.flatnonzero(np.diff(units[members], prepend=-1))
        leaders = members[starts].repeat(np.diff(starts, append=len(members)))
        y = y.copy()
        y[members], chance[members] = y[leaders], chance[leaders]
        if group:  # by its name, so that it stays put as it gains rows
            by_name = uniform(cells.columns[group][members].astype(np.uint64), seed)
            chance[members] = (by_name + chance[members] / CODES**2) % 1
    return Draws(chance, y)


def repeats_are_natural(dataset: Dataset, rows: np.ndarray, twins: float) -> bool:
    """Whether columns with so few values would, by chance, give a row about this many identical `twins`."""
    if dataset.inputs.image:
        return False
    chance = float(len(rows))
    for column in dataset.read(sample(rows, max(200, 2**20 // dataset.values.shape[1]))).T:
        counts = np.unique(column, return_counts=True)[1]
        chance *= float(counts @ (counts - 1)) / max(1, len(column) * (len(column) - 1))
    return chance >= min(twins / 4, 1)
