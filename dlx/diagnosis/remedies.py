"""The changes worth trying on a config. Each is bold, since a timid one cannot rescue a config that is far off."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..config.schema import Config
from ..engine.activations import ACTIVATIONS
from .diagnosis import Verdict
from .health import starts_soundly
from .recipe import TableSize, table_recipe

Change = dict[str, Any]
ENOUGH_STEPS = 3000


@dataclass(frozen=True)
class Probe:
    name: str
    family: Verdict
    change: Change
    prior: float = 1.0  # how often it wins, relative to the others
    follow_ups: tuple["Probe", ...] = field(default=(), compare=False)  # other doses, tried if this one wins

    @property
    def key(self) -> str:
        """Equal between probes that make the same change, whatever they are called."""
        return repr(self.change)


@dataclass(frozen=True)
class Situation:
    """A config, and what is known of its data and of how it trained."""

    config: Config
    rows: int
    epochs_run: int
    stopped_early: bool
    image: tuple[int, int, int] | None
    numbers: int  # numeric columns
    majority: float | None  # the largest class's share

    @property
    def batch_size(self) -> int:
        size = self.config.training.batch_size
        return self.rows if size == "full" else min(size, self.rows)

    def epochs_for(self, steps: int, batch_size: int | None = None) -> int:
        return math.ceil(steps / math.ceil(self.rows / (batch_size or self.batch_size)))


def probes(situation: Situation) -> list[Probe]:
    """Those that would change something, each with only the keys that it changes."""
    found: list[Probe] = []
    for probe in (*_optimisation(situation), *_capacity(situation), *_regularisation(situation)):
        probe = effective(probe, situation.config)
        if probe.change and all(probe.change != other.change for other in found):
            found.append(probe)
    return found


def effective(probe: Probe, config: Config) -> Probe:
    change = config.differences(config.changed(probe.change))
    return Probe(probe.name, probe.family, change, probe.prior, probe.follow_ups)


def combine(config: Config, parts: Sequence[Probe]) -> Probe:
    """The first probe, plus each later one that touches other settings."""
    change: Change = {}
    names = []
    for part in parts:
        if not change.keys() & part.change.keys():
            change |= part.change
            names.append(part.name)
    return effective(Probe(" + ".join(names), parts[0].family, _fitting_depth(config, change)), config)


def fresh_starts(situation: Situation, thorough: bool = False) -> list[Probe]:
    """For a config with several faults at once, where mending any one of them shows nothing.

    `thorough` adds the whole recipe of `dlx init`, which takes several times as long as the others.
    """
    config = situation.config
    if config.model.weights:
        return []
    plain = _sound_training(situation) | _no_regularisation(config) | {"early_stopping.restore_best": True}
    plain |= {"model.layers": [128, 128], "model.activation": "relu", "model.initializer": "he", "model.init_gain": 1.0}
    recipe = table_recipe(TableSize(situation.rows, situation.numbers, 0, bool(situation.majority), False, False))
    whole = plain | {key: value for key, (value, _) in recipe.items()} | {"model.ensemble": config.model.ensemble}
    short = {
        key: plain[key] for key in ("model.layers", "training.epochs", "training.batch_size", "training.learning_rate")
    }
    changes = {
        "a fresh start from a short form of init's recipe": whole | short,
        **({"a fresh start from init's recipe": whole} if thorough else {}),
        "a fresh start with L1": plain | {"regularizer.l1": _rounded(5e-4 * situation.rows)},
    }
    return [effective(Probe(name, "high_bias", change), config) for name, change in changes.items()]


def _optimisation(situation: Situation) -> Iterator[Probe]:
    config, training = situation.config, situation.config.training
    patience, rate = config.early_stopping.patience, training.learning_rate

    def probe(name: str, change: Change, prior: float = 1.0, *follow_ups: Probe) -> Probe:
        return Probe(name, "undertrained", change, prior, follow_ups)

    def at_rate(name: str, value: float, *follow_ups: Probe) -> Probe:
        return probe(
            f"{name} learning rate ({_rounded(value):g})", {"training.learning_rate": _rounded(value)}, 1.5, *follow_ups
        )

    yield probe("Adam with a cosine schedule", _sound_training(situation), 4)
    impatient = situation.stopped_early and patience is not None and patience < max(10, situation.epochs_for(300))
    if impatient or not situation.stopped_early:
        longer: Change = {
            "training.epochs": max(4 * situation.epochs_run, training.epochs, situation.epochs_for(ENOUGH_STEPS))
        }
        if patience is not None:
            longer["early_stopping.patience"] = max(10, 4 * patience if impatient else patience)
        yield probe("train longer", longer, 3)
    usual = {"adam": 0.003, "momentum": 0.03, "sgd": 0.3}[training.optimizer]
    if rate < 5 * usual:
        higher = max(5 * rate, usual)
        yield at_rate("higher", higher, at_rate("higher", 3 * higher))
    if rate > usual / 10:
        lower = min(rate / 4, usual)
        yield at_rate("lower", lower, at_rate("lower", lower / 4))
    if config.model.weights:
        return
    if not starts_soundly(config):
        yield probe("a suited initializer", {"model.initializer": "auto", "model.init_gain": 1.0}, 2)
    if config.data.normalize == "none":
        yield probe("normalise the inputs", {"data.normalize": "standard"}, 4)
    if config.data.normalize != "robust" and situation.numbers:
        yield probe("robust normalisation", {"data.normalize": "robust"}, 0.7)
    if {"sigmoid", "tanh"} & set(config.activations):
        yield probe("relu units", {"model.activation": "relu", "model.initializer": "he", "model.init_gain": 1.0})
    if len(config.model.layers) > 5:
        yield probe("fewer layers", _with_layers(config, [max(config.model.layers)] * 3), 2)


def _sound_training(situation: Situation) -> Change:
    """An optimizer that nearly always works, for the network as it is."""
    config = situation.config
    batch_size = min(
        max(situation.batch_size, 32), 128 if situation.rows < 50_000 else 256, max(16, situation.rows // 8)
    )
    steps_run = situation.epochs_run * math.ceil(situation.rows / situation.batch_size)
    epochs = min(200, max(10, situation.epochs_for(max(ENOUGH_STEPS, min(steps_run, 10 * ENOUGH_STEPS)), batch_size)))
    widest = max([*config.model.layers, math.prod(situation.image or (0,)) // 2, 16])
    change: Change = {
        "training.optimizer": "adam",
        "training.learning_rate": _rounded(min(0.02, 0.05 / math.sqrt(widest)) / (2 if situation.image else 1)),
        "training.schedule": "cosine",
        "training.warmup": 0.05,
        "training.batch_size": batch_size,
        "training.epochs": epochs,
        "training.eval_every": 1,
        "early_stopping.patience": None,
    }
    if not config.model.weights:
        if not 0.5 <= config.model.init_gain <= 1 or config.model.initializer in ("zeros", "normal"):
            change |= {"model.initializer": "auto", "model.init_gain": 1.0}
        if config.data.normalize == "none":
            change["data.normalize"] = "standard"
    return change


def _capacity(situation: Situation) -> Iterator[Probe]:
    config = situation.config
    layers = situation.config.model.layers
    regularizer = situation.config.regularizer
    yield Probe("no regularisation", "high_bias", _no_regularisation(config), 3)
    weaker: Change = {
        f"regularizer.{key}": _rounded(getattr(regularizer, key) / 20) for key in ("l1", "l2", "weight_decay")
    }
    if min(config.keep_probs, default=1) < 0.8:
        weaker["regularizer.keep_prob"] = 0.9
    yield Probe("weaker regularisation", "high_bias", weaker, 1.5)
    if config.model.weights:
        return

    def network(name: str, sizes: list[int], prior: float, *follow_ups: Probe) -> Probe:
        return Probe(
            f"{name} ({'-'.join(map(str, sizes))})", "high_bias", _with_layers(config, sizes), prior, follow_ups
        )

    width, depth = max(layers, default=0), min(max(2, len(layers)), 5)
    wider = max(64, min(4 * width, max(256, 2 * width)))
    if width < 1024:
        yield network("wider", [wider] * depth, 4, *([network("wider", [256] * depth, 1)] if wider < 256 else []))
    if len(layers) < 5:
        yield network("deeper", [max(64, width)] * (depth + 1), 1.5)
    if situation.numbers and not config.data.bins:
        yield Probe("richer inputs (bins)", "high_bias", {"data.bins": 16}, 1.5)


def _regularisation(situation: Situation) -> Iterator[Probe]:
    config, regularizer = situation.config, situation.config.regularizer

    def probe(name: str, change: Change, prior: float = 1.0, *follow_ups: Probe) -> Probe:
        return Probe(name, "high_variance", change, prior, follow_ups)

    def penalty(key: str, value: float, prior: float = 1.0, follow: bool = True) -> Probe:
        others = [penalty(key, value * factor, follow=False) for factor in (3, 1 / 3) if follow]
        name = f"{key.upper() if key != 'weight_decay' else 'weight decay'} ({_rounded(value):g})"
        return probe(name, {f"regularizer.{key}": _rounded(value)}, prior, *others)

    if not config.early_stopping.restore_best:
        yield probe("early stopping", {"early_stopping.restore_best": True, "early_stopping.patience": 20}, 4)
    # The penalties are divided by m, so their useful strengths grow with it.
    for key, per_row, prior in (("l2", 1e-3, 1.5), ("l2", 1e-2, 2), ("l1", 2e-4, 1), ("l1", 2e-3, 2)):
        if per_row * situation.rows > 2 * getattr(regularizer, key):
            yield penalty(key, per_row * situation.rows, prior)
    if regularizer.weight_decay:
        yield penalty("weight_decay", 10 * regularizer.weight_decay)
    for keep_prob in (0.8, 0.5):
        if keep_prob < min(config.keep_probs, default=0):
            yield probe(f"dropout (keep_prob {keep_prob})", {"regularizer.keep_prob": keep_prob}, 2)
    if config.model.ensemble == 1 and config.model.layers:
        yield probe("an ensemble of 5", {"model.ensemble": 5}, 1.5)

    augment = regularizer.augment
    if situation.image:
        gentle = {"shift": max(augment.shift, 0.05), "rotate": max(augment.rotate, 8), "zoom": max(augment.zoom, 0.05)}
        strong = {"shift": max(augment.shift, 0.12), "rotate": max(augment.rotate, 20), "zoom": max(augment.zoom, 0.1)}
        kinds: dict[str, Change] = {
            "slight moves": gentle,
            "large moves": strong,
            "flips": {"flip": augment.flip or "horizontal"},
        }
        if situation.image[2] == 3:
            kinds["colours"] = {"rgb_shift": max(augment.rgb_shift, 0.2), "pca_color": max(augment.pca_color, 0.2)}
        for name, settings in kinds.items():
            yield probe(
                f"augment: {name}", {f"regularizer.augment.{key}": value for key, value in settings.items()}, 2.5
            )
    elif not augment.noise and config.data.normalize != "none":
        yield probe("noise on the inputs", {"regularizer.augment.noise": 0.2}, 0.7)


def _no_regularisation(config: Config) -> Change:
    off: Change = {
        "regularizer.l1": 0.0,
        "regularizer.l2": 0.0,
        "regularizer.weight_decay": 0.0,
        "regularizer.keep_prob": 1.0,
    }
    return off | {
        f"regularizer.augment.{key}": None if key == "flip" else 0.0 for key in config.regularizer.augment.active
    }


def _with_layers(config: Config, sizes: list[int]) -> Change:
    change: Change = {"model.layers": sizes}
    if not config.activations or "linear" in config.activations:
        activation = next((name for name in config.activations if ACTIVATIONS[name].rectifier), "relu")
        change |= {"model.activation": activation, "model.initializer": "he"}
    return _fitting_depth(config, change)


def _fitting_depth(config: Config, change: Change) -> Change:
    """Per-layer settings cannot follow a change of depth, so the first layer's then serves for all."""
    depth = len(change.get("model.layers", config.model.layers))
    for key, single in (("model.activation", "relu"), ("regularizer.keep_prob", 1.0)):
        if isinstance(values := change.get(key, config.get(key)), list) and len(values) != depth:
            change = change | {key: values[0] if values else single}
    return change


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
