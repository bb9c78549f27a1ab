"""From a config and a split to networks that are ready to train."""

from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np

from ..config.schema import Config
from ..config.tags import Stage
from ..cores import available_cores
from ..data.columns import Inputs
from ..data.dataset import Dataset, sample
from ..data.encoder import Encoder
from ..data.feed import Feed
from ..data.fitting import fit_encoder, fit_target, inputs_learn_from_targets
from ..data.splits import Split
from ..data.statistics import TrainingRows
from ..data.target import Target
from ..engine.devices import processor, training_device
from ..engine.initializers import initial_weights
from ..engine.layout import Layout
from ..engine.member import Plan, State, random_streams
from ..engine.unfolding import adopt_statistics
from ..errors import InputError
from ..model.head import Calibration, Head
from ..scoring.choice import chosen_metric
from .fitted import Fit
from .learner import Learner
from .meter import Meter
from .monitoring import monitor_of, stopping_of
from .plans import loss_name, make_hyperparameters, make_plan, require_memory
from .weighting import class_weights, row_weights

_MEASURED_ROWS = 2048  # of train, each epoch
_WATCHED_ROWS = 64  # in a brief fit: enough to notice divergence


@dataclass(frozen=True)
class WarmStart:
    """What a fit takes as given: each member's starting weights by name, the preprocessing, or both."""

    tensors: list[dict[str, np.ndarray]] = field(default_factory=list)
    encoders: list[Encoder] = field(default_factory=list)
    target: Target | None = None
    inputs: Inputs | None = None  # how the data must be read for those encoders
    feeds: list[Feed] = field(default_factory=list)  # each member's, from a fit on the same rows

    def of_member(self, index: int) -> "WarmStart":
        first = index % max(1, len(self.tensors))
        return replace(self, tensors=self.tensors[first : first + 1], encoders=self.encoders[first : first + 1])


COLD = WarmStart()


