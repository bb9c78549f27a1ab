"""Saving a training run's whole state, as often as is cheap."""

import time
from collections.abc import Sequence

from ..engine.member import State
from ..engine.stopping import Figures
from . import files
from .run import CHECKPOINT, Epoch, Run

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

    def save(self, states: Sequence[State], history: Sequence[Epoch]) -> None:
        started = time.monotonic()
        values = {f"{index}/{name}": value for index, s in enumerate(states) for name, value in s.to_dict().items()}
        files.write_bundle(self.path, values | {"history": list(history)}, durable=True)
        self._wait_after(time.monotonic() - started)

    def load(self, members: int) -> tuple[list[State], list[Epoch]] | None:
        if not self.path.exists():
            return None
        with files.reading(self.path):
            values = files.read_bundle(self.path)
            history = [Epoch(Figures(*figures), seconds) for figures, seconds in values.pop("history")]
            saved: list[dict[str, object]] = [{} for _ in range(members)]
            for key, value in values.items():
                index, name = key.split("/")
                saved[int(index)][name] = value
            return [State.from_dict(state) for state in saved], history

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)

    def _wait_after(self, seconds: float) -> None:
        self.next_time = time.monotonic() + max(LEAST_SECONDS, _WORK_PER_SAVE * seconds)
