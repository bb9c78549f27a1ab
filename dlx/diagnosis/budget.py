"""The time that a diagnosis may take, and by when each of its stages must end."""

import time
from dataclasses import dataclass
from enum import Enum


class Until(float, Enum):
    """As a share of the budget. A stage that ends early leaves its time to the next."""

    READING = 0.5
    SCREENING = 0.55
    REPEATING_THE_RUN = 0.6
    OTHER_STRENGTHS = 0.62
    COMBINING = 0.7
    SCREENING_ALONE = 0.85  # where nothing could be confirmed afterwards
    CONFIRMING = 0.92
    LAST_TRIALS = 0.95  # the report is still to be drawn
    THE_END = 1.0


@dataclass
class Clock:
    """A budget of seconds from a start. `pace` is how much slower than the rough guess this machine has been."""

    start: float
    seconds: float
    pace: float = 1.0

    def deadline(self, until: Until = Until.THE_END) -> float:
        return self.start + until * self.seconds

    def left(self, until: Until = Until.THE_END) -> float:
        """In the seconds of the rough guess."""
        return (self.deadline(until) - time.time()) / self.pace
