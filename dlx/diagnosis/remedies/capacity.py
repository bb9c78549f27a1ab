"""Remedies for a network that is too small or too constrained to fit its rows."""

from collections.abc import Iterator
from functools import partial

from ...config.config import Config
from ...engine.formulas.activations import ACTIVATIONS
from .probe import Change, Probe, Situation, rounded

_probe = partial(Probe, "high_bias")


def probes(situation: Situation) -> Iterator[Probe]:
    config, layers, regularizer = situation.config, situation.config.model.layers, situation.config.regularizer
    yield _probe(no_regularisation(config), 3)
    weaker: Change = {
        f"regularizer.{key}": rounded(getattr(regularizer, key) / 20) for key in ("l1", "l2", "weight_decay")
    }
    if min(config.keep_probs, default=1) < 0.8:
        weaker["regularizer.keep_prob"] = 0.9
    if regularizer.l1 or regularizer.l2 or "regularizer.keep_prob" in weaker:
        yield _probe(weaker, 1.5)
    if config.model.weights or config.model.conv:
        return

    width, depth = max(layers, default=0), min(max(2, len(layers)), 5)
    wider = max(64, min(4 * width, max(256, 2 * width)))
    if width < 1024:
        yield _probe(with_layers(config, [wider] * depth), 4, (with_layers(config, [256] * depth),) * (wider < 256))
    if 0 < len(layers) < 5:
        yield _probe(with_layers(config, [max(64, width)] * (depth + 1)), 1.5)
    if config.model.activation == "relu" and layers:
        yield _probe({"model.activation": "silu"}, 0.5)


def no_regularisation(config: Config) -> Change:
    off: Change = {f"regularizer.{key}": 0.0 for key in ("l1", "l2", "weight_decay")} | {"regularizer.keep_prob": 1.0}
    return off | {
        f"regularizer.augment.{key}": None if key == "flip" else 0.0 for key in config.regularizer.augment.active
    }


def with_layers(config: Config, sizes: list[int]) -> Change:
    change: Change = {"model.layers": sizes}
    if not config.activations or "linear" in config.activations:
        activation = next((name for name in config.activations if ACTIVATIONS[name].rectifier), "relu")
        change |= {"model.activation": activation, "model.initializer": "he"}
    return change
