"""One run directory, and the files in it."""

import csv
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from ..analysis.diagnosis import Diagnosis
from ..analysis.evaluation import Evaluation
from ..analysis.forecast import Curves
from ..analysis.inspection import Inspection
from ..analysis.metrics import Metrics
from ..analysis.ranking import Ranking, Tuning
from ..config.loading import load_config
from ..config.schema import Config
from ..data.splits import Split
from ..engine.stopping import Figures
from ..errors import InputError
from ..model import Model
from . import files

FORMAT = 1
T = TypeVar("T")


@dataclass(frozen=True)
class Look:
    """One scoring of the test set."""

    time: str
    error: float
    rows: int


@dataclass(frozen=True)
class RunRecord:
    """run.json"""

    format: int
    kind: Literal["train", "curve", "sweep", "tune"]
    status: Literal["running", "interrupted", "finished", "diverged"]
    created: str
    versions: dict[str, str]
    threads: int
    fingerprints: dict[str, str]  # of each source: train, dev, test, weights
    test_looks: list[Look] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    request: dict[str, Any] = field(default_factory=dict)  # a sweep's or tune's arguments, for resuming it
    written: dict[str, str] = field(default_factory=dict)  # hashes of files that a user might go on to edit


@dataclass(frozen=True, eq=False)
class DevPredictions:
    """dev_predictions.npz"""

    identity: str  # equal between runs whose dev rows are the same
    y: np.ndarray
    units: np.ndarray
    logits: np.ndarray
    held_out_errors: np.ndarray


class Epoch(NamedTuple):
    """A line of history.csv."""

    figures: Figures
    seconds: float


RECORDS: dict[type, str] = {
    RunRecord: "run.json",
    Metrics: "metrics.json",
    Diagnosis: "diagnosis.json",
    Inspection: "inspection.json",
    Curves: "curve.json",
    Evaluation: "evaluation.json",
    Ranking: "sweep.json",
    Tuning: "tune.json",
}
CONFIG = "config.yaml"
HISTORY = "history.csv"
MODEL = "model.npz"
SPLIT = "split.npz"
DEV = "dev_predictions.npz"
PICTURES, CHECKPOINT, REPORT = "pictures.npz", "checkpoint.npz", "report.html"
NEXT, BEST, SUSPECTS = "next.yaml", "best.yaml", "mislabelled.csv"
PLOTS, TRIALS, DATA, TUNED = "plots", "trials", "snapshot", "run"
CONTENTS = (
    *RECORDS.values(),
    *(
        CONFIG,
        HISTORY,
        MODEL,
        SPLIT,
        DEV,
        PICTURES,
        CHECKPOINT,
        REPORT,
        NEXT,
        BEST,
        SUSPECTS,
        PLOTS,
        TRIALS,
        DATA,
        TUNED,
    ),
)


@dataclass(frozen=True)
class Run:
    path: Path

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    @property
    def record(self) -> RunRecord:
        path = self / RECORDS[RunRecord]
        with files.reading(path):
            version = json.loads(path.read_bytes())["format"]
            if version > FORMAT:
                raise InputError(
                    f"{path} is format {version}, from a newer dlx. This one reads up to {FORMAT}: upgrade it."
                )
        return files.read_record(path, RunRecord)

    def update(self, **changes: Any) -> None:
        with self.changing() as record:
            self.write(replace(record, **changes))

    @contextmanager
    def changing(self) -> Iterator[RunRecord]:
        """The record, which no other process changes until the block ends."""
        import filelock

        with filelock.FileLock(self / ".record.lock"):
            yield self.record

    @contextmanager
    def training(self) -> Iterator[None]:
        """Keeps a second process from training here. The system lifts the lock if this one is killed."""
        import filelock

        try:
            lock = filelock.FileLock(self / ".training.lock").acquire(timeout=0)
        except filelock.Timeout:
            raise InputError(f"{self.path} is being trained by another process. Wait for it, or stop it.") from None
        with lock:
            for leftover in self.path.glob(files.TEMPORARY):
                files.remove(leftover)
            yield

    def read(self, kind: type[T]) -> T:
        return files.read_record(self / RECORDS[kind], kind)

    def read_if_present(self, kind: type[T]) -> T | None:
        return self.read(kind) if (self / RECORDS[kind]).exists() else None

    def write(self, record: Any) -> None:
        files.write_record(self / RECORDS[type(record)], record)

    def config(self) -> Config:
        return load_config(self / CONFIG)

    def model(self) -> Model:
        with files.reading(self / MODEL):
            return Model.from_arrays(files.read_bundle(self / MODEL))

    def split(self) -> Split:
        return self._bundle(SPLIT, Split)

    def trained_hashes(self) -> np.ndarray:
        """Of every row that the model, or one that it started from, has trained on."""
        with files.reading(self / SPLIT):
            return files.read_bundle(self / SPLIT)["trained_hashes"]

    def dev_predictions(self) -> DevPredictions:
        return self._bundle(DEV, DevPredictions)

    def history(self) -> list[Epoch]:
        with files.reading(self / HISTORY):
            header, *lines = csv.reader((self / HISTORY).read_text(encoding="utf-8").splitlines())
            if header != [*Figures._fields, "seconds"] or not lines:
                raise ValueError("it lacks its header or its lines")
            return [Epoch(Figures(int(line[0]), *map(float, line[1:6])), float(line[6])) for line in lines]

    def write_history(self, history: Sequence[Epoch]) -> None:
        lines = [",".join([*map(repr, figures), f"{seconds:.4f}"]) for figures, seconds in history]
        files.write_text(self / HISTORY, "\n".join([",".join([*Figures._fields, "seconds"]), *lines, ""]))

    def _bundle(self, name: str, kind: Any) -> Any:
        with files.reading(self / name):
            values = files.read_bundle(self / name)
            return kind(*(values[field.name] for field in fields(kind)))
