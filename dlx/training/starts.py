"""Where training starts from: fresh weights, or those of an earlier model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..config.config import Config
from ..data.columns import Inputs
from ..data.encoding.encoder import Encoder
from ..engine.initializers import initial_weights
from ..engine.layout import Layout
from ..engine.trainee import Plan, State, random_streams
from ..errors import InputError
from ..tasks.task import Task
from .feed import Feed


@dataclass(frozen=True)
class WarmStart:
    """What a fit takes as given: any of each member's starting weights by name, its preprocessing and its length."""

    tensors: list[dict[str, np.ndarray]] = field(default_factory=list)
    encoders: list[Encoder] = field(default_factory=list)
    task: Task | None = None  # as it encodes the labels
    inputs: Inputs | None = None  # how the data must be read for those encoders
    feeds: list[Feed] = field(default_factory=list)  # each member's, from a fit on the same rows
    # In place of what dev would choose, by kind of team: how far each member trains, and the team's share.
    rounds: Mapping[str, Sequence[int]] = field(default_factory=dict)
    shares: Mapping[str, float] = field(default_factory=dict)
    boosting: Mapping[str, float] = field(default_factory=dict)  # LightGBM's settings, in place of the plan's

    def of_member(self, index: int) -> WarmStart:
        first = index % max(1, len(self.tensors))
        return replace(self, tensors=self.tensors[first : first + 1], encoders=self.encoders[first : first + 1])


COLD = WarmStart()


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
