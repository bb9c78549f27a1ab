"""Remedies in how a table's columns and its target reach the network."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...data.dataset import sample
from ...data.encoding.transforms.target_statistics import MANY_LEVELS
from ...pretrained import weights
from ...recipes.suggestion import column_profiles
from ...recipes.tables import MOST_EMBEDDED
from .probe import Change, Probe, Situation

_probe = partial(Probe, "high_bias")
_SECONDS_A_CELL, _SECONDS_A_WORD = 2e-7, 1e-4  # to read; for a pretrained model to describe


def probes(situation: Situation) -> Iterator[Probe]:
    config, dataset = situation.config, situation.experiment.dataset
    yield from _of_the_target(situation)
    if config.model.weights or dataset.inputs.image:
        return
    if 0 < situation.numbers <= MOST_EMBEDDED and config.model.layers:
        if not situation.some_member_has("model.embedding", "bins") and not config.model.variants:
            yield _probe({"data.bins": 32, "model.embedding": "bins"}, 1.5)
        if not situation.some_member_has("model.embedding", "cosines") and not config.model.variants:
            yield _probe(
                {"model.embedding": "cosines"}, 1, ({"model.embedding": "cosines", "model.embedding_frequency": 0.5},)
            )
    elif 0 < situation.numbers <= MOST_EMBEDDED and not config.data.bins:
        yield _probe({"data.bins": 16}, 1.5)
    if not config.model.input_scaling and dataset.inputs.width > 3:
        yield Probe("high_variance", {"model.input_scaling": 30.0}, 1.5)  # it learns to ignore the noisy ones
    if any(len(column.levels) > MANY_LEVELS for column in dataset.inputs.columns):
        yield _probe({"data.target_statistics": True}, 2)
    yield from _other_readings(situation)


def _of_the_target(situation: Situation) -> Iterator[Probe]:
    config, experiment = situation.config, situation.experiment
    y = experiment.dataset.y[sample(experiment.split.train, 20_000)]
    for change, prior in experiment.dataset.task.remedies(config, experiment.metric.name, y):
        yield _probe(change, prior)


def _other_readings(situation: Situation) -> Iterator[Probe]:
    data, dataset = situation.config.data, situation.experiment.dataset
    profiles, reading = column_profiles(situation.experiment), _SECONDS_A_CELL * dataset.values.size
    for key in ("data.categorical", "data.text", "data.tags"):
        known = situation.config.get(key)
        if names := [profile.name for profile in profiles if profile.read_as == key and profile.name not in known]:
            change: Change = {key: [*known, *names]}
            change |= {"data.target_statistics": True} if key == "data.categorical" else {}
            yield _probe(change, 4, reading_seconds=reading)
    if dataset.inputs.texts and data.text_encoder == "words":
        seconds = reading + _SECONDS_A_WORD * np.nansum(dataset.values[:, list(dataset.inputs.texts)])
        yield _probe(
            {"data.text_encoder": "minilm"}, 4, (), "", float(seconds), weights.why_not_at_hand("minilm", "text")
        )
