"""dlx init: look at the data, and write a config for it."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..analysis.profile import ColumnProfile, profile_column
from ..analysis.recipe import Recipe, image_recipe, table_recipe
from ..config.loading import Overrides, load_config, parse_overrides, stem
from ..config.schema import Config
from ..config.writing import config_text
from ..data.builtin import TARGETS
from ..data.dataset import sample
from ..data.loading import open_training_source
from ..data.readers import images
from ..data.readers.columnar import ArrayTable
from ..data.readers.table import Table
from ..data.sources import part_sources
from ..errors import InputError, listing
from ..store import files
from .configuring import configured, in_memory
from .experiment import Experiment, prepare

_PROFILED_ROWS = 50_000
_IMAGE_SIDE = 32


@dataclass(frozen=True)
class Initialised:
    config: Path
    task: str
    target: str
    rows: int
    classes: dict[str, int]  # rows of each
    columns: list[ColumnProfile]
    image: tuple[int, int, int] | None
    warnings: list[str]

    def __fspath__(self) -> str:
        return os.fspath(self.config)


def init(
    data: Any,
    target: str | None = None,
    output: str | os.PathLike[str] | None = None,
    overrides: Overrides = (),
    *,
    force: bool = False,
) -> Initialised:
    """Write a commented config with the strong recipe. Data that is in memory is saved beside it."""
    path = Path(
        output or f"{'data' if in_memory(data) else stem(Path(data).resolve() if Path(data).is_dir() else data)}.yaml"
    )
    if not in_memory(data) and path.resolve() == Path(data).resolve():
        raise InputError(f"{path} is the data itself. Choose another -o.")
    files.refuse_overwrite(path, force)
    given = parse_overrides(overrides) | ({"data.target": target} if target else {})
    with configured(None, given, data) as config:
        experiment = prepare(_ready_to_read(config))
        if in_memory(data):
            copy = path.with_suffix(Path(config.data.path).suffix).resolve()
            files.refuse_overwrite(copy, force)
            with files.atomic(copy) as file:
                file.write(Path(config.data.path).read_bytes())
            given |= {"data.path": str(copy), "data.target": config.data.target}

    dataset, profiles = experiment.dataset, _profiles(experiment)
    recipe = _data_settings(experiment, profiles) | _recipe(experiment, profiles)
    values = {key: value for key, (value, _) in recipe.items()}
    dropped = list(dict.fromkeys([*config.data.drop, *values.pop("data.drop", [])]))
    written = load_config(experiment.config, values | given | {"data.drop": dropped})
    notes = [
        f"{'Dropped' if column.dropped else 'Check'} {column.name!r}: {column.note}."
        for column in profiles
        if column.note
    ]
    heading = "\n".join([f"Train with: dlx train {path.name}", *(" ".join(note.split()) for note in notes[:30])])
    shown = {*recipe, *(key for key in written.flat() if any(f"{key}.".startswith(f"{other}.") for other in given))}
    files.write_text(
        path, config_text(written, path.parent, heading, {k: why for k, (_, why) in recipe.items() if why}, shown)
    )

    names, y = dataset.target.classes, dataset.y[: dataset.own_rows]
    counts = dict(zip(names, np.bincount(y[y >= 0], minlength=len(names)).tolist(), strict=True)) if names else {}
    return Initialised(
        path, dataset.target.task, dataset.target.name, len(y), counts, profiles, dataset.inputs.image, dataset.warnings
    )


def _ready_to_read(config: Config) -> Config:
    opened = open_training_source(config.data, part_sources(config.data)["train"])
    named = config.data.target or config.data.path in TARGETS or isinstance(opened, ArrayTable)
    if isinstance(opened, Table) and not named:
        raise InputError(
            f"Name the column to predict with --target. {opened.label} has: {listing(map(repr, opened.names), 200)}."
        )
    if isinstance(opened, images.ImageFiles) and not config.data.image_size:
        return config.changed({"data.image_size": images.usual_size(opened.paths, _IMAGE_SIDE)})
    return config


def _profiles(experiment: Experiment) -> list[ColumnProfile]:
    """From the training rows, since what is dropped is a choice fitted to the data like any other."""
    dataset, split = experiment.dataset, experiment.split
    rows = sample(np.union1d(split.train, split.train_dev), _PROFILED_ROWS)
    y, classes = dataset.y[rows], len(dataset.target.classes)
    cells = (dataset.read(rows, np.array([index]))[:, 0] for index in range(len(dataset.inputs.columns)))
    profiles = [
        profile_column(column, own, y, classes) for column, own in zip(dataset.inputs.columns, cells, strict=True)
    ]
    if all(profile.dropped for profile in profiles):
        return [
            replace(profile, dropped=False, note=f"{profile.note}; kept, as no other input is left")
            for profile in profiles
        ]
    return profiles


def _data_settings(experiment: Experiment, profiles: list[ColumnProfile]) -> Recipe:
    data, target = experiment.resolved.data, experiment.dataset.target
    task = f"{len(target.classes)} classes" if target.classes else "a number"
    settings: Recipe = {"data.path": (data.path, ""), "data.task": (target.task, task)}
    if experiment.dataset.inputs.image:
        return settings | {"data.image_size": (data.image_size, "height, width"), "data.color": (data.color, "")}
    dropped = [profile.name for profile in profiles if profile.dropped]
    return settings | {"data.target": (target.name, ""), "data.drop": (dropped, "columns that are not inputs")}


def _recipe(experiment: Experiment, profiles: list[ColumnProfile]) -> Recipe:
    rows = len(experiment.split.train)
    if experiment.dataset.inputs.image:
        return image_recipe(rows, experiment.majority)
    kept = [column for column in profiles if not column.dropped]
    levels = [min(column.distinct, experiment.config.data.max_levels) for column in kept if column.kind == "category"]
    return table_recipe(rows, len(kept) - len(levels), sum(levels), experiment.majority)
