"""Remedies for images: another kind of network, more of each image, or more images made from those there are."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from ...data.readers.images import sample_sizes
from ...pretrained import weights
from ...recipes.image_choices import left_and_right_matter
from ...recipes.images import PRETRAINED, convolution_recipe, pretrained_recipe
from ...recipes.tables import settings_of
from .capacity import no_regularisation
from .probe import Change, Probe, Situation

_probe = partial(Probe, "high_bias")
_SECONDS_TO_DECODE, _SECONDS_TO_DESCRIBE = 1e-3, 0.045  # for one image; the second at a side of 224
_LEAST_SIDE, _MOST_SIDE = 16, 64  # for a pretrained model to make anything of; to enlarge from
_AFRESH: Change = {
    "model.initializer": "auto",
    "model.init_gain": 1.0,
    "model.input_scaling": 0.0,
    "model.variants": [],
}


def probes(situation: Situation) -> Iterator[Probe]:
    config, dataset = situation.config, situation.experiment.dataset
    if situation.pixels:
        yield from _augmentation(situation, colour=situation.pixels[2] == 3)
    if config.model.weights or not dataset.inputs.image:
        return
    if not (image := situation.pixels):
        if config.data.pretrained_side < 224 and config.data.pretrained == PRETRAINED:
            yield _probe({"data.pretrained_side": 224}, 2, reading_seconds=_SECONDS_TO_DESCRIBE * len(dataset.y))
        return

    plain = no_regularisation(config) | _AFRESH | {"training.optimizer": "adam", "data.normalize": "standard"}
    if config.model.conv:
        yield _probe({"model.conv": [[2 * channels for channels in stage] for stage in config.model.conv]}, 2)
    elif min(image[:2]) >= 4:
        recipe = settings_of(convolution_recipe(situation.rows, image, situation.task))
        yield _probe(
            plain | recipe | {"model.activation": "relu"}, 8, name="a convolutional network", whole_recipe=True
        )
    if (
        dataset.files
        and max(image[:2]) <= _MOST_SIDE
        and np.median(sample_sizes(dataset.files)) >= 1.5 * max(image[:2])
    ):
        yield _probe(
            {"data.image_size": [3 * side // 2 for side in image[:2]]},
            reading_seconds=_SECONDS_TO_DECODE * len(dataset.y),
        )
    if min(image[:2]) >= _LEAST_SIDE and dataset.values.dtype == np.uint8:
        change: Change = plain | {"model.conv": [], "model.batch_norm": False}
        change |= settings_of(pretrained_recipe(situation.rows, situation.task))
        seconds = _SECONDS_TO_DESCRIBE * math.pow(change["data.pretrained_side"] / 224, 2) * len(dataset.y)
        lacking, name = weights.why_not_at_hand(PRETRAINED, "image"), "a pretrained model's features"
        yield _probe(change, 8, name=name, reading_seconds=seconds, lacking=lacking, whole_recipe=True)


def _augmentation(situation: Situation, colour: bool) -> Iterator[Probe]:
    augment = situation.config.regularizer.augment
    kinds: list[Change] = [{"shift": 0.05, "rotate": 8, "zoom": 0.05}, {"shift": 0.12, "rotate": 20, "zoom": 0.1}]
    kinds += [{"rgb_shift": 0.2, "pca_color": 0.2}] * colour
    for settings in kinds:
        stronger = {f"regularizer.augment.{key}": max(value, getattr(augment, key)) for key, value in settings.items()}
        yield Probe("high_variance", stronger, 2.5)
    if not augment.flip:
        yield Probe("high_variance", {"regularizer.augment.flip": "horizontal"}, 2.5)
    elif augment.flip == "vertical" or not situation.task.counts_mistakes:
        yield _probe({"regularizer.augment.flip": None}, name="no mirroring")
    elif left_and_right_matter(situation.experiment):
        yield _probe({"regularizer.augment.flip": None}, 8, name="no mirroring", foreseen=True)
