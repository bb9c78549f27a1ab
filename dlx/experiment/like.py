"""`split.like`: rows that an earlier run knew keep their parts."""

import numpy as np

from ..data.dataset import Dataset
from ..data.splitting.splits import PARTS, Split
from ..errors import InputError
from ..store.run import Run

_UNUSED = -1
_DEV, _TEST = PARTS.index("dev"), PARTS.index("test")


def like_split(
    fresh: Split, dataset: Dataset, supplied: list[str], earlier: Run, before: Split, was: np.ndarray
) -> Split:
    """`was` is each own row's number in the earlier run, or −1. A new row goes where `fresh` or its known unit is."""
    part, count = _part_numbers(fresh), dataset.own_rows
    known = np.append(_part_numbers(before), _UNUSED)[was]
    for name, number in (("dev", _DEV), ("test", _TEST)):
        if name in supplied or name in earlier.record.fingerprints:  # that part is another file's
            known[known == number] = _UNUSED
    known[part[:count] == _UNUSED] = _UNUSED
    if (known == _UNUSED).all():
        raise InputError(
            f"split.like: {earlier.path} knew none of these rows. Name another run, or remove the setting."
        )

    units, kept = fresh.units[:count], known != _UNUSED
    of_unit = np.full(count, len(PARTS))
    np.minimum.at(of_unit, units[kept], known[kept])  # train comes first
    follows = (of_unit[units] < len(PARTS)) & (part[:count] != _UNUSED)
    part[:count] = np.where(kept, known, np.where(follows, of_unit[units], part[:count]))
    if dataset.groups is not None and (straddling := len(np.unique(units[kept & (known != of_unit[units])]))):
        dataset.warnings.append(
            f"split.like keeps the parts of {earlier.path}, which cut through {straddling:,} groups. "
            "To keep groups whole, remove split.like."
        )
    train, train_dev, dev, test = (np.flatnonzero(part == number) for number in range(len(PARTS)))
    if not len(train) or not len(dev):
        raise InputError(
            f"split.like: of the rows of {earlier.path} that are left, none is in {'dev' if len(train) else 'train'}."
        )
    return Split(train, train_dev, dev, test, fresh.units)


def _part_numbers(split: Split) -> np.ndarray:
    numbers = np.full(len(split.units), _UNUSED)
    for number, rows in enumerate(split.parts().values()):
        numbers[rows] = number
    return numbers
