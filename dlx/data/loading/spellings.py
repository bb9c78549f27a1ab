"""When spellings that differ only in letter case are different things, as the genotypes AA, Aa and aa are."""

import re
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from ...tasks.task import labelled
from ..parsing.cells import Text, category_key, fold

_LEAST_ROWS, _LEAST_SHARE = 10, 0.02  # for a spelling to be common among those like it
_FALSE_ALARMS = 0.001
_INNER_CAPITAL = re.compile(r"[a-z]+[A-Z]")

SpellingGroups = list[dict[str, list[int]]]


def spelling_groups(text: Text) -> SpellingGroups:
    """For each category that is spelt in several ways: each spelling's positions among the values."""
    if len(set(map(str.casefold, map(str.strip, text.values)))) == len(text.values):
        return []
    groups: dict[str, dict[str, list[int]]] = {}
    for index, value in enumerate(text.values):
        groups.setdefault(category_key(value), {}).setdefault(value.strip(), []).append(index)
    return [group for group in groups.values() if len(group) > 1 and len(set(map(fold, group))) == 1]


def told_apart(text: Text, groups: SpellingGroups, y: np.ndarray) -> set[str]:
    """The common spellings of each category in which two of them have clearly different targets."""
    counts, apart = text.counts(), set[str]()
    for group in groups:
        sizes = {spelling: counts[positions].sum() for spelling, positions in group.items()}
        least = max(_LEAST_ROWS, _LEAST_SHARE * sum(sizes.values()))
        common = [spelling for spelling, size in sizes.items() if size >= least]
        if len(common) > 1 and _differ(
            [y[np.isin(text.codes, group[spelling]) & labelled(y)] for spelling in common], len(groups)
        ):
            apart.update(common)
    return apart


def _differ(samples: list[np.ndarray], tests: int) -> bool:
    """In their mean rank, or in their share of some class."""
    y, sizes = np.concatenate(samples), np.array(list(map(len, samples)))
    if not sizes.all():
        return False
    _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    if y.dtype.kind == "f":
        figures = (np.cumsum(counts) - counts / 2)[codes, None]
    else:
        figures = 1.0 * (codes[:, None] == np.argsort(-counts)[:20])
    means = np.add.reduceat(figures, np.cumsum(sizes) - sizes) / sizes[:, None]
    spread = figures.std(axis=0) * np.sqrt(1 / sizes - 1 / len(y))[:, None]
    critical = NormalDist().inv_cdf(1 - _FALSE_ALARMS / (2 * tests * means.size))
    return bool((np.abs(means - figures.mean(axis=0)) > critical * spread + 1e-12).any())


def alphabet(values: Sequence[str]) -> set[str]:
    """Where many letters come in both cases, the case is part of the label. Y and y, N and n are only sloppy."""
    paired = {value for value in values if len(value) == 1 and value != value.swapcase() and value.swapcase() in values}
    return paired if len(paired) >= 6 else set()


def notation(text: Text) -> set[str]:
    """Where several labels such as hid and hId are each about as common as their twin, the case is part of them."""
    groups: dict[str, dict[str, int]] = {}
    for value, count in zip(text.values, text.counts().tolist(), strict=True):
        groups.setdefault(value.strip().casefold(), {})[value.strip()] = count
    twins = [
        counts
        for counts in groups.values()
        if len(counts) > 1
        and 2 * min(counts.values()) >= max(counts.values())
        and any(map(_INNER_CAPITAL.match, counts))
    ]
    return {value for counts in twins for value in counts} if len(twins) >= 3 else set()
