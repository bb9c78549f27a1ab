"""How a caller follows a fit, or stops it. `fit` itself knows no files, deadlines or terminal."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from ..progress import Progress
from .fitted import Fit
from .lockstep import Lockstep


class Callback:
    def start(self, fits: Sequence[Fit]) -> None:
        """The networks are built and have not trained. This is the place to restore a saved state."""

    def measured(self, fit: Fit) -> None:
        """Its history has a new line."""

    def should_stop(self, training: Lockstep) -> bool:
        """Asked at each safe point. A fit that is stopped stays `running`, and can go on from its saved states."""
        return False

    def finish(self) -> None:
        """No more training follows."""


@dataclass(frozen=True)
class Deadline(Callback):
    time: float  # as time.time()

    def should_stop(self, training: Lockstep) -> bool:
        return time.time() > self.time


@dataclass(frozen=True)
class Pause(Callback):
    """At the first measurement after this share of the epochs."""

    share: float

    def reached(self, fit: Fit) -> bool:
        return any(own.record.history[-1].epoch >= self.share * fit.planned_epochs for own in fit.learners)

    def should_stop(self, training: Lockstep) -> bool:
        return any(map(self.reached, training.fits))


@dataclass(frozen=True)
class ShowProgress(Callback):
    progress: Progress

    def start(self, fits: Sequence[Fit]) -> None:
        self.progress.start("Training", fits[0].planned_epochs)

    def measured(self, fit: Fit) -> None:
        figures, metric = fit.history[-1].figures, fit.metric
        train, dev = metric.show(figures.train_score), metric.show(figures.dev_score)
        self.progress.update(figures.epoch, f"epoch {figures.epoch}, train {metric.label} {train}, dev {dev}")
