"""From a config to the engine's layers and plan, and whether they suit the data and the machine."""

import math

import numpy as np

from .. import limits
from ..config.config import Config
from ..data.dataset import Dataset
from ..data.encoding.fitting import rough_shape
from ..data.encoding.transforms.input_shape import InputShape
from ..data.splitting.splits import Split
from ..engine.convolution import TAPS
from ..engine.devices import gpu
from ..engine.gpu.cuda import Cuda
from ..engine.layout import Layout
from ..engine.muon import muon_cost
from ..engine.schedules import Schedule
from ..engine.trainee import Hyperparameters, Plan
from ..errors import InputError
from ..scoring.choice import require_task
from ..tasks.regression import Regression
from ..tasks.task import Task
from .layouts import keep_probs, make_layout

_MOST_ON_CPU = 16
_CACHED_VALUES = 3 * 2**17


def make_hyperparameters(config: Config, layout: Layout) -> Hyperparameters:
    regularizer = config.regularizer
    return Hyperparameters(
        learning_rate=config.training.learning_rate,
        keep_probs=keep_probs(config, layout),
        l1=regularizer.l1,
        l2=regularizer.l2,
        weight_decay=regularizer.weight_decay,
        label_smoothing=regularizer.label_smoothing,
        clip_norm=config.training.clip_norm,
    )


def make_plan(config: Config, inputs: InputShape, task: Task, rows: int) -> Plan:
    training, objective = config.training, task.learnt_by(loss_name(config, task), None).objective
    return Plan(
        layout=make_layout(config, inputs, objective.outputs),
        objective=objective,
        rows=rows,
        batch_size=rows if training.batch_size == "full" else min(rows, training.batch_size),
        epochs=training.epochs,
        optimizer=training.optimizer,
        betas=training.betas,
        schedule=Schedule(training.schedule, training.warmup, training.step_every, training.step_factor),
        eval_every=training.eval_every,
        dtype=training.dtype,
        device=training.device,
        averaging=training.averaging,
    )


def rough_plans(config: Config, dataset: Dataset, split: Split) -> tuple[Plan, ...]:
    """Each member's, without fitting the preprocessing."""
    rows = max(1, len(split.train) - (len(split.train) // split.folds if split.folds > 1 else 0))
    distinct = config.member_configs if config.model.variants else [config]
    plans = tuple(
        make_plan(member, rough_shape(dataset.inputs, member.data), dataset.task, rows) for member in distinct
    )
    return plans * (config.members // len(plans))


def capacity(plan: Plan) -> int:
    """Members to a cohort. On a processor stacking only saves calls, so it pays while the cohort stays in cache."""
    if plan.device == "cuda":
        return max(1, gpu().free_memory() // 2 // gpu_memory(plan))
    values = plan.layout.size + plan.batch_size * (plan.layout.units - plan.layout.inputs)
    return max(1, min(_MOST_ON_CPU, _CACHED_VALUES // values))


def gpu_memory(plan: Plan) -> int:
    """About how many bytes one member takes there: with its chunk of batches, and the patches of its convolutions."""
    convolved = sum(layer.inputs + layer.outputs for layer in plan.layout.layers if layer.positions > 1)
    chunk = min(Cuda.chunk_values, plan.rows * plan.layout.inputs)
    return plan.memory + (chunk + 4 * TAPS * plan.batch_size * convolved) * np.dtype(plan.dtype).itemsize


def loss_name(config: Config, task: Task) -> str:
    return task.default_loss(config) if config.model.loss == "auto" else config.model.loss


def check_size(config: Config) -> None:
    """Refuses a network that is too large whatever the data, before any is read."""
    plan = make_plan(config.changed({"model.conv": []}), InputShape(1), Regression(""), 1)
    require_memory(config.members * plan.memory, config.members * plan.layout.parameters)


def check_suits(config: Config, dataset: Dataset) -> None:
    """Refuses settings that do not suit this kind of data."""
    require_task(config, dataset.task)
    given = "the network is given a pretrained model's features" if dataset.inputs.image else "this is a table"
    if config.model.conv and not dataset.inputs.pixels:
        raise InputError(f"model.conv is for images' pixels, and {given}. Remove it.")
    for name in config.regularizer.augment.active:
        if not dataset.inputs.pixels and name != "noise":
            raise InputError(f"regularizer.augment.{name} is for images' pixels, and {given}. Only noise applies.")
    if config.model.embedding != "none" and dataset.inputs.image:
        raise InputError("model.embedding is for a table's numbers, and these are images. Remove it.")


def require_memory(size: int, parameters: int) -> None:
    limits.require_memory(
        size, f"model.layers: training {parameters:,} parameters", "Use smaller layers, batches or ensembles."
    )


def rough_seconds(plan: Plan, config: Config, dev_rows: float, words: int, epochs: float | None) -> float:
    """To train one network on a modern core. It is from counts alone, so what is tried never depends on a clock."""
    layout, patience = plan.layout, config.early_stopping.patience
    calls = 8e-6 * (len(layout.layers) + 2)
    row = 5e-11 * layout.cost + 1e-9 * layout.units * (4 if config.regularizer.augment.active else 1)
    muon = sum(muon_cost(slot.parameter.shape) for slot in layout.hidden_matrices) if plan.optimizer == "muon" else 0
    epoch = plan.steps_per_epoch * (calls / 2 + 1e-9 * layout.parameters + 2e-11 * muon) + plan.rows * row
    epoch += (2 * calls + dev_rows * row / 3) / plan.eval_every
    patient_for = math.inf if patience is None else max(40, 5 * patience * plan.eval_every)
    preprocessing = 0.005 + 1e-8 * plan.rows * (layout.inputs + 60 * words)
    return epoch * min(plan.epochs, epochs or patient_for) + preprocessing
