"""One run directory, and the files in it."""

import csv
import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, get_args

import numpy as np

from ..config.config import BUILTIN, Config, keys_with
from ..config.loading import Overrides, load_config, parse_overrides
from ..config.tags import Trait
from ..config.writing import config_text
from ..data.dataset import Dataset
from ..data.loading.schema import Schema
from ..data.splitting.matching import RowKeys
from ..data.splitting.splits import PARTS, Split
from ..errors import InputError
from ..model.arrays import from_arrays, saved_under, to_arrays
from ..model.model import Halves, Model
from ..scoring.scores import Truth
from ..training.stopping import Epoch, Figures
from . import files, migrations, temporaries
from .migrations import FORMAT, old_readings

Kind = Literal["train", "curve", "sweep", "tune", "forecast"]
KINDS = get_args(Kind)
MODELS = ("train", "forecast")  # the kinds that hold a model


class Stored(Protocol):
    """A dataclass that a run keeps as JSON."""

    FILE: ClassVar[str]


@dataclass(frozen=True, kw_only=True)
class InRun:
    """A result that can be passed wherever a run directory is wanted."""

    run: Path
    warnings: list[str]

    def __fspath__(self) -> str:
        return os.fspath(self.run)


@dataclass(frozen=True)
class Look:
    """One scoring of the test set."""

    time: str
    error: float
    rows: int
    score: float | None = None  # if the run is judged by anything but its error


@dataclass(frozen=True)
class RunRecord:
    FILE: ClassVar[str] = "run.json"

    format: int
    kind: Kind
    status: Literal["running", "interrupted", "finished", "diverged"]
    created: str
    versions: dict[str, str]
    threads: int
    fingerprints: dict[str, str]  # of each source: train, dev, test, weights
    test_looks: list[Look] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    request: dict[str, Any] = field(default_factory=dict)  # a sweep's or tune's arguments, for resuming it
    written: dict[str, str] = field(default_factory=dict)  # hashes of files that a user might go on to edit
    pretrained_sha256: str | None = None
    earlier_looks: list[Look] = field(default_factory=list)  # at the same test set, by the runs that this one replaced
    further: dict[str, str] = field(default_factory=dict)  # a refit's further files: fingerprints, by path from here

    @property
    def all_looks(self) -> list[Look]:
        return [*self.earlier_looks, *self.test_looks]


@dataclass(frozen=True, eq=False)
class DevPredictions:
    """dev_predictions.npz"""

    identity: str  # equal between runs whose dev rows are the same
    y: np.ndarray
    units: np.ndarray
    logits: np.ndarray
    held_out_predictions: np.ndarray  # as the metric scores them, by the epoch and rule that the other half chose
    weights: np.ndarray | None = None

    @property
    def truth(self) -> Truth:
        return Truth(self.y, self.weights, self.units)


class StoredSplit(NamedTuple):
    """split.npz. The oldest runs may lack either."""

    split: Split | None
    rows: RowKeys | None  # by which they are recognised elsewhere


CONFIG = "config.yaml"
HISTORY = "history.csv"
MODEL, DEV_MODEL, DEV_HALVES = "model.npz", "dev_model.npz", "dev_halves.npz"
SPLIT = "split.npz"
DEV, BACKTESTS = "dev_predictions.npz", "backtests.npz"
PICTURES, CHECKPOINT, REPORT = "pictures.npz", "checkpoint.npz", "report.html"
NEXT, BEST, MISLABELLED = "next.yaml", "best.yaml", "mislabelled.csv"
PLOTS, TRIALS, DATA, TUNED = "plots", "trials", "snapshot", "run"
# All that dlx writes, and so all that it may replace.
CONTENTS = (
    *(f"{name}.json" for name in ("run", "metrics", "diagnosis", "inspection", "curve", "evaluation", "sweep", "tune")),
    *("explanation.json", Schema.FILE),
    *(MODEL, DEV_MODEL, DEV_HALVES, BACKTESTS),
    *(CONFIG, HISTORY, SPLIT, DEV, PICTURES, CHECKPOINT, REPORT, NEXT, BEST, MISLABELLED),
    *(PLOTS, TRIALS, DATA, TUNED),
)
_SCORE_COLUMNS = ["train_score", "dev_score"]  # where they are not the errors again
_HISTORY_COLUMNS = [*(name for name in Figures._fields if name not in _SCORE_COLUMNS), "seconds"]
REPLACED = ".replaced"  # the run that was here, until this one has finished
TRAINING_LOCK, _IN_USE = ".training.lock", "in-use"


