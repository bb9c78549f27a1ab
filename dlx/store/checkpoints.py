"""Saving a training run's whole state, as often as is cheap."""

import time
from typing import Any

from ..training.fitted import Fit
from ..training.stopping import Epoch, Figures
from . import files, format_1, format_2
from .run import CHECKPOINT, FORMAT, Run

LEAST_SECONDS = 2.0
_WORK_PER_SAVE = 50  # so that saving takes 2% of the time at most
_ASSUMED_BYTES_PER_SECOND = 2e8


class Checkpoints:
    def __init__(self, run: Run, expected_bytes: int) -> None:
        self.path = run / CHECKPOINT
        self._wait_after(expected_bytes / _ASSUMED_BYTES_PER_SECOND)

    @property
    def due(self) -> bool:
        return time.monotonic() >= self.next_time

    def save(self, fit: Fit) -> None:
        """The members' states must be up to date."""
        started = time.monotonic()
        values: dict[str, Any] = {"format": FORMAT, "history": fit.history}
        for index, learner in enumerate(fit.learners):
            values |= {f"{index}/{name}": value for name, value in learner.saved().items()}
        files.write_bundle(self.path, values, durable=True)
        self._wait_after(time.monotonic() - started)

    def restore(self, fit: Fit) -> None:
        """If there is a checkpoint."""
        if not self.path.exists():
            return
        with files.reading(self.path):
            values = files.read_bundle(self.path)
            version = values.pop("format", 1)
            fit.history = [Epoch(Figures(*format_2.figures(own)), seconds) for own, seconds in values.pop("history")]
            each: list[dict[str, Any]] = [{} for _ in fit.learners]
            for key, value in values.items():
                index, name = key.split("/")
                each[int(index)][name] = value
            for learner, saved in zip(fit.learners, each, strict=True):
                learner.restore(format_2.learner(format_1.learner(saved, fit.plan.layout) if version == 1 else saved))

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)

    def _wait_after(self, seconds: float) -> None:
        self.next_time = time.monotonic() + max(LEAST_SECONDS, _WORK_PER_SAVE * seconds)
