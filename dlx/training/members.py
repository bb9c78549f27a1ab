"""From a config and a split to networks that are ready to train."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..config.schema import Config
from ..config.tags import Stage
from ..data.columns import UNSEEN, Column
from ..data.dataset import Dataset, sample
from ..data.encoder import Encoder
from ..data.feed import Feed
from ..data.fitting import fit_encoder, fit_target
from ..data.splits import Split
from ..data.target import Target
from ..engine.devices import training_device
from ..engine.initializers import initial_weights
from ..engine.layout import Layout
from ..engine.member import Plan, State, random_streams
from ..errors import InputError, suggest
from .fitted import Fit
from .learner import Learner, Meter
from .plans import make_hyperparameters, make_plan, require_memory
from .stopping import Stopping

_MEASURED_ROWS = 2048  # of train, each epoch
_WATCHED_ROWS = 64  # in a brief fit: enough to notice divergence


@dataclass(frozen=True)
class WarmStart:
    """What a fit takes as given: each member's starting weights by name, the preprocessing, or both."""

    tensors: list[dict[str, np.ndarray]] = field(default_factory=list)
    encoder: Encoder | None = None
    target: Target | None = None


COLD = WarmStart()


class Builder:
    """Builds fits on one data set. Those with the same rows and preprocessing share one feed."""

    def __init__(self, dataset: Dataset, start: WarmStart = COLD, threads: int = 1, brief: bool = False) -> None:
        self.dataset, self.start, self.threads, self.brief = dataset, start, threads, brief
        self._feeds: dict[tuple[str, str], Feed] = {}

    def build(self, config: Config, split: Split) -> Fit:
        feed = self._feed(config, split).augmented(config.regularizer.augment, split.train)
        plan = make_plan(config, feed.encoder.shape, feed.target, len(split.train))
        require_memory(plan, config.model.ensemble)
        hyperparameters, stopping = (
            make_hyperparameters(config, plan.layout),
            Stopping(**config.early_stopping.model_dump()),
        )
        weights = class_weights(config, feed.target, feed.y[split.train])
        watched = sample(split.train, _WATCHED_ROWS if self.brief else _MEASURED_ROWS)
        meter = Meter(feed, plan.objective.loss, weights, watched, split.dev, split.halves())
        states = (initial_state(config, plan, self.start, index) for index in range(config.model.ensemble))
        learners = [
            Learner(plan, hyperparameters, state, feed, split.train, weights, meter, stopping) for state in states
        ]
        return Fit(learners, feed, self.brief)

    def _feed(self, config: Config, split: Split) -> Feed:
        key = split.digest, config.decided_by(Stage.ENCODE)
        if key not in self._feeds:
            encoder = self.start.encoder or fit_encoder(self.dataset, split.train, config.data)
            target = self.start.target or fit_target(self.dataset, split.train)
            target = replace(target, least=config.model.min_prediction)
            device = training_device(config.training.device, self.threads)
            self._feeds[key] = Feed(self.dataset, encoder, target, config.training.dtype, device)
        return self._feeds[key]


def initial_state(config: Config, plan: Plan, start: WarmStart, index: int) -> State:
    streams, model = random_streams(config.seed, index), config.model
    if start.tensors:
        theta = _given_weights(plan.layout, start.tensors[index % len(start.tensors)])
    else:
        theta = initial_weights(plan.layout, model.initializer, model.init_gain, model.zero_output, streams["weights"])
    with np.errstate(over="ignore"):
        return State(theta.astype(plan.dtype), streams)


def class_weights(config: Config, target: Target, y: np.ndarray) -> np.ndarray | None:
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
    saved, _ = layout.folded(theta)  # given weights are in a saved model's form, and what that folds away starts at 0
    wanted = {slot.name for slot in saved.slots}
    tensors = {name: tensor for name, tensor in layout.tensors(theta).items() if name in wanted}
    if (extra := f"W{len(layout.layers) + 1}") in given:
        raise InputError(f"model.weights has more layers than model.layers ({extra}). Make them agree.")
    for name, tensor in tensors.items():
        values = given.get(name)
        if values is None or (values.shape != tensor.shape if tensor.ndim > 1 else values.size != tensor.size):
            found = "lacks it" if values is None else f"has {values.shape}"
            raise InputError(
                f"model.weights: this network needs {name} of shape {tensor.shape}, and the file {found}. "
                "W is (fan_in, fan_out); check model.layers too."
            )
        if values.dtype.kind not in "fiu" or not np.isfinite(values).all():
            raise InputError(f"model.weights: {name} must hold finite numbers.")
        tensor[...] = values.reshape(tensor.shape)
    return theta
