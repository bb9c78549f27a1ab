"""Grouping trials into jobs that train as cohorts and keep every worker busy."""

import math
from collections.abc import Hashable, Sequence

from ..data.dataset import Dataset
from ..training.fit import kinds_of
from ..training.plans import capacity, rough_plans
from .trial import Trial


def trial_seconds(trial: Trial, dataset: Dataset, epochs: float | None = None) -> float:
    return sum(team.rough_seconds(trial.config, dataset, trial.split, epochs) for team in kinds_of(trial.config))


def pack(
    trials: Sequence[Trial], datasets: Sequence[Dataset], seconds: Sequence[float], workers: int
) -> list[list[int]]:
    """The positions of each job's trials, in the order of the first ones. A result does not depend on its company."""
    groups: dict[Hashable, list[int]] = {}
    plans = [rough_plans(t.config, dataset, t.split) for t, dataset in zip(trials, datasets, strict=True)]
    for index, alike in enumerate(zip(plans, datasets, strict=True)):
        groups.setdefault(alike, []).append(index)

    jobs = []
    fair_share = sum(seconds) / workers
    for indices in groups.values():
        of_trial = plans[indices[0]]
        members = len(indices) * of_trial.count(of_trial[0])
        shares = round(sum(seconds[index] for index in indices) / fair_share + 0.3)
        count = max(math.ceil(members / capacity(of_trial[0])), shares)
        count = min(len(indices), count + -count % max(1, shares))  # whole rounds over the workers that it keeps busy
        jobs += [indices[part * len(indices) // count : (part + 1) * len(indices) // count] for part in range(count)]
    return sorted(jobs)
