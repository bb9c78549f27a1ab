"""A change worth trying, and the situation that it is tried in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...checks.faults.fault import Fault
from ...checks.faults.search import find_faults
from ...config.config import Config
from ...experiment.experiment import Experiment
from ...tasks.task import Task
from ..diagnosis import Verdict
from .naming import name_of

Change = dict[str, Any]
ENOUGH_STEPS = 3000


@dataclass(frozen=True)
class Probe:
    family: Verdict  # that it is meant for. What it then does decides the verdict
    change: Change
    prior: float = 1.0  # how often it wins, relative to the others
    follow_ups: tuple[Change, ...] = field(default=(), compare=False)  # other strengths, tried if this one wins
    name: str = ""  # if empty, `effective` names it for what it changes
    reading_seconds: float = 0.0  # if the data must be read again for it
    lacking: str = ""  # why it cannot be tried on this machine
    whole_recipe: bool = False  # it brings its own way of training, so a gain does not show which fault it mended
    foreseen: bool = False  # the run itself gives a reason for it, so it is confirmed however it screens
    of_the_inputs: bool = False  # it gives what the model lacked, which is bias whatever it does to train
    finding: str = ""  # what in the data suggested it, in whole sentences

    @property
    def key(self) -> str:
        """Equal between probes that make the same change, whatever they are called."""
        return repr(self.change)


@dataclass(frozen=True)
class Situation:
    """A config, with its data and with how it trained."""

    experiment: Experiment
    config: Config
    epochs_run: int
    stopped_early: bool
    beaten_by_linear: bool = False
    died_on_its_seed: bool = False  # then remedies are set against that failure, and not the config's other seeds
    held_out: tuple[np.ndarray, np.ndarray] | None = None  # dev rows, and the config's held-out beliefs about them

    @cached_property
    def faults(self) -> list[Fault]:
        return find_faults(self.experiment, self.config)

    @cached_property
    def rows(self) -> int:
        """That one member trains on."""
        return len(self.experiment.split.turn(0).train)

    @property
    def pixels(self) -> tuple[int, int, int] | None:
        return self.experiment.dataset_for(self.config).inputs.pixels

    @property
    def numbers(self) -> int:
        """Numeric columns."""
        return len(self.experiment.dataset.inputs.positions("number", "date"))

    @property
    def task(self) -> Task:
        return self.experiment.dataset.task

    @cached_property
    def batch_size(self) -> int:
        size = self.config.training.batch_size
        return self.rows if size == "full" else min(size, self.rows)

    def epochs_for(self, steps: int, batch_size: int | None = None) -> int:
        return math.ceil(steps / math.ceil(self.rows / (batch_size or self.batch_size)))

    def some_member_has(self, key: str, value: Any) -> bool:
        return any(member.get(key) == value for member in self.config.member_configs)


def effective(probe: Probe, config: Config) -> Probe:
    """With only the keys that it changes, and named for them."""
    change = config.differences(config.changed(fitting_depth(config, probe.change)))
    return replace(probe, change=change, name=probe.name or name_of(change, config))


def combine(config: Config, parts: Sequence[Probe]) -> Probe | None:
    """The first probe, plus each later one that touches other settings. None if that leaves only the first."""
    change: Change = {}
    used: list[Probe] = []
    for part in parts:
        if not change.keys() & part.change.keys() and not (used and part.reading_seconds):
            change |= part.change
            used.append(part)
    if len(used) < 2 or ("data.pretrained" in change or "model.variants" in change):  # those replace the whole network
        return None
    name, finding = " + ".join(part.name for part in used), " ".join(part.finding for part in used if part.finding)
    return effective(
        Probe(parts[0].family, change, name=name, of_the_inputs=parts[0].of_the_inputs, finding=finding), config
    )


def fitting_depth(config: Config, change: Change) -> Change:
    """Per-layer settings cannot follow a change of depth, so the first layer's then serves for all."""
    depth = len(change.get("model.layers", config.model.layers))
    for key, single in (("model.activation", "relu"), ("regularizer.keep_prob", 1.0)):
        if isinstance(values := change.get(key, config.get(key)), list) and len(values) != depth:
            change = change | {key: values[0] if values else single}
    return change


def rounded(value: float) -> float:
    return float(f"{value:.2g}")
