"""From a config and a split to the engine's members."""

from dataclasses import dataclass, field, replace

import numpy as np

from ... import limits
from ...config.schema import Config
from ...data.columns import UNSEEN, Column
from ...data.dataset import Dataset, sample
from ...data.encoding import Encoder
from ...data.feed import Feed
from ...data.fitting import fit_encoder, fit_target
from ...data.splits import Split
from ...data.target import Target
from ...engine.cohort import memory_needed
from ...engine.devices import device_named
from ...engine.initializers import initial_weights
from ...engine.layout import Layout
from ...engine.losses import Objective
from ...engine.member import Member, Plan, Settings, State, random_streams
from ...engine.schedules import Schedule
from ...engine.stopping import Stopping
from ...errors import InputError, suggest
from .ensemble import Ensemble

MEASURED_ROWS = 2048  # of train, each epoch


@dataclass(frozen=True)
class Start:
    """Starting weights by name, for each member; and, if they come from a run, its preprocessing."""

    tensors: list[dict[str, np.ndarray]]
    encoder: Encoder | None = None
    target: Target | None = None


@dataclass(frozen=True, eq=False)
class Material:
    """All that a worker needs besides configs and row numbers."""

    dataset: Dataset
    start: Start | None = None

    def inputs_estimate(self, config: Config) -> int:
        """About how wide the input will be, without fitting anything."""
        data, inputs = config.data, self.dataset.inputs
        widths = (
            min(len(c.levels), data.max_levels) if c.kind == "category" else 1 + data.bins for c in inputs.columns
        )
        return self.dataset.values[0].size if inputs.image else max(1, sum(widths))


@dataclass
class Builder:
    """Builds ensembles. Those with the same rows and preprocessing share one feed."""

    material: Material
    feeds: dict[tuple[object, ...], Feed] = field(default_factory=dict)

    def ensemble(self, config: Config, split: Split, measured_rows: int = MEASURED_ROWS) -> Ensemble:
        feed = self._feed(config, split).augmented(config.regularizer.augment, split.train)
        plan = make_plan(config, feed.encoder.width, feed.target, len(split.train))
        _require_memory(plan, config.model.ensemble)
        shared = feed, split.train, split.dev, split.halves(), sample(split.train, measured_rows)
        settings, weights = _settings(config), _class_weights(config, feed.target, feed.y[split.train])
        states = (self.state(config, plan, index) for index in range(config.model.ensemble))
        return Ensemble([Member(plan, settings, state, *shared, weights) for state in states], feed)

    def _feed(self, config: Config, split: Split) -> Feed:
        data = config.data
        training = config.training
        dataset = self.material.dataset
        start = self.material.start
        key = split.digest, data.normalize, data.bins, data.max_levels, training.dtype, training.device
        if key not in self.feeds:
            encoder = (start and start.encoder) or fit_encoder(dataset, split.train, data)
            target = (start and start.target) or fit_target(dataset, split.train)
            if not encoder.width:
                raise InputError("No column has a value in the training rows, so there is nothing to learn from.")
            self.feeds[key] = Feed(dataset, encoder, target, training.dtype, device_named(training.device))
        return self.feeds[key]

    def state(self, config: Config, plan: Plan, index: int) -> State:
        streams, model, start = random_streams(config.seed, index), config.model, self.material.start
        if start:
            theta = _given_weights(plan.layout, start.tensors[index % len(start.tensors)])
        else:
            theta = initial_weights(
                plan.layout, model.initializer, model.init_gain, model.zero_output, streams["weights"]
            )
        with np.errstate(over="ignore"):
            return State(theta.astype(plan.dtype), streams)


def make_plan(config: Config, inputs: int, target: Target, rows: int) -> Plan:
    training, objective = config.training, Objective(len(target.classes), loss_name(config, target))
    return Plan(
        Layout((inputs, *config.model.layers, objective.outputs), config.activations, config.model.input_scaling),
        objective,
        rows,
        rows if training.batch_size == "full" else min(rows, training.batch_size),
        training.epochs,
        training.optimizer,
        training.betas,
        Schedule(training.schedule, training.warmup, training.step_every, training.step_factor),
        training.eval_every,
        training.dtype,
        training.device,
    )


def loss_name(config: Config, target: Target) -> str:
    usual = "cross_entropy" if target.classes else "squared_error"
    return usual if config.model.loss == "auto" else config.model.loss


def check_size(config: Config) -> None:
    """Refuses a network that is too large whatever the data, before any is read."""
    _require_memory(make_plan(config, 1, Target(""), 1), config.model.ensemble)


def check_fit(config: Config, dataset: Dataset) -> None:
    """Refuses settings that do not suit this kind of data."""
    for_classes = {
        "model.loss": config.model.loss == "cross_entropy",
        "training.class_weight": config.training.class_weight is not None,
        "regularizer.label_smoothing": config.regularizer.label_smoothing > 0,
    }
    for key, used in for_classes.items():
        if used and not dataset.target.classes:
            raise InputError(
                f"{key}: {config.get(key)} is for classes, and this is a regression. Remove it, or set data.task."
            )
    for name in config.regularizer.augment.active:
        if not dataset.inputs.image and name != "noise":
            raise InputError(f"regularizer.augment.{name} is for images. For a table, only noise applies.")


def _require_memory(plan: Plan, members: int) -> None:
    what = f"model.layers: training {members * plan.layout.parameters:,} parameters"
    limits.require_memory(members * memory_needed(plan), what, "Use smaller layers, batches or ensembles.")


def _settings(config: Config) -> Settings:
    regularizer, stopping = config.regularizer, config.early_stopping
    return Settings(
        config.training.learning_rate,
        regularizer.l1,
        regularizer.l2,
        regularizer.weight_decay,
        config.keep_probs,
        regularizer.label_smoothing,
        config.training.clip_norm,
        Stopping(stopping.patience, stopping.min_delta, stopping.monitor, stopping.restore_best),
    )


def _class_weights(config: Config, target: Target, y: np.ndarray) -> np.ndarray | None:
    if (given := config.training.class_weight) is None:
        return None
    counts = np.bincount(y, minlength=len(target.classes))
    weights = 1 / np.maximum(1, counts) if given == "balanced" else np.ones(len(counts))
    if isinstance(given, dict):
        for name, code in zip(given, Column("", "category", target.classes).codes_of(list(given)), strict=True):
            if code == UNSEEN:
                raise InputError(f"training.class_weight: there is no class {name!r}. {suggest(name, target.classes)}")
            weights[code] = given[name]
    return weights * len(y) / (weights @ counts)


def _given_weights(layout: Layout, given: dict[str, np.ndarray]) -> np.ndarray:
    theta = np.zeros(layout.size)
    tensors = replace(layout, scaling=0.0).tensors(theta)  # given weights have their input scales folded in
    if (extra := f"W{len(layout.fans) + 1}") in given:
        raise InputError(f"model.weights has more layers than model.layers ({extra}). Make them agree.")
    for name, tensor in tensors.items():
        values = given.get(name)
        if values is None or (values.shape != tensor.shape if name[0] == "W" else values.size != tensor.size):
            found = "lacks it" if values is None else f"has {values.shape}"
            raise InputError(
                f"model.weights: this network needs {name} of shape {tensor.shape}, and the file {found}. "
                "W is (fan_in, fan_out); check model.layers too."
            )
        if values.dtype.kind not in "fiu" or not np.isfinite(values).all():
            raise InputError(f"model.weights: {name} must hold finite numbers.")
        tensor[...] = values.reshape(tensor.shape)
    return theta
