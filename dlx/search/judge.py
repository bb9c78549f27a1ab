"""Scoring configs on the same rows with the same seeds, so that they can be compared in pairs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..config.schema import Config
from ..data import splits
from ..errors import InputError
from ..experiment.experiment import Experiment
from ..scoring.bootstrap import Bootstrap
from .runner import Trials
from .trial import Outcome, Trial

SMALL_DEV = 1000
_FOLDS = 4  # each then trains on as many rows as the 60/20/20 split does


@dataclass(frozen=True)
class Scored:
    predictions: np.ndarray  # (seeds, rows, ...)
    outcomes: list[Outcome]

    @property
    def seeds(self) -> int:
        return len(self.predictions)

    @property
    def diverged(self) -> bool:
        return any(outcome.status == "diverged" for outcome in self.outcomes)

    @property
    def train_error(self) -> float:
        return float(np.mean([outcome.train_error for outcome in self.outcomes]))


class Judge:
    def __init__(self, trials: Trials, folds: int | None = None) -> None:
        """On the dev set, or by cross-validation over train and dev."""
        self.trials, experiment = trials, trials.experiment
        self.metric, self.splits = experiment.metric, [experiment.split]
        if folds:
            self.splits = splits.folds(experiment.dataset, experiment.split, folds, experiment.config.split.seed)
        self.rows = np.concatenate([split.dev for split in self.splits])
        self.bootstrap = Bootstrap(self.metric, experiment.dataset.y[self.rows], experiment.split.units[self.rows])
        self.method = f"{len(self.rows):,} dev rows"
        if folds:
            self.method = f"{len(self.splits)}-fold cross-validation over {len(self.rows):,} train and dev rows"

    def trials_for(self, config: Config, seeds: int) -> list[Trial]:
        numbered = enumerate(self.splits * seeds)
        return [Trial(config.model_copy(update={"seed": config.seed + index}), split) for index, split in numbered]

    def score(
        self, configs: Sequence[Config], seeds: int, label: str, until: float = 1, deadline: float = math.inf
    ) -> list[Scored | None]:
        """With as many of the seeds as finished in time, or None if none did."""
        trials = [trial for config in configs for trial in self.trials_for(config, seeds)]
        outcomes, each = self.trials.run(trials, label, until, deadline), seeds * len(self.splits)
        return [self._scored(outcomes[start : start + each]) for start in range(0, len(trials), each)]

    def score_all(self, configs: Sequence[Config], seeds: int, label: str, until: float = 1) -> list[Scored]:
        return [scored for scored in self.score(configs, seeds, label, until) if scored]

    def dev_score(self, scored: Scored) -> float:
        return self.bootstrap.score(scored.predictions)

    def _scored(self, outcomes: list[Outcome | None]) -> Scored | None:
        seeds = [*outcomes, None].index(None) // len(self.splits)
        whole = [outcome for outcome in outcomes[: seeds * len(self.splits)] if outcome]
        if not whole:
            return None
        predictions = np.concatenate([outcome.predictions for outcome in whole])
        return Scored(predictions.reshape(seeds, len(self.rows), *predictions.shape[1:]), whole)


def automatic_folds(experiment: Experiment) -> int | None:
    """A small dev set cannot show a small gain, so train and dev then take turns."""
    small = len(experiment.split.dev) < SMALL_DEV
    return _FOLDS if small and not _why_no_folds(experiment, _FOLDS) else None


def require_folds(experiment: Experiment, folds: int) -> None:
    if reason := _why_no_folds(experiment, folds):
        raise InputError(f"--folds {folds} is not possible: {reason}.")


def _why_no_folds(experiment: Experiment, folds: int) -> str:
    split = experiment.split
    if folds < 2 or len(np.unique(split.units[np.concatenate([split.train, split.dev])])) < 2 * folds:
        return "it takes at least 2 folds, and 2 distinct rows or groups for each"
    if "dev" in experiment.fingerprints:
        return "dev is a separate source, and mixing it into train would hide any mismatch"
    return "the starting weights may have trained on these rows" if experiment.config.model.weights else ""
