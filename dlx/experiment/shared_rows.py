"""Which rows two runs have in common."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..config.config import Config
from ..data.rules import ReadingRules
from ..data.splitting.matching import RowKeys, matched
from ..errors import InputError
from ..store.run import Look, Run


def same_table(run: Run, config: Config, fingerprint: str, rules: ReadingRules) -> bool:
    """Whether a config's rows are numbered just as the run's are."""
    if run.record.fingerprints["train"] != fingerprint:
        return False
    settings = run.config().data
    in_same_order = run.schema().rules.part_order == rules.part_order or not Path(config.data.path).is_dir()
    return in_same_order and (settings.sheet, settings.header) == (config.data.sheet, config.data.header)


def positions(count: int, among: int) -> np.ndarray:
    """What `matched` gives for the same table."""
    return np.where(np.arange(count) < among, np.arange(count), -1)


def shared_rows(first: Run, second: Run, part: str) -> tuple[np.ndarray, np.ndarray]:
    """Where each row that is in this part of both runs lies within the first's part, and within the second's."""
    stored, prints = (
        [run.stored_split() for run in (first, second)],
        [run.record.fingerprints for run in (first, second)],
    )
    ours, theirs = (each.split.pooled().parts()[part] if each.split else np.zeros(0, np.intp) for each in stored)
    if part in prints[0] or part in prints[1]:  # a file of its own, whose rows are numbered after the main file's
        alike = prints[0].get(part) == prints[1].get(part) and len(ours) == len(theirs)
        return (np.arange(len(ours) * alike),) * 2
    if not same_table(first, second.config(), prints[1]["train"], second.schema().rules):
        old, new = stored[0].rows, stored[1].rows
        theirs = matched(old, new)[theirs] if old and new and _comparable(old, new) else theirs[:0]
    _, in_first, in_second = np.intersect1d(ours, theirs, return_indices=True)
    return in_first, in_second


def share_test_set(first: Run, second: Run) -> bool:
    """Whether a look at the second's test set was a look at most of the first's."""
    prints, split = first.record.fingerprints, first.stored_split().split
    if "test" in prints or not split:
        return prints.get("test", "") == second.record.fingerprints.get("test")
    return 2 * len(shared_rows(first, second, "test")[0]) > len(split.test)


def inherited_looks(run: Run, replaced: Sequence[Run]) -> list[Look]:
    """A look at a test set has been taken, whatever becomes of the run that took it."""
    looks: list[Look] = []
    for earlier in replaced:
        with suppress(InputError):  # a damaged run can be replaced too
            looks += earlier.record.all_looks if earlier.record.all_looks and share_test_set(run, earlier) else []
    return list(dict.fromkeys(looks))


def _comparable(old: RowKeys, new: RowKeys) -> bool:
    return {name.casefold() for name in old.key_columns} == {name.casefold() for name in new.key_columns}
