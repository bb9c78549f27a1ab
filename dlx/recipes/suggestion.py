"""The settings that suit some data: which columns to use, and the recipe at its size."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..config.config import Config
from ..config.loading import load_config
from ..data.dataset import sample
from ..data.encoding.statistics import TrainingRows
from ..data.encoding.transforms.target_statistics import MANY_LEVELS
from ..data.readers.images import sample_sizes
from ..experiment.experiment import Experiment
from ..experiment.folding import why_no_folds
from ..pretrained import weights
from .clock import clock_settings
from .image_choices import crop_and_flip
from .images import PRETRAINED, convolution_recipe, pretrained_recipe
from .profiles import ColumnProfile, profile_column
from .tables import Recipe, TableSize, settings_of, table_recipe

_PROFILED_ROWS = 50_000
_MOST_FOLDS = 8
_SMALL_SIDE = 64
_RARE = 0.1  # share of the rows
_READINGS = {
    "data.categorical": "whole numbers that are codes",
    "data.text": "free text, read as words and pairs",
    "data.tags": "lists, such as drama;crime",
}


def suggested_config(
    experiment: Experiment, profiles: list[ColumnProfile], given: Mapping[str, Any], choose_metric: bool = True
) -> tuple[Config, Recipe]:
    """The recipe with the `given` settings over it, and the recipe itself."""
    config, metric = experiment.config, metric_settings(experiment) if choose_metric else {}
    pretrained = bool(given["data.pretrained"]) if "data.pretrained" in given else None
    recipe = (
        _data_settings(experiment, profiles)
        | metric
        | _recipe(experiment, config.changed(settings_of(metric)), profiles, pretrained)
    )
    # The user's own count of members, or their own starting weights, take the place of the team.
    folds, members = given.get("split.folds", 1), len(recipe.get("model.variants", ((), ""))[0])
    if given.keys() & {"model.ensemble", "model.variants", "model.weights"} or folds not in (1, members):
        recipe = {key: entry for key, entry in recipe.items() if key not in ("model.variants", "split.folds")}
    values = settings_of(recipe)
    lists = {key: list(dict.fromkeys([*config.get(key), *values.get(key, [])])) for key in ("data.drop", *_READINGS)}
    return load_config(load_config(config, values), {**given, **lists}), recipe


def column_profiles(experiment: Experiment) -> list[ColumnProfile]:
    """From the training rows, since what is dropped is a choice fitted to the data like any other."""
    dataset, split = experiment.dataset, experiment.split
    rows = TrainingRows(dataset, sample(np.union1d(split.train, split.train_dev), _PROFILED_ROWS))
    apart = np.sort(np.unique(split.units[rows.rows], return_index=True)[1])

    def profile_of(index: int, among_codes: bool = False) -> ColumnProfile:
        cells = dataset.read(rows.rows, np.array([index]))[:, 0]
        return profile_column(dataset.inputs.columns[index], rows, cells, apart, among_codes)

    profiles = list(map(profile_of, range(len(dataset.inputs.columns))))
    if sum(profile.read_as == "data.categorical" for profile in profiles) > 1:
        profiles = [profile_of(at, True) if each.kind == "number" else each for at, each in enumerate(profiles)]
    # That the time tells the target is why the split is by time. What only formulas use is dropped already.
    settled = {
        *experiment.config.split.time_columns,
        *(each.name for each in dataset.inputs.columns if each.formulas_only),
    }
    profiles = [
        replace(profile, dropped=False, note="", read_as="", may_leak=False) if profile.name in settled else profile
        for profile in profiles
    ]
    if all(profile.dropped for profile in profiles):
        return [
            replace(profile, dropped=False, note=f"{profile.note}; kept, as no other input is left")
            for profile in profiles
        ]
    return profiles


def metric_settings(experiment: Experiment) -> Recipe:
    """With a rare class, the error rate mostly rewards ignoring it. Any choice that the user made stands."""
    config, dataset, split = experiment.config, experiment.dataset, experiment.split
    positive = dataset.task.default_positive(*dataset.own_labels)
    if positive is None or config.metric.name != "auto" or config.training.class_weight == "balanced":
        return {}
    share, rare = dataset.task.share_of(positive, *dataset.own_labels), dataset.task.show(positive)
    parts = [rows for rows in (split.train, split.train_dev, split.dev) if len(rows)]
    scorable = all(len(np.unique(dataset.y[rows])) == 2 for rows in parts)
    if share >= _RARE or not scorable:
        return {}
    why = f"only {share:.1%} of the rows{' by weight' * (dataset.weights is not None)} are {rare!r}"
    return {
        "metric.name": ("average_precision", f"{why}, so the error rate would mostly reward ignoring them"),
        "metric.positive": (dataset.task.show(experiment.metric.positive), "the class to find"),
    }


def _data_settings(experiment: Experiment, profiles: list[ColumnProfile]) -> Recipe:
    data, task = experiment.resolved.data, experiment.dataset.task
    settings: Recipe = {"data.path": (data.path, ""), "data.task": (task.kind, task.summary)}
    if experiment.dataset.inputs.image:
        settings |= {"data.image_size": (data.image_size, "height, width"), "data.color": (data.color, "")}
        return settings | (
            {"data.image_fit": ("crop", "so that proportions are kept")} if data.image_fit == "crop" else {}
        )
    dropped = [profile.name for profile in profiles if profile.dropped]
    settings |= {"data.target": (task.target, ""), "data.drop": (dropped, "columns that are not inputs")}
    for key, why in _READINGS.items():
        if names := [profile.name for profile in profiles if profile.read_as == key]:
            settings[key] = (names, why)
    return settings | clock_settings(experiment, dropped)


def _recipe(experiment: Experiment, config: Config, profiles: list[ColumnProfile], pretrained: bool | None) -> Recipe:
    """`pretrained` is the user's own choice, if they made one."""
    dataset = experiment.dataset
    if image := dataset.inputs.image:
        rows = len(experiment.split.train)
        if pretrained or (pretrained is None and _suits_pretraining(experiment) and weights.is_installed()):
            whole: Recipe = {"data.image_fit": ("stretch", "the report shows the whole picture, as the model sees it")}
            return pretrained_recipe(rows, dataset.task) | (whole if dataset.inputs.cropped else {})
        return convolution_recipe(rows, image, dataset.task) | crop_and_flip(experiment)
    for_task = dataset.task.suggested_settings(config, dataset.y[experiment.split.train])
    return table_recipe(table_size(experiment, profiles)) | for_task


