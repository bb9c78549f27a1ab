"""The settings that suit some data: which columns to use, and the recipe at its size."""

from dataclasses import replace

import numpy as np

from ..data.dataset import sample
from ..experiment.experiment import Experiment
from .profile import ColumnProfile, profile_column
from .recipe import Recipe, image_recipe, table_recipe

_PROFILED_ROWS = 50_000
_RARE = 0.1  # share of the rows


def suggested_settings(experiment: Experiment, profiles: list[ColumnProfile]) -> Recipe:
    return _data_settings(experiment, profiles) | metric_settings(experiment) | _recipe(experiment, profiles)


def column_profiles(experiment: Experiment) -> list[ColumnProfile]:
    """From the training rows, since what is dropped is a choice fitted to the data like any other."""
    dataset, split = experiment.dataset, experiment.split
    rows = sample(np.union1d(split.train, split.train_dev), _PROFILED_ROWS)
    y, classes = dataset.y[rows], len(dataset.target.classes)
    cells = (dataset.read(rows, np.array([index]))[:, 0] for index in range(len(dataset.inputs.columns)))
    profiles = [
        profile_column(column, own, y, classes) for column, own in zip(dataset.inputs.columns, cells, strict=True)
    ]
    # That the time tells the target is why the split is by time.
    profiles = [
        replace(own, dropped=False, note="") if own.name == experiment.config.split.time else own for own in profiles
    ]
    if all(profile.dropped for profile in profiles):
        return [
            replace(profile, dropped=False, note=f"{profile.note}; kept, as no other input is left")
            for profile in profiles
        ]
    return profiles


def metric_settings(experiment: Experiment) -> Recipe:
    """With a rare class, the error rate mostly rewards ignoring it. Any choice that the user made stands."""
    config, dataset, split, positive = (
        experiment.config,
        experiment.dataset,
        experiment.split,
        experiment.metric.positive,
    )
    if len(dataset.target.classes) != 2 or config.metric.name != "auto" or config.training.class_weight == "balanced":
        return {}
    counts = np.bincount(dataset.y[: dataset.own_rows] + 1, minlength=3)[1:]  # less the rows with no label
    parts = [rows for rows in (split.train, split.train_dev, split.dev) if len(rows)]
    scorable = all(len(np.unique(dataset.y[rows])) == 2 for rows in parts)
    if positive is None or counts.min() >= _RARE * counts.sum() or not scorable:
        return {}
    why = f"only {counts.min() / counts.sum():.1%} of the rows are {dataset.target.classes[counts.argmin()]!r}"
    return {
        "metric.name": ("average_precision", f"{why}, so the error rate would mostly reward ignoring them"),
        "metric.positive": (dataset.target.classes[positive], "the class to find"),
    }


def _data_settings(experiment: Experiment, profiles: list[ColumnProfile]) -> Recipe:
    data, target = experiment.resolved.data, experiment.dataset.target
    task = f"{len(target.classes)} classes" if target.classes else "a number"
    settings: Recipe = {"data.path": (data.path, ""), "data.task": (target.task, task)}
    if experiment.dataset.inputs.image:
        return settings | {"data.image_size": (data.image_size, "height, width"), "data.color": (data.color, "")}
    dropped = [profile.name for profile in profiles if profile.dropped]
    settings |= {"data.target": (target.name, ""), "data.drop": (dropped, "columns that are not inputs")}
    if not target.classes and experiment.dataset.y[experiment.split.train].min() >= 0:
        settings["model.min_prediction"] = (0.0, "no training row is below 0; remove this if a new one could be")
    return settings


def _recipe(experiment: Experiment, profiles: list[ColumnProfile]) -> Recipe:
    rows = len(experiment.split.train)
    if experiment.dataset.inputs.image:
        return image_recipe(rows, experiment.majority)
    kept = [column for column in profiles if not column.dropped]
    levels = [min(column.distinct, experiment.config.data.max_levels) for column in kept if column.kind == "category"]
    return table_recipe(rows, len(kept) - len(levels), sum(levels), experiment.majority)
