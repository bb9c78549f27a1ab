"""Starting from given weights, without judging the model on rows that those weights were trained on."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..config.config import Config
from ..data.dataset import Dataset
from ..data.deriving.settings import with_settings
from ..data.readers.arrays import read_npz
from ..data.readers.opening import existing
from ..data.splitting.copies import repeats_are_natural
from ..data.splitting.identity import hashes_of
from ..data.splitting.splits import Split, subset
from ..errors import InputError
from ..model.members.network import NetworkMember
from ..store.directory import open_run
from ..store.run import MODEL, Run
from ..tasks.task import labelled
from ..training.starts import COLD, WarmStart
from .shared_rows import same_table


def earlier_run(config: Config) -> Run | None:
    """The run that model.weights names, be it as a directory or as its model.npz."""
    if config.model.weights is None:
        return None
    path = existing(config.model.weights)
    if path.name == MODEL and path.with_name("run.json").exists():
        path = path.parent
    return open_run(path) if path.is_dir() else None


def weights_file(config: Config) -> str | None:
    return str(run.dev_model_file) if (run := earlier_run(config)) else config.model.weights


def load_start(config: Config) -> WarmStart:
    if run := earlier_run(config):
        model = run.dev_model()
        networks = [member for member in model.members if isinstance(member, NetworkMember)]
        if not networks:
            raise InputError(f"model.weights: {run.path} has only trees, so there are no weights to start from.")
        encoders = [network.encoder for network in networks]
        return WarmStart([network.arrays() for network in networks], encoders, model.task, model.inputs)
    return WarmStart([read_npz(Path(config.model.weights))]) if config.model.weights else COLD


def require_same_inputs(config: Config, start: WarmStart) -> None:
    """A model that trains on brings its own stand-ins and formulas, since its weights were fitted to them."""
    if not (inputs := start.inputs):
        return
    formulas = {formula.name: formula.text for formula in inputs.formulas}
    if config.data.derived not in ({}, formulas):
        key = "data.derived"
    elif with_settings(inputs, config.data).columns != inputs.columns:
        key = "data.missing"
    else:
        return
    raise InputError(f"model.weights: that run had another {key}. Remove {key} to keep its own, or train from scratch.")


def protect_split(
    split: Split, dataset: Dataset, config: Config, fingerprints: dict[str, str], earlier: Run, was: np.ndarray | None
) -> Split:
    """Move every row that the earlier run trained on into train. `was` has each own row's number there, if known."""
    known = earlier.record.fingerprints
    same_rows = same_table(earlier, config, fingerprints["train"], earlier.schema().rules)  # it reads by those
    same_steering = not {"split.group", "split.group_trim", "split.time"} & config.differences(earlier.config()).keys()
    same_parts = all(known.get(part) == fingerprints.get(part) for part in ("dev", "test"))
    before = earlier.stored_split().split or earlier.split()
    if same_rows and same_steering and same_parts:
        if before.folds not in (1, config.split.folds):
            raise InputError(
                f"model.weights: the members of {earlier.path} took turns on every train and dev row. "
                f"Set split.folds={before.folds} so that each keeps its own fold, or set data.dev_path to other rows."
            )
        if (
            len(before.units) == len(dataset.y)
            and labelled(dataset.y[np.concatenate([*before.parts().values()])]).all()
        ):
            if not np.array_equal(before.train, split.train):
                dataset.warnings.append(f"Kept the split of {earlier.path}, so that none of its training rows judge.")
            return replace(before, units=split.units)

    judged = np.concatenate([split.train_dev, split.dev, split.test])
    cut = judged[judged < dataset.own_rows]  # a supplied dev set is the user's own choice
    spare = cut[:0]  # rows in train that could judge in place of those that move
    if same_rows:
        trained = cut[np.isin(cut, earlier.split().train)]
    elif was is not None and repeats_are_natural(dataset, split.train, twins=4):
        trained = cut[np.isin(was[cut], earlier.split().train)]  # a row that only looks the same is another one
        lone = split.train[np.bincount(split.units)[split.units[split.train]] == 1]
        spare = lone[~np.isin(was[lone], earlier.split().train)]
    else:
        recognised = np.zeros(len(cut), bool) if was is None else np.isin(was[cut], earlier.split().train)
        trained = cut[
            recognised | np.isin(hashes_of(dataset, cut, dataset.reader(dataset.inputs)), earlier.trained_hashes())
        ]
    trained = cut[np.isin(split.units[cut], split.units[trained])]
    if not len(trained):
        return split
    rest = [np.setdiff1d(rows, trained) for rows in (split.train_dev, split.dev, split.test)]
    for index, rows in enumerate((split.train_dev, split.dev, split.test)):
        if dataset.times is None and (lost := min(len(rows) - len(rest[index]), len(spare) // 2)):
            instead = subset(dataset, replace(split, train=spare), lost, config.split.seed).train
            rest[index], spare = np.union1d(rest[index], instead), np.setdiff1d(spare, instead)
    if not len(rest[1]):
        raise InputError(f"model.weights: {earlier.path} trained on every dev row. Set data.dev_path to other rows.")
    dataset.warnings.append(
        f"Moved {len(trained):,} rows into train, because the starting weights were trained on them."
    )
    return Split(
        np.setdiff1d(np.union1d(split.train, trained), np.concatenate(rest)), rest[0], rest[1], rest[2], split.units
    )
