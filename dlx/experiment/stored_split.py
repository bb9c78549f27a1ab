"""split.npz: a run's parts, how its rows can be recognised again, and the rules that its data is read by."""

from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from ..config.schema import Config
from ..data.matching import RowKeys
from ..data.rules import Rules
from ..data.splits import Split
from ..store import files
from ..store.run import SPLIT, Run, split_of

_FIRST_RELEASE = "0.1.0"
_JUDGED_BY_ERROR = (_FIRST_RELEASE, "0.2.0")  # whatever their class weights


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
        return StoredSplit(
            split_of(values), rows, Rules(**{"format_2": True} | values.get("rules", {"format_1": True}))
        )


def write_split(run: Run, split: Split, rows: RowKeys | None, rules: Rules, **more: np.ndarray) -> None:
    values: dict[str, Any] = split.parts() | {"units": split.units, "rules": asdict(rules)}
    values |= {} if split.fold is None else {"fold": split.fold}
    files.write_bundle(run / SPLIT, values | (vars(rows) if rows else {}) | more)


def own_config(run: Run) -> Config:
    """The run's config, in a form that gives its split and its metric again.

    Format 1 dealt rows by their positions, and the run that a split was taken from may since have gone.
    """
    config = run.config()
    if run.record.versions.get("dlx") in _JUDGED_BY_ERROR and config.training.class_weight == "balanced":
        config = config.changed({"metric.name": "error"})
    if config.split.like or read_split(run).rules.format_1:
        return config.changed({"split.like": str(run.path.resolve())})
    return config