class Builder:
    """Builds fits on one data set. Members with the same rows and preprocessing share one feed."""

    def __init__(self, dataset: Dataset, start: WarmStart = COLD, threads: int = 1, brief: bool = False) -> None:
        self.dataset, self.start, self.threads, self.brief = dataset, start, threads, brief
        self._feeds: dict[Hashable, Feed] = {}

    def build(self, config: Config, split: Split) -> Fit:
        dataset, configs = self.dataset, config.member_configs
        metric, target = (
            chosen_metric(config, dataset.target, dataset.y[: dataset.own_rows]),
            self._target(config, split),
        )
        by_class = class_weights(config, dataset, split.train)
        offsets = () if by_class is None else tuple((-np.log(by_class)).tolist())
        head = Head(target, loss_name(config, target), Calibration(offsets=offsets))
        weights = row_weights(dataset, split.train, by_class)

        if not self.brief and split.fold is not None and inputs_learn_from_targets(dataset.inputs, config.data):
            self._prepare_feeds(configs, split, target)

        learners: list[Learner] = []
        memory = 0
        for index, own in enumerate(configs):
            turn = split.turn(index)
            feed = self._feed(own, turn, target, index).augmented(own.regularizer.augment, turn.train)
            plan = make_plan(own, feed.encoder.shape, target, len(turn.train))
            if index == 0 or own is not config:
                require_memory(memory + (len(configs) - index) * plan.memory, len(configs) * plan.layout.parameters)
            memory += plan.memory
            if index and own is config and turn is split and feed.encoder is learners[0].source.encoder:
                meter = learners[0].meter
            else:
                watched = replace(turn, train=sample(turn.train, self._measured_rows(split)))
                meter = Meter(feed, head, metric, weights, watched, monitor_of(own, metric, dataset, split), self.brief)
            state, stopping = initial_state(own, plan, self.start, index), stopping_of(own)
            hyperparameters = make_hyperparameters(own, plan.layout)
            learners.append(Learner(plan, hyperparameters, state, feed, turn.train, weights, meter, stopping))
            if self.start.tensors:
                adopt_statistics(learners[-1])
        return Fit(learners, split, metric, head, self.brief)

    def _prepare_feeds(self, configs: Sequence[Config], split: Split, target: Target) -> None:
        """On all cores, since fitting text or codes to each fold can take longer than the training."""
        threads = ThreadPoolExecutor(available_cores())
        try:
            list(threads.map(lambda at: self._feed(configs[at], split.turn(at), target, at), range(len(configs))))
        finally:
            threads.shutdown(cancel_futures=True)  # or an error or Ctrl-C would wait for every fold

    def _measured_rows(self, split: Split) -> int:
        return _WATCHED_ROWS if self.brief else max(_WATCHED_ROWS, _MEASURED_ROWS // split.folds)

    def _target(self, config: Config, split: Split) -> Target:
        if not (given := self.start.target):
            return fit_target(self.dataset, split.train, config)
        least = config.model.min_prediction
        never_negative = given.log_shift or config.metric.name == "rmsle"
        return replace(given, least=max(0.0, least or 0.0) if never_negative else least)

    def _feed(self, config: Config, split: Split, target: Target, index: int) -> Feed:
        if self.start.feeds:
            return self.start.feeds[index]
        given = self.start.encoders[index % len(self.start.encoders)] if self.start.encoders else None
        key = split.digest, config.decided_by(Stage.ENCODE), target, given
        if key not in self._feeds:
            rows = TrainingRows(self.dataset, split.train, split.units, target, processor())
            encoder = given or fit_encoder(rows, config.data)
            device = training_device(config.training.device, self.threads, config.training.tf32)
            self._feeds[key] = Feed(rows, encoder, target, config.training.dtype, device)
        return self._feeds[key]


def initial_state(config: Config, plan: Plan, start: WarmStart, index: int) -> State:
    streams, model = random_streams(config.seed, index), config.model
    if start.tensors:
        theta = _given_weights(plan.layout, start.tensors[index % len(start.tensors)])
    else:
        theta = initial_weights(plan.layout, model.initializer, model.init_gain, model.zero_output, streams["weights"])
    with np.errstate(over="ignore"):
        return State(theta.astype(plan.dtype), streams)


def _given_weights(layout: Layout, given: dict[str, np.ndarray]) -> np.ndarray:
    theta = initial_weights(layout, "zeros", 1.0, False, np.random.default_rng(0))
    saved, _ = layout.folded(theta)  # given weights are in a saved model's form, and what that folds away starts afresh
    unfolded = {name.removeprefix("gamma") for name in given if name.startswith("gamma")}  # layers that kept batch norm
    if unfolded and not any(slot.parameter.name == "gamma" for slot in layout.slots):
        raise InputError("model.weights has batch norm that could not be folded away. Set model.batch_norm=true.")
    wanted = {slot.name for slot in saved.slots} | {slot.name for slot in layout.slots if str(slot.layer) in unfolded}
    tensors = {name: tensor for name, tensor in layout.tensors(theta).items() if name in wanted}
    if (extra := f"W{len(layout.layers) + 1}") in given:
        raise InputError(f"model.weights has more layers than model.layers ({extra}). Make them agree.")
    for name, tensor in tensors.items():
        values = given.get(name)
        if values is None or (values.shape != tensor.shape if tensor.ndim > 1 else values.size != tensor.size):
            found = "lacks it" if values is None else f"has {values.shape}"
            raise InputError(
                f"model.weights: this network needs {name} of shape {tensor.shape}, and the file {found}. "
                "W is (fan_in, fan_out); check model.layers and model.conv too."
            )
        if values.dtype.kind not in "fiu" or not np.isfinite(values).all():
            raise InputError(f"model.weights: {name} must hold finite numbers.")
        tensor[...] = values.reshape(tensor.shape)
    return theta
