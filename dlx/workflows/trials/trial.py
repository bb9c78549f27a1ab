"""One training to do, and what comes of it."""

import hashlib
from dataclasses import dataclass, field

import numpy as np

from ... import __version__
from ...config.schema import Config
from ...data.splits import Split
from ...engine.member import State

_BESIDE_THE_POINT = {"name": True, "diagnosis": True, "data": {"path", "dev_path", "test_path"}, "model": {"weights"}}


@dataclass(frozen=True, eq=False)
class Trial:
    config: Config
    split: Split
    predict_rows: np.ndarray | None = None  # rows whose predictions are wanted too

    def key(self, until: float) -> str:
        """Names the outcome within one run directory, whose data is fixed."""
        settings = self.config.model_dump_json(exclude=_BESIDE_THE_POINT)  # type: ignore[arg-type]
        digest = hashlib.sha256(f"{__version__} {settings} {self.split.digest} {until}".encode())
        digest.update(b"" if self.predict_rows is None else self.predict_rows.tobytes())
        return digest.hexdigest()[:24]


@dataclass(eq=False)
class Outcome:
    """Errors are in the target's units."""

    status: str  # finished | stopped | diverged | running, if it was paused part of the way
    row_errors: np.ndarray  # on dev, held out. A diverged trial gets a constant's: it never counts as an improvement
    train_error: float
    epochs: int
    recent_gain: float = 0.0  # of dev error, over the second half of those epochs
    predictions: np.ndarray | None = None  # (rows, classes) probabilities, or (rows, 1) numbers
    states: list[State] | None = field(default=None, repr=False)  # to go on from, if paused. Not stored
