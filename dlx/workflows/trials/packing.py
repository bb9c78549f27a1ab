"""Grouping trials into jobs that train as cohorts and keep every worker busy."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from ...engine.cohort import memory_needed
from ...engine.devices import Cuda, device_named
from ...engine.member import Plan
from .members import Material, make_plan
from .trial import Trial

MOST_ON_CPU = 16
_CACHED_VALUES = 3 * 2**17


@dataclass(frozen=True)
class Job:
    indices: list[int]  # of the trials
    seconds: float  # a rough guess


def capacity(plan: Plan) -> int:
    """Members to a cohort. On a processor stacking only saves calls, so it pays while the cohort stays in cache."""
    if isinstance(device := device_named(plan.device), Cuda):
        return max(1, device.free_memory() // 2 // (memory_needed(plan) + 16 * device.chunk_values))
    return max(1, min(MOST_ON_CPU, _CACHED_VALUES // (plan.layout.size + plan.batch_size * sum(plan.layout.sizes[1:]))))


def rough_plan(trial: Trial, material: Material) -> Plan:
    config = trial.config
    return make_plan(config, material.inputs_estimate(config), material.dataset.target, len(trial.split.train))


def rough_seconds(trial: Trial, material: Material, epochs: float | None = None) -> float:
    """From counts alone, so that what is tried first never depends on a clock. It assumes one modern core."""
    plan = rough_plan(trial, material)
    parameters, calls = plan.layout.parameters, 8e-6 * (len(plan.layout.sizes) + 1)
    row = 5e-11 * parameters + 1e-9 * sum(plan.layout.sizes) * (4 if trial.config.regularizer.augment.active else 1)
    epoch = plan.steps_per_epoch * (calls / 2 + 1e-9 * parameters) + plan.rows * row
    epoch += (2 * calls + len(trial.split.dev) * row / 3) / plan.eval_every
    patience = trial.config.early_stopping.patience
    likely_epochs = epochs or min(
        plan.epochs, math.inf if patience is None else max(40, 5 * patience * plan.eval_every)
    )
    return trial.config.model.ensemble * epoch * likely_epochs


def pack(trials: Sequence[Trial], materials: Sequence[Material], workers: int) -> list[Job]:
    """Jobs in the order of their first trials. A member's result does not depend on how it is packed."""
    groups: dict[Hashable, list[int]] = {}
    plans = [rough_plan(trial, material) for trial, material in zip(trials, materials, strict=True)]
    seconds = [rough_seconds(trial, material) for trial, material in zip(trials, materials, strict=True)]
    for index, (plan, material) in enumerate(zip(plans, materials, strict=True)):
        groups.setdefault((plan, material), []).append(index)

    jobs = []
    fair_share = sum(seconds) / workers
    for indices in groups.values():
        indices.sort(key=lambda index: min(trials[index].config.keep_probs, default=1) < 1)  # masks cost a whole cohort
        members = sum(trials[index].config.model.ensemble for index in indices)
        shares = round(sum(seconds[index] for index in indices) / fair_share + 0.3)
        count = max(math.ceil(members / capacity(plans[indices[0]])), shares)
        count = min(len(indices), count + -count % max(1, shares))  # whole rounds over the workers that it keeps busy
        for part in range(count):
            own = indices[part * len(indices) // count : (part + 1) * len(indices) // count]
            jobs.append(Job(own, sum(seconds[index] for index in own)))
    return sorted(jobs, key=lambda job: min(job.indices))
