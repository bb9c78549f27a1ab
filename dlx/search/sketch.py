"""A cheap stand-in for a judge: one member, and a share of the rows or of the epochs.

It only tells which changes are worth a real training.
"""

import math
from dataclasses import replace

import numpy as np

from ..config.config import Config
from ..data.dataset import sample
from ..data.splitting import splits
from .judge import Judge

_LEAST_TRAIN, _LEAST_DEV = 1000, 4000  # rows
_ROWS_FOR_ONE_SPLIT = 12_000  # of train and dev. With fewer, both halves judge
_LEAST_EPOCHS = 0.1  # as a share


class Sketch(Judge):
    def __init__(self, real: Judge, config: Config, share: float) -> None:
        """It takes about this share of the time that the real judge takes over the config, or less."""
        self.trials, self.metric, self.config = real.trials, real.metric, config
        self.rows_share = self.epochs_share = 1.0
        experiment, allowed = real.trials.experiment, share * real.seconds(config)
        dataset, split, seed = experiment.dataset, experiment.split, experiment.config.split.seed
        self.splits = real.splits
        if split.fold is not None or (len(real.splits) > 1 and self.seconds(config) > allowed):
            many = len(real.rows) >= _ROWS_FOR_ONE_SPLIT
            self.splits = splits.folds(dataset, split, 4 if many else 2, seed)[: 1 if many else 2]
        if (left := _coarse(allowed / self.seconds(config))) < 1:
            rows = len(self.splits[0].train)
            self.rows_share = min(1.0, max(left, _LEAST_TRAIN / rows))
            self.epochs_share = max(_LEAST_EPOCHS, left / self.rows_share)
            size = round(self.rows_share * rows)
            self.splits = [self._smaller(splits.subset(dataset, split, size, seed)) for split in self.splits]
        self.use(self.splits)
        self.method = self._described()

    @property
    def share(self) -> float:
        """Of a member's training that it keeps."""
        return self.rows_share * self.epochs_share

    def _described(self) -> str:
        parts = [f"{len(self.splits[0].train):,} training rows"]
        parts += ["one network"] * (self.config.members > 1) + [f"{self.epochs_share:.0%} of the epochs"] * (
            self.epochs_share < 1
        )
        return f"{', '.join(parts)}, judged on {len(self.rows):,} rows"

    def seconds(self, config: Config, epochs: float | None = None) -> float:
        return super().seconds(config, epochs and epochs * self.epochs_share)

    def config_on_split(self, config: Config, index: int) -> Config:
        """Each split gets another of the members, unless a change is about the members themselves."""
        same_members = (config.model.ensemble, config.model.variants) == (
            self.config.model.ensemble,
            self.config.model.variants,
        )
        config = config.alone(index % config.members) if same_members else config.changed({"split.folds": 1})
        lengths = {
            f"training.{key}": math.ceil(config.get(f"training.{key}") * self.epochs_share)
            for key in ("epochs", "step_every")
        }
        return config.changed(config.penalties_for(self.rows_share) | lengths)

    def _smaller(self, split: splits.Split) -> splits.Split:
        """With no more dev rows than it takes, which is more if a class is rare."""
        y, most = self.trials.experiment.dataset.y[split.dev], max(_LEAST_DEV, len(split.train) // 2)
        if self.metric.positive is not None:
            most = max(most, int(100 / max(1e-9, np.mean(y == self.metric.positive))))
        return replace(split, dev=sample(split.dev, most))


def _coarse(share: float) -> float:
    """Rounded down to a power of √2, so that a later call mostly finds the same trials stored."""
    return 2 ** (math.floor(2 * math.log2(share)) / 2)
