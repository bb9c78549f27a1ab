"""Which rows must stay together in a split, and the draw that each gets from what it holds."""

from typing import NamedTuple

import numpy as np

from ..dataset import Dataset, sample
from .identity import CODES, CellHashes, Repeats, mixed, repeats, uniform
from .near_copies import near_copies

_MANY_ROWS = 1000  # from here on, the parts' sizes and class shares matter more than keeping a common row together
_ALWAYS_TOGETHER = 5  # copies


class Draws(NamedTuple):
    """For each own row, its unit's."""

    chance: np.ndarray  # from [0, 1)
    label: np.ndarray


def copies(dataset: Dataset, cells: CellHashes, rows: np.ndarray, smallest_share: float) -> np.ndarray:
    """For each of these rows, the first of its copies: rows alike but for an ID, or nearly the same picture.

    A repeat is natural, and no copy, if chance would give it or if it is too common to keep in one part.
    """
    many = len(rows) >= _MANY_ROWS
    largest = max(_ALWAYS_TOGETHER, len(rows) * (smallest_share / 20 if many else 0.1))
    names = [name for name in cells.inputs if not cells.is_id(name)] or cells.inputs
    if dataset.inputs.image:
        found = repeats(mixed(near_copies(dataset.values, rows, int(largest)).astype(np.uint64)))
        together = found.sizes <= largest
    else:
        found = repeats(cells.keys(names)[rows])
        expected = _expected_copies(cells, names, rows[found.firsts])
        together = (found.sizes <= largest) & (expected < np.minimum(1, (found.sizes - 1) / 4))
    if many and (large := together & (found.sizes > _ALWAYS_TOGETHER)).any():
        together[large] = ~_crowd_a_class(dataset.task.strata(dataset.y[rows]), found, large, smallest_share)

    firsts = rows.copy()
    firsts[found.places[together.repeat(found.sizes)]] = rows[found.firsts[together]].repeat(found.sizes[together])
    return firsts


def _crowd_a_class(y: np.ndarray, found: Repeats, asked: np.ndarray, smallest_share: float) -> np.ndarray:
    """For each set of copies that is asked about: whether it alone could take a part's share of a class a fifth off."""
    sets, classes = np.arange(asked.sum()).repeat(found.sizes[asked]), y.max() + 1
    pairs, counts = np.unique(sets * classes + y[found.places[asked.repeat(found.sizes)]], return_counts=True)
    number, label = np.divmod(pairs, classes)
    return np.bincount(number, counts > np.maximum(_ALWAYS_TOGETHER, 0.3 * smallest_share * np.bincount(y)[label])) > 0


def _expected_copies(cells: CellHashes, names: list[str], rows: np.ndarray) -> np.ndarray:
    """Of each of these rows, if the columns were independent."""
    others = len(cells.columns[cells.label]) - 1
    expected = np.full(len(rows), float(others))
    for name in names:
        if not (expected > 0.01).any():
            break
        column = cells.columns[name]
        expected *= (np.bincount(column)[column[rows]] - 1) / others
    return expected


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
