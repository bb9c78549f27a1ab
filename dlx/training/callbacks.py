"""How a caller follows a fit, or stops it. `fit` itself knows no files, deadlines or terminal."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from ..progress import Progress
from .fitted import Fit
from .teams.team import Team, Training


class Callback:
    def start(self, fits: Sequence[Fit]) -> None:
        """The teams are built and have not trained. This is the place to restore a saved state."""

    def measured(self, team: Team) -> None:
        """It has made progress."""

    def should_stop(self, training: Training) -> bool:
        """Asked at each safe point. A fit that is stopped stays `running`, and can go on from its saved states."""
        return False

    def finish(self) -> None:
        """No more training follows."""


@dataclass(frozen=True)
class Deadline(Callback):
    time: float  # as time.time()

    def should_stop(self, training: Training) -> bool:
        return time.time() > self.time


@dataclass(frozen=True)
class Pause(Callback):
    """At the first measurement after this share of the epochs."""

    share: float

    def reached(self, team: Team) -> bool:
        done, planned = team.progress
        return done >= self.share * planned

    def should_stop(self, training: Training) -> bool:
        return any(map(self.reached, training.teams))


class ShowProgress(Callback):
    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self._shown: Team | None = None

    def start(self, fits: Sequence[Fit]) -> None:
        self._show(next(iter(fits[0].teams.values())))

    def measured(self, team: Team) -> None:
        if team is not self._shown:
            self._show(team)
        self.progress.update(team.progress[0], team.progress_note())

    def _show(self, team: Team) -> None:
        self._shown = team
        self.progress.start("Training", team.progress[1])
