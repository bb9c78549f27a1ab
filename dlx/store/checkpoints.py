"""Saving a training run's whole state, as often as is cheap."""

import time

from ..training.fitted import Fit
from . import files, migrations
from .migrations import FORMAT
from .run import CHECKPOINT, Run

LEAST_SECONDS = 2.0
_WORK_PER_SAVE = 50  # so that saving takes 2% of the time at most
_ASSUMED_BYTES_PER_SECOND = 2e8


class Checkpoints:
    def __init__(self, run: Run, fit: Fit) -> None:
        self.path, self.fit = run / CHECKPOINT, fit
        expected_bytes = sum(team.memory for team in fit.teams.values())
        self._wait_after(expected_bytes / _ASSUMED_BYTES_PER_SECOND)

    @property
    def due(self) -> bool:
        return time.monotonic() >= self.next_time

    def save(self) -> None:
        """The members' states must be up to date."""
        started = time.monotonic()
        files.write_bundle(self.path, {"format": FORMAT} | self.fit.saved(), durable=True)
        self._wait_after(time.monotonic() - started)

    def restore(self) -> None:
        """If there is a checkpoint."""
        if not self.path.exists():
            return
        with files.reading(self.path):
            layout = self.fit.networks.plan.layout if self.fit.networks else None
            self.fit.restore(migrations.checkpoint(files.read_bundle(self.path), layout))

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)

    def _wait_after(self, seconds: float) -> None:
        self.next_time = time.monotonic() + max(LEAST_SECONDS, _WORK_PER_SAVE * seconds)