def table_size(experiment: Experiment, profiles: list[ColumnProfile] | None = None) -> TableSize:
    """Of the columns as they are read now, or as the profiles would have them."""
    dataset, parts, config = experiment.dataset, experiment.parts, experiment.config
    columns = [(column.kind, len(column.levels)) for column in dataset.inputs.columns]
    if profiles is not None:
        columns = [(profile.kind, profile.distinct) for profile in profiles if not profile.dropped]
    levels = [count for kind, count in columns if kind == "category"]
    may_fold = not config.split.time and not why_no_folds(config, parts, experiment.fingerprints, _MOST_FOLDS)
    return TableSize(
        rows=len(parts.train) + len(parts.dev) * may_fold,
        numbers=sum(kind in ("number", "date") for kind, _ in columns),
        levels=sum(min(count, 2 * MANY_LEVELS) for count in levels),
        many_levels=max(levels, default=0) > MANY_LEVELS,
        may_fold=may_fold,
        outputs=dataset.task.objective.outputs,
    )


def image_notes(experiment: Experiment, chosen: Config) -> list[str]:
    """How the images will be seen, and what a pretrained model would give where the recipe does without."""
    if not (image := experiment.dataset.inputs.image):
        return []
    if chosen.data.pretrained:
        return [f"A small network will learn from what the pretrained {chosen.data.pretrained} sees in each image."]
    notes = [f"The network will learn from the pixels, at {image[0]}×{image[1]}."]
    if not (_suits_pretraining(experiment) or image[2] == 3):
        return notes
    how = (
        f"set data.pretrained={PRETRAINED} when you run dlx init"
        if weights.is_installed()
        else "install dlx's pretrained extra, and run dlx init again"
    )
    better = "On photographs a pretrained model usually makes a fraction of this network's mistakes."
    return [*notes, f"{better} To use one, {how}."]


def _suits_pretraining(experiment: Experiment) -> bool:
    """Small images would have to be blown up, which takes far longer than training on them."""
    dataset, config = experiment.dataset, experiment.config
    if not dataset.files or dataset.inputs.deep or config.model.conv or config.regularizer.augment.active:
        return False
    return bool(np.median(sample_sizes(dataset.files).min(axis=1)) > _SMALL_SIDE)
