"""Grouping trials into jobs that train as cohorts and keep every worker busy."""

import math
from collections.abc import Hashable, Sequence
from itertools import chain

from .. import limits
from ..data.dataset import Dataset
from ..engine.devices import gpu
from ..engine.gpu.cuda import QUEUES
from ..engine.trainee import Plan
from ..training.plans import capacity, gpu_memory, rough_plans
from ..training.teams import TEAMS
from .trial import Trial


def trial_seconds(trial: Trial, dataset: Dataset, epochs: float | None = None) -> float:
    return sum(team.rough_seconds(trial.config, dataset, trial.split, epochs) for team in TEAMS)


def pack(
    trials: Sequence[Trial], datasets: Sequence[Dataset], seconds: Sequence[float], workers: int
) -> list[list[int]]:
    """The positions of each job's trials, in the order of the first ones. A result does not depend on its company."""
    groups: dict[Hashable, list[int]] = {}
    plans = [rough_plans(t.config, dataset, t.split) for t, dataset in zip(trials, datasets, strict=True)]
    for index, alike in enumerate(zip(plans, datasets, strict=True)):
        groups.setdefault(alike, []).append(index)

    if trials[0].config.training.device == "cuda":
        return _filling_a_gpu(list(groups.values()), plans)

    jobs = []
    fair_share = sum(seconds) / workers
    for indices in groups.values():
        own = plans[indices[0]]
        members = len(indices) * own.count(own[0])
        shares = round(sum(seconds[index] for index in indices) / fair_share + 0.3)
        count = max(math.ceil(members / capacity(own[0])), shares)
        count = min(len(indices), count + -count % max(1, shares))  # whole rounds over the workers that it keeps busy
        jobs += [indices[part * len(indices) // count : (part + 1) * len(indices) // count] for part in range(count)]
    return sorted(jobs)


def _filling_a_gpu(groups: list[list[int]], plans: Sequence[tuple[Plan, ...]]) -> list[list[int]]:
    """A job takes trials until it has a cohort for each of the GPU's queues, or until its memory is half used."""
    room = min(gpu(plans[0][0].tf32).free_memory(), limits.free_memory()) / 2
    jobs: list[list[int]] = []
    cohorts, used = set[Plan](), math.inf
    for index in chain.from_iterable(groups):
        needed = sum(map(gpu_memory, plans[index]))
        if used + needed > room or (len(cohorts) >= QUEUES and not cohorts.issuperset(plans[index])):
            jobs.append([])
            cohorts, used = set(), 0
        jobs[-1].append(index)
        cohorts, used = cohorts.union(plans[index]), used + needed
    return jobs
