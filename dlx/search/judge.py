"""Scoring configs on the same rows with the same seeds, so that they can be compared in pairs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..config.config import Config
from ..data.splitting import splits
from ..errors import InputError
from ..experiment.experiment import Experiment
from ..experiment.folding import why_no_folds
from ..scoring.bootstrap import Bootstrap, Tally
from ..scoring.scores import Truth, is_error
from .runner import Trials
from .trial import Outcome, Trial

SMALL_DEV = 1000
_FOLDS = 4  # each then trains on as many rows as the 60/20/20 split does


@dataclass(frozen=True)
class Scored:
    """A config's trials: on each seed, one for each split."""

    tally: Tally
    outcomes: list[Outcome]

    @property
    def score(self) -> float:
        """On dev, as a mean over the seeds."""
        return self.tally.score

    @property
    def seeds(self) -> int:
        return len(self.tally)

    @property
    def diverged(self) -> bool:
        return any(outcome.status == "diverged" for outcome in self.outcomes)

    def mean(self, figure: str, seeds: int | None = None) -> float:
        """Of one of the outcomes' figures, over all the seeds or the first few."""
        outcomes = self.outcomes[: len(self.outcomes) // self.seeds * (seeds or self.seeds)]
        return float(np.mean([getattr(outcome, figure) for outcome in outcomes]))


class Judge:
    def __init__(self, trials: Trials, folds: int | None = None) -> None:
        """On the dev set, or by cross-validation over train and dev."""
        self.trials, self.metric, experiment = trials, trials.experiment.metric, trials.experiment
        if folds:
            self.use(splits.folds(experiment.dataset, experiment.split, folds, experiment.config.split.seed))
            self.method = f"{len(self.splits)}-fold cross-validation over {len(self.rows):,} train and dev rows"
        else:
            self.use([experiment.split])
            self.method = f"{len(self.rows):,} {'dev' if experiment.split.fold is None else 'out-of-fold'} rows"

    def use(self, chosen: list[splits.Split]) -> None:
        experiment = self.trials.experiment
        self.splits, self.rows = chosen, np.concatenate([split.dev for split in chosen])
        truth = Truth.of(experiment.dataset, self.rows)
        self.bootstrap = Bootstrap(self.metric, truth.y, experiment.split.units[self.rows], truth.weights)

    def seconds(self, config: Config, epochs: float | None = None) -> float:
        """Roughly, for one seed on one core. `epochs` are those after which it is expected to stop."""
        return sum(self.trials.seconds(trial, epochs) for trial in self.trials_for(config, 1))

    def training_seconds(self, config: Config, epochs: float | None = None) -> float:
        """What the effort of a diagnosis is reckoned in."""
        return self.seconds(config, epochs)

    def trials_for(self, config: Config, seeds: int) -> list[Trial]:
        parts = [(self.config_on_split(config, index), split) for index, split in enumerate(self.splits)]
        return [
            Trial(part.model_copy(update={"seed": config.seed + index}), split)
            for index, (part, split) in enumerate(parts * seeds)
        ]

    def config_on_split(self, config: Config, index: int) -> Config:
        """What is trained on one of the splits, to stand for `config`."""
        return config

    def score(
        self, configs: Sequence[Config], seeds: int, label: str, until: float = 1, deadline: float = math.inf
    ) -> list[Scored | None]:
        """With as many of the seeds as finished in time, or None if none did."""
        trials = [trial for config in configs for trial in self.trials_for(config, seeds)]
        outcomes, each = self.trials.run(trials, label, until, deadline), seeds * len(self.splits)
        return [self.scored(outcomes[start : start + each]) for start in range(0, len(trials), each)]

    def score_all(self, configs: Sequence[Config], seeds: int, label: str, until: float = 1) -> list[Scored]:
        return [scored for scored in self.score(configs, seeds, label, until) if scored]

    def scored(self, outcomes: Sequence[Outcome | None]) -> Scored | None:
        each = len(self.splits)
        seeds = [*outcomes, None].index(None) // each
        if not (whole := [outcome for outcome in outcomes[: seeds * each] if outcome]):
            return None
        by_seed = (whole[start : start + each] for start in range(0, len(whole), each))
        tally = self.bootstrap.tally(
            [np.concatenate([outcome.predictions for outcome in of_seed]) for of_seed in by_seed]
        )
        return Scored(tally, whole)

    def dev_error(self, scored: Scored) -> float:
        return scored.score if is_error(self.metric, self.bootstrap.weights) else scored.mean("dev_error")


def automatic_folds(experiment: Experiment) -> int | None:
    """A small dev set cannot show a small gain, so train and dev then take turns."""
    small = len(experiment.split.dev) < SMALL_DEV and experiment.split.fold is None
    return _FOLDS if small and not _why_no_folds(experiment, _FOLDS) else None


def require_folds(experiment: Experiment, folds: int) -> None:
    if reason := _why_no_folds(experiment, folds):
        raise InputError(f"--folds {folds} is not possible: {reason}.")


def _why_no_folds(experiment: Experiment, folds: int) -> str:
    return why_no_folds(experiment.config, experiment.split, experiment.fingerprints, folds)