@dataclass(frozen=True)
class Run:
    path: Path
    moved: Mapping[str, str] = field(default_factory=dict, compare=False)  # where its data is now, by setting

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    @property
    def record(self) -> RunRecord:
        return self.read(RunRecord)

    @property
    def is_forecast(self) -> bool:
        return self.record.kind == "forecast"

    @property
    def _format(self) -> int:
        with files.reading(path := self / RunRecord.FILE):
            if (version := json.loads(path.read_bytes())["format"]) > FORMAT:
                raise InputError(
                    f"{path} is format {version}, from a newer dlx. This one reads up to {FORMAT}: upgrade it."
                )
            return version

    def update(self, **changes: Any) -> None:
        with self.changing() as record:
            self.write(replace(record, **changes))
        if changes.get("status") in ("finished", "diverged"):
            files.remove(self / REPLACED)

    @contextmanager
    def changing(self) -> Iterator[RunRecord]:
        """The record, which no other process changes until the block ends."""
        import filelock

        with filelock.FileLock(self / ".record.lock"):
            yield self.record

    @contextmanager
    def training(self, patience: float = 0) -> Iterator[None]:
        """Keeps a second process from training here. The system lifts the lock if this one is killed."""
        import filelock

        try:
            lock = filelock.FileLock(self / TRAINING_LOCK).acquire(timeout=patience)
        except filelock.Timeout:
            raise InputError(f"{self.path} is being trained by another process. Wait for it, or stop it.") from None
        with lock:
            yield

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keeps the run from being replaced. Any number of processes may use it at once."""
        with ExitStack() as stack:
            with suppress(OSError):  # a read-only run, into which nothing can be mixed
                stack.enter_context(temporaries.held_file(self / _IN_USE))
                with self.training(patience=2):  # a replacement that began before the claim holds this
                    pass
            yield

    @contextmanager
    def unused(self) -> Iterator[None]:
        """Keeps every other process out, or refuses if one is at work here."""
        with self.training():
            if temporaries.is_held(self / _IN_USE):
                raise InputError(
                    f"{self.path} is in use by diagnose, curve, explain or evaluate. Wait for it, or stop it."
                )
            yield

    def read[T: Stored](self, kind: type[T]) -> T:
        return files.read_record(self / kind.FILE, kind, partial(migrations.record, self._format, kind.FILE))

    def read_if_present[T: Stored](self, kind: type[T]) -> T | None:
        return self.read(kind) if (self / kind.FILE).exists() else None

    def write(self, record: Stored) -> None:
        files.write_record(self / record.FILE, record)

    def config(self) -> Config:
        record = self.record
        return migrations.config(record.format, record.versions.get("dlx", ""), load_config(self / CONFIG, self.moved))

    def schema(self) -> Schema:
        if self._format == FORMAT or (self / Schema.FILE).exists():
            return self.read(Schema)
        return old_readings.open_schema(self._split_arrays().get("rules"))

    def bring_up_to_date(self, schema: Schema, split: StoredSplit) -> None:
        """For an older run that is about to train on. Its results so far are all written again at the end."""
        if self._format == FORMAT:
            return
        self.write(schema)
        self.write_split(split)
        if (config := Run(self.path).config()) != load_config(self / CONFIG):
            files.write_text(self / CONFIG, config_text(config, self.path))
        if (self / MODEL).exists():
            self.write_model(self.model())
        for name in ("metrics.json", "diagnosis.json", DEV):
            (self / name).unlink(missing_ok=True)
        self.update(format=FORMAT)

    def relocated(self, overrides: Overrides) -> Run:
        """The run, reading its data from where the overrides say that it is now. Nothing is written."""
        if not (changes := parse_overrides(overrides)):
            return self
        config, keys = self.config(), [*keys_with(Trait.PATH), *keys_with(Trait.MODEL)]
        for key, path in changes.items():
            if key not in keys:
                raise InputError(f"{key} cannot change once a run is made. Only its paths can: {', '.join(keys)}.")
            if not config.get(key):
                raise InputError(f"{self.path} was made without {key}. An override only says where data has moved.")
            if not (isinstance(path, str | os.PathLike) and os.fspath(path)):
                raise InputError(f"{key} must be the path to which the run's data has moved.")
        config = load_config(config, changes)
        run = replace(self, moved={**self.moved, **{key: config.get(key) for key in changes}})
        run.require_data(*changes)
        return run

    def missing_data(self) -> dict[str, str]:
        """The paths that lead nowhere, by setting."""
        paths = self.config().needed_paths
        return {key: path for key, path in paths.items() if not (path.startswith(BUILTIN) or os.path.lexists(path))}

    def require_data(self, *keys: str) -> Run:
        """The run, if these settings' paths are there. By default, those that training reads."""
        missing = self.missing_data()
        if lost := [key for key in missing if (key in keys if keys else key != "data.test_path")]:
            raise InputError(
                f"{missing[lost[0]]}: no such file or folder, and {self.path} needs it. If the run or its data has "
                f"moved, say where the data is now: add {' '.join(f'{key}=PATH' for key in lost)}"
            )
        return self

    def model(self) -> Model:
        """The one that predicts."""
        with files.reading(self / MODEL):
            return from_arrays(migrations.model(self._format, files.read_bundle(self / MODEL)))

    def write_model(self, model: Model, file: str = MODEL) -> None:
        files.write_bundle(self / file, to_arrays(model), durable=True)

    @property
    def dev_model_file(self) -> Path:
        return self / (DEV_MODEL if (self / DEV_MODEL).exists() else MODEL)

    def dev_model(self) -> Model:
        """The one that dev's figures are of. It has not trained on dev, though the one that predicts may have."""
        with files.reading(self.dev_model_file):
            return from_arrays(migrations.model(self._format, files.read_bundle(self.dev_model_file)))

    def dev_halves(self) -> Halves:
        if not (self / DEV_HALVES).exists():
            return Halves(model := self.dev_model(), model)
        with files.reading(self / DEV_HALVES):
            kept, changes = files.read_bundle(self.dev_model_file), files.read_bundle(self / DEV_HALVES)
            return Halves(*(from_arrays(kept | saved_under(f"{half}/", changes)) for half in Halves._fields))

    def write_dev_halves(self, halves: Halves, dev_model: Model) -> None:
        """Only the arrays in which they differ from it."""
        kept = to_arrays(dev_model)
        changes = {
            f"{half}/{name}": array
            for half, model in halves._asdict().items()
            for name, array in to_arrays(model).items()
            if not np.array_equal(array, kept[name])
        }
        files.write_bundle(self / DEV_HALVES, changes)

    def copy_dev_results(self, origin: Run) -> None:
        """The model that was scored there, and what it predicted, in today's format."""
        self.write_model(dev_model := origin.dev_model(), DEV_MODEL)
        self.write_dev_halves(origin.dev_halves(), dev_model)
        with files.reading(origin / DEV):
            files.write_bundle(self / DEV, migrations.dev_predictions(origin._format, files.read_bundle(origin / DEV)))
        for name in (HISTORY, PICTURES):
            shutil.copyfile(origin / name, self / name)

    def split(self) -> Split:
        """As it was used: under folds, train and dev are the same rows."""
        with files.reading(self / SPLIT):
            return _split_of(files.read_bundle(self / SPLIT)).pooled()

    def stored_split(self) -> StoredSplit:
        with files.reading(self / SPLIT) if (values := self._split_arrays()) else nullcontext():
            rows = RowKeys(*(values[key.name] for key in fields(RowKeys))) if "keys" in values else None
            return StoredSplit(_split_of(values) if values else None, rows)

    def split_again(self, dataset: Dataset) -> Split:
        """For a run that had not stored its split."""
        return old_readings.split_by_position(dataset, self.config(), list(self.record.fingerprints))

    def write_split(self, stored: StoredSplit, **more: np.ndarray) -> None:
        assert stored.split
        values = {name: rows for name, rows in vars(stored.split).items() if isinstance(rows, np.ndarray)}
        files.write_bundle(self / SPLIT, values | (vars(stored.rows) if stored.rows else {}) | more)

    def _split_arrays(self) -> dict[str, Any]:
        never_written = not (self / SPLIT).exists() and self.record.versions.get("dlx") == old_readings.FIRST_RELEASE
        return {} if never_written else files.read_bundle(self / SPLIT)

    def trained_hashes(self) -> np.ndarray:
        """Of every row that the model, or one that it started from, has trained on."""
        with files.reading(self / SPLIT):
            return files.read_bundle(self / SPLIT)["trained_hashes"]

    def dev_predictions(self) -> DevPredictions:
        with files.reading(self / DEV):
            values = migrations.dev_predictions(self._format, files.read_bundle(self / DEV))
            return DevPredictions(
                **{each.name: values[each.name] for each in fields(DevPredictions) if each.name in values}
            )

    def history(self) -> list[Epoch]:
        with files.reading(self / HISTORY):
            header, *lines = csv.reader((self / HISTORY).read_text(encoding="utf-8").splitlines())
            if header not in (_HISTORY_COLUMNS, _HISTORY_COLUMNS + _SCORE_COLUMNS) or not lines:
                raise ValueError("it lacks its header or its lines")
            return [_epoch(dict(zip(header, map(float, line), strict=True))) for line in lines]

    def write_history(self, history: Sequence[Epoch], with_scores: bool) -> None:
        columns = _HISTORY_COLUMNS + _SCORE_COLUMNS * with_scores
        rows = [figures._asdict() | {"seconds": round(seconds, 4)} for figures, seconds in history]
        lines = [",".join(repr(row[name]) for name in columns) for row in rows]
        files.write_text(self / HISTORY, "\n".join([",".join(columns), *lines, ""]))


def _split_of(values: dict[str, Any]) -> Split:
    """From the contents of split.npz."""
    return Split(**{name: values[name] for name in (*PARTS, "units")}, fold=values.get("fold"))


def _epoch(line: dict[str, Any]) -> Epoch:
    seconds = line.pop("seconds")
    line = {"train_score": line["train_error"], "dev_score": line["dev_error"]} | line | {"epoch": int(line["epoch"])}
    return Epoch(Figures(**line), seconds)
