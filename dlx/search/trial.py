"""One training to do, and what comes of it."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..config.config import Config
from ..config.tags import Stage
from ..data.splitting.splits import Split
from ..version import __version__

Paused = dict[str, Any]  # a fit's saved state


@dataclass(frozen=True, eq=False)
class Trial:
    config: Config
    split: Split
    belief_rows: np.ndarray | None = None  # rows whose probabilities or numbers are wanted too

    def key(self, until: float = 1) -> str:
        """Names the outcome within one run directory, whose data is fixed."""
        settings = self.config.decided_by(Stage.TRAIN)
        digest = hashlib.sha256(f"{__version__} {settings} {self.split.digest} {until}".encode())
        digest.update(b"" if self.belief_rows is None else self.belief_rows.tobytes())
        return digest.hexdigest()[:24]


@dataclass(eq=False)
class Outcome:
    """A diverged trial gets a constant's predictions, so that it never counts as an improvement."""

    status: str  # finished | stopped | diverged | running, if it was paused part of the way
    predictions: np.ndarray  # on dev, held out, as the metric decides them
    train_score: float
    train_error: float
    dev_error: float
    epochs: int
    last_train_score: float | None = None  # at the last epoch, which shows memorising that early stopping hides
    recent_gain: float = 0.0  # of the dev score, over the second half of those epochs
    beliefs: np.ndarray | None = None  # (rows, classes) probabilities, or (rows, 1) numbers
    # The rest is not stored.
    paused: Paused | None = field(default=None, repr=False)  # to go on from
    seconds: float = field(default=0.0, repr=False)  # its share of its job's
    grew_trees: bool = field(default=False, repr=False)  # rather than having none, or an earlier trial's
