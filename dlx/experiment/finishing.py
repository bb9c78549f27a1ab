"""From a fit to the model that predicts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..model.model import Model
from ..scoring.scores import FinalModel, Predicted
from ..training.callbacks import Callback
from ..training.final import Settled, retrained_on
from ..training.fitted import Fit
from ..training.misses import fit_misses
from ..training.recency import Recency
from .experiment import Experiment


@dataclass(eq=False)
class Finishing:
    """Under a split by time, dev holds the newest rows that may be learnt from. So once it is scored, they are."""

    experiment: Experiment
    fitted: Fit

    @cached_property
    def held_out(self) -> Predicted:
        return self.fitted.held_out()

    @cached_property
    def dev_model(self) -> Model:
        """A regression's gets its ranges."""
        model = self.fitted.model()
        if not model.task.has_ranges:
            return model
        misses = fit_misses(self.experiment.config, self.fitted, self.held_out.decisions, self._recency)
        return replace(model, misses=misses)

    @property
    def trains_again(self) -> bool:
        return self.experiment.dataset.times is not None and not self.fitted.diverged

    @cached_property
    def rows(self) -> np.ndarray:
        """That the model which predicts trains on."""
        split = self.experiment.split
        return (
            np.unique(np.concatenate([split.train, split.train_dev, split.dev])) if self.trains_again else split.train
        )

    @property
    def record(self) -> FinalModel | None:
        return FinalModel(len(self.rows), self._recency.half_life) if self._recency else None

    def model(self, callbacks: Sequence[Callback] = (), threads: int = 1) -> Model:
        if not self._recency:
            return self.dev_model
        experiment = self.experiment
        settled = Settled(self.dev_model, self.fitted.kept_rounds, experiment.metric, experiment.split.units)
        config, dataset, start = experiment.config, experiment.dataset, experiment.start
        return retrained_on(self.rows, config, dataset, settled, self._recency, start, callbacks, threads)

    @cached_property
    def _recency(self) -> Recency | None:
        if not self.trains_again:
            return None
        return Recency.of(self.experiment.dataset, self.rows, self.fitted.raw_task, self.experiment.config)
