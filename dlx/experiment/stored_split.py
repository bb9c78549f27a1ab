"""split.npz: a run's parts, how its rows can be recognised again, and the rules that its data is read by."""

from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from ..config.schema import Config
from ..data.matching import RowKeys
from ..data.rules import Rules
from ..data.splits import Split
from ..store import files
from ..store.run import SPLIT, Run

_FIRST_RELEASE = "0.1.0"


@dataclass(frozen=True)
class StoredSplit:
    split: Split | None  # format 1 stored it only once a training had finished
    rows: RowKeys | None  # format 1 had none
    rules: Rules


def read_split(run: Run) -> StoredSplit:
    if not (run / SPLIT).exists() and run.record.versions.get("dlx") == _FIRST_RELEASE:
        return StoredSplit(None, None, Rules(format_1=True))
    with files.reading(run / SPLIT):
        values = files.read_bundle(run / SPLIT)
        rows = RowKeys(*(values[field.name] for field in fields(RowKeys))) if "keys" in values else None
        split = Split(*(values[field.name] for field in fields(Split)))
        return StoredSplit(split, rows, Rules(**values.get("rules", {"format_1": True})))


def write_split(run: Run, split: Split, rows: RowKeys | None, rules: Rules, **more: np.ndarray) -> None:
    values: dict[str, Any] = split.parts() | {"units": split.units, "rules": asdict(rules)}
    files.write_bundle(run / SPLIT, values | (vars(rows) if rows else {}) | more)


def own_config(run: Run) -> Config:
    """The run's config, in a form that gives its split again.

    Format 1 dealt rows by their positions, and the run that a split was taken from may since have gone.
    """
    config = run.config()
    if config.split.like or read_split(run).rules.format_1:
        return config.changed({"split.like": str(run.path.resolve())})
    return config
