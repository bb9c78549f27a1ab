"""Remedies for a network that could fit its rows better than training has got it to."""

import math
from collections.abc import Iterator
from functools import partial

from ...inspection.health import starts_soundly
from .capacity import with_layers
from .probe import ENOUGH_STEPS, Change, Probe, Situation, rounded

_probe = partial(Probe, "undertrained")
_USUAL_RATES = {"adam": 0.003, "muon": 0.003, "momentum": 0.03, "sgd": 0.3}
_DEEP = 5  # hidden layers


def probes(situation: Situation) -> Iterator[Probe]:
    config, training = situation.config, situation.config.training
    if training.optimizer in ("sgd", "momentum") or training.schedule == "constant":
        yield _probe(sound_training(situation), 4)
    yield from _longer(situation)
    rate, usual = training.learning_rate, _USUAL_RATES[training.optimizer]
    if rate < 5 * usual:
        higher = max(3 * rate, usual)
        yield _probe(_at_rate(higher), 1.5, (_at_rate(3 * higher),))
    if rate > usual / 10:
        lower = min(rate / 4, usual)
        yield _probe(_at_rate(lower), 1.5, (_at_rate(lower / 4),))
    if config.model.weights:
        return
    if not starts_soundly(config) and not config.model.zero_output:
        yield _probe({"model.initializer": "auto", "model.init_gain": 1.0}, 2)
    if config.data.normalize == "none":
        yield _probe({"data.normalize": "standard"}, 4)
    if config.data.normalize != "robust" and situation.numbers:
        yield _probe({"data.normalize": "robust"}, 0.7)
    if {"sigmoid", "tanh"} & set(config.activations):
        yield _probe({"model.activation": "relu", "model.initializer": "he", "model.init_gain": 1.0})
    if len(config.model.layers) > _DEEP:
        yield _probe(with_layers(config, [max(config.model.layers)] * 3), 2)
    if len(config.model.layers) > 2 or config.model.conv:
        yield _probe({"model.batch_norm": True}, 2)
    if (
        config.model.layers
        and training.optimizer == "adam"
        and not situation.some_member_has("training.optimizer", "muon")
    ):
        yield _probe(
            {"training.optimizer": "muon", "training.batch_size": min(situation.rows, max(256, situation.batch_size))},
            0.5,
        )


def sound_training(situation: Situation) -> Change:
    """An optimizer that nearly always works, for the network as it is."""
    config, rows = situation.config, situation.rows
    batch_size = min(max(situation.batch_size, 32), 128 if rows < 50_000 else 256, max(16, rows // 8))
    steps_run = situation.epochs_run * math.ceil(rows / situation.batch_size)
    steps = max(ENOUGH_STEPS // 2, min(steps_run, 10 * ENOUGH_STEPS))
    epochs = min(200, max(4, situation.epochs_for(steps, batch_size)))
    pixels = math.prod(situation.pixels or (0,)) * (not config.model.conv)
    widest = max([*config.model.layers, pixels // 2, 16])
    change: Change = {
        "training.optimizer": "adam",
        "training.learning_rate": rounded(min(0.02, 0.05 / math.sqrt(widest)) / (2 if situation.pixels else 1)),
        "training.schedule": "cosine",
        "training.warmup": 0.05,
        "training.batch_size": batch_size,
        "training.epochs": epochs,
        "training.eval_every": max(1, epochs // 40),
        "early_stopping.patience": None,
    }
    if not config.model.weights:
        if not 0.5 <= config.model.init_gain <= 1 or config.model.initializer in ("zeros", "normal"):
            change |= {"model.initializer": "auto", "model.init_gain": 1.0}
        if config.data.normalize == "none":
            change["data.normalize"] = "standard"
    return change


def _longer(situation: Situation) -> Iterator[Probe]:
    training, patience = situation.config.training, situation.config.early_stopping.patience
    waits = (patience or 0) * training.eval_every
    impatient = situation.stopped_early and waits < max(10, situation.epochs_for(300))
    if situation.stopped_early and not impatient:
        return
    # A schedule that has run down is most of the way there, so less is added to it.
    factor = 4 if training.schedule == "constant" else 2
    longer: Change = {
        "training.epochs": max(factor * situation.epochs_run, training.epochs, situation.epochs_for(ENOUGH_STEPS))
    }
    if patience is not None:
        longer["early_stopping.patience"] = max(10, 4 * patience if impatient else patience)
    yield _probe(longer, 3)


def _at_rate(rate: float) -> Change:
    return {"training.learning_rate": rounded(rate)}
