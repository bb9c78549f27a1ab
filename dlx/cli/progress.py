"""Progress on standard error: a live bar in a terminal, and plain lines in a pipe."""

import time
from typing import Any, Self

from ..errors import printable
from ..progress import Progress
from .messages import tell

_LEAST_PAUSE, _MOST_PAUSE = 1, 30  # seconds between the lines of a stage
_QUIET_SECONDS = 3  # the same, where its total is unknown


class Lines(Progress):
    """A line at each fifth of a stage, but only the first and last if it is quick. A total of 0 is unknown."""

    def start(self, label: str, total: float) -> None:
        self.label, self.total, self.fifths = label, total, 0
        self.started = self.last = time.monotonic()

    def update(self, done: float, note: str = "") -> None:
        now = time.monotonic()
        if not self.total:
            if now - self.last >= _QUIET_SECONDS:
                tell(f"{self.label}: {note}" if note else self.label)
                self.last = now
            return
        fifths, pause = int(5 * done / self.total + 1e-9), now - self.last
        due = fifths > self.fifths and (not self.fifths or fifths == 5 or pause >= _LEAST_PAUSE)
        if done and (due or pause > _MOST_PAUSE):
            left = (now - self.started) * (self.total - done) / done
            news = note or f"{done / self.total:.0%}"
            tell(f"{self.label}: {news}" + (f", about {left:.0f} s left" if left >= 1 else ""))
            self.fifths, self.last = fifths, now

    def say(self, line: str) -> None:
        tell(line)


class Bar(Progress):
    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console

        self.display = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(16),
            progress.TimeRemainingColumn(compact=True),
            progress.TextColumn("{task.fields[note]}", markup=False),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=5,
        )
        self.task = self.display.add_task("Reading the data", total=None, note="")

    def __enter__(self) -> Self:
        self.display.start()
        return self

    def __exit__(self, *_: Any) -> None:
        self.display.stop()

    def start(self, label: str, total: float) -> None:
        self.display.remove_task(self.task)  # a task that is reset cannot go back to an unknown total
        self.task = self.display.add_task(printable(label), total=total or None, note="")

    def update(self, done: float, note: str = "") -> None:
        self.display.update(self.task, completed=done, note=printable(note))

    def say(self, line: str) -> None:
        self.display.console.print(printable(line), markup=False, highlight=False, emoji=False)
