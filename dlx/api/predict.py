"""dlx predict, and dlx.load: raw rows in, original labels or units out."""

import logging
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from ..config.config import keys_with
from ..config.loading import Overrides, load_config, parse_overrides
from ..config.tags import Trait
from ..cores import one_blas_thread, usable_threads
from ..data.loading.frozen import Access, Frozen
from ..data.loading.streaming import RowStream
from ..data.parsing.cells import Text
from ..engine.device import NUMPY, Device
from ..engine.devices import with_compiled_forests
from ..errors import InputError
from ..model.model import Misses, Model
from ..progress import SILENT, Progress
from ..scoring.conformal import fit_ranges
from ..store.directory import RunSource, open_run, passed_over
from ..store.run import DEV, Run
from ..store.tables import TableWriter, check_output, table_writer

_ENDS = ("low", "high")
_PIECE_WORK = 2**27  # multiplications that are worth a thread of their own
_SECONDS_TO_LOAD_NUMBA = 1.0


@dataclass(frozen=True)
class Predictions:
    """If the predictions went to a file, the arrays are None."""

    rows: int
    classes: list[str]
    warnings: list[str]
    output: Path | None = None
    prediction: np.ndarray | None = None
    probabilities: np.ndarray | None = None  # (rows, classes)
    carried: dict[str, list[str]] = field(default_factory=dict)
    low: np.ndarray | None = None  # the ends of each row's range, if one was asked for
    high: np.ndarray | None = None


class Outputs(NamedTuple):
    logits: np.ndarray
    ends: np.ndarray  # (rows, 2) of each row's range, or (rows, 0)

    @classmethod
    def joined(cls, blocks: Sequence[Outputs]) -> Outputs:
        return cls(*map(np.concatenate, zip(*blocks, strict=True)))


class LoadedModel:
    """A run's model, ready for tables, data frames, arrays or images. It needs none of the training data."""

    def __init__(self, run: Run, overrides: Overrides = (), progress: Progress = SILENT) -> None:
        changes, allowed = parse_overrides(overrides), [*keys_with(Trait.SPELLING), *keys_with(Trait.MODEL)]
        if others := [key for key in changes if key not in allowed]:
            raise InputError(
                f"{others[0]} cannot change once a model is trained. Only these can: {', '.join(allowed)}."
            )
        self.run, self.model, self.settings = run, run.model(), load_config(run.config(), changes).data
        self._uncompiled_seconds = 0.0
        self.progress, status = progress, run.record.status
        self.warnings = [] if status == "finished" else [f"{run.path} is {status}: this is its best model until then."]

    @property
    def classes(self) -> np.ndarray:
        """In the order of predict_proba's columns."""
        return self.model.task.class_labels

    def predict(self, data: Any) -> np.ndarray:
        """One label or number per row."""
        return self.model.task.labels(self._all_outputs(self.stream(data)).logits)

    def predict_proba(self, data: Any) -> np.ndarray:
        """(rows, classes), calibrated on dev."""
        return self.model.task.probabilities(self._all_outputs(self.stream(data)).logits)

    def predict_range(self, data: Any, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """For a regression: each row's low and high end, between which it lies with this probability."""
        low, high = self._all_outputs(self.stream(data), self.require_range(level)).ends.T
        return low, high

    def require_range(self, level: float) -> float:
        model = self.model
        if not model.task.has_ranges:
            raise InputError("--range is for a regression. For classes, the probabilities say how sure the model is.")
        if not model.misses and not (self.run / DEV).exists():
            raise InputError(f"{self.run.path} has not finished, so it has no ranges yet. Resume it first.")
        misses = model.misses or _misses_by_prediction(self.run, model)
        misses.ranges.require_level(level)
        self.model = replace(model, misses=misses)
        return level

    def stream(self, data: Any, carry: Sequence[str] = (), labelled: bool = False) -> RowStream:
        task = self.model.task if labelled else None
        return RowStream(data, self.settings, self.model.inputs, task, carry, frozen=self.frozen)

    @cached_property
    def frozen(self) -> Frozen | None:
        """The pretrained model whose features it reads, if there is one."""
        return Frozen.behind(self.model.inputs, self.settings, Access(download=True, progress=self.progress))

    def blocks(self, stream: RowStream, level: float | None = None) -> Iterator[tuple[Outputs, dict[str, Text]]]:
        """With the carried columns. At least one block comes, so that no rows still give a header."""
        empty = True
        for rows in stream:
            empty = False
            yield self.outputs(rows.values, level), rows.carried
            stream.reader.overflows.clear()  # or memory would grow with the long texts
        if empty:
            logits = np.zeros((0, self.model.task.objective.outputs), self.model.members[0].dtype)
            nothing = Outputs(logits, np.zeros((0, 2 if level else 0)))
            yield nothing, {name: Text.of([]) for name in stream.carry}

    @one_blas_thread()
    def outputs(self, values: np.ndarray, level: float | None = None) -> Outputs:
        """For rows that have been read. Much work is cut into pieces for threads that never wait for each other."""
        device = self._device_for(len(values))

        def of(values: np.ndarray) -> Outputs:
            logits = self.model.logits(values, device)
            ends = np.column_stack(self.model.range_of(values, logits, level)) if level else np.zeros((len(values), 0))
            return Outputs(logits, ends)

        work = len(values) * self.model.cost
        if (pieces := min(len(values), work // _PIECE_WORK)) < 2:
            return of(values)
        pieces = min(pieces, usable_threads())
        with ThreadPoolExecutor(pieces) as threads:
            return Outputs.joined(list(threads.map(of, np.array_split(values, pieces))))

    def _device_for(self, rows: int) -> Device:
        """NumPy, until it has cost as much time as loading Numba does."""
        self._uncompiled_seconds += rows * sum(member.uncompiled_seconds for member in self.model.members)
        return with_compiled_forests() if self._uncompiled_seconds > _SECONDS_TO_LOAD_NUMBA else NUMPY

    def _all_outputs(self, stream: RowStream, level: float | None = None) -> Outputs:
        outputs = Outputs.joined([outputs for outputs, _ in self.blocks(stream, level)])
        for warning in stream.warnings():  # a bare array has no room for them
            logging.getLogger(__name__).warning(warning)
        return outputs


def load(run: RunSource = None) -> LoadedModel:
    return _loaded(run)


def predict(
    run: RunSource,
    data: Any,
    output: str | os.PathLike[str] | IO[bytes] | None = None,
    overrides: Overrides = (),
    *,
    id: str | Sequence[str] = (),
    range: float | None = None,
    force: bool = False,
    progress: Progress = SILENT,
) -> Predictions:
    """Rows are streamed to an `output`, so memory does not grow with the data. `id` columns are carried along.

    With `range`, such as 0.9, a regression's predictions each get a `low` and a `high` end.
    """
    loaded = _loaded(run, overrides, progress)
    level = None if range is None else loaded.require_range(range)
    model, path = loaded.model, check_output(output, force, [data])
    stream = loaded.stream(data, [id] if isinstance(id, str) else id)

    arrays: dict[str, Any] = {}
    if output is not None:
        with table_writer(output) as writer:
            rows = _write(loaded, stream, level, writer)
    else:
        blocks = list(loaded.blocks(stream, level))
        logits, ends = Outputs.joined([outputs for outputs, _ in blocks])
        carried = {
            name: [carried[name].values[code] for _, carried in blocks for code in carried[name].codes]
            for name in blocks[0][1]
        }
        rows, arrays = len(logits), {"carried": carried, **model.task.results(logits)}
        arrays |= dict(zip(_ENDS, ends.T, strict=False))
    return Predictions(rows, list(model.task.classes), loaded.warnings + stream.warnings(), path, **arrays)


def _loaded(source: RunSource, overrides: Overrides = (), progress: Progress = SILENT) -> LoadedModel:
    loaded = LoadedModel(open_run(source), overrides, progress)
    loaded.warnings += passed_over(source, loaded.run)
    return loaded


def _misses_by_prediction(run: Run, model: Model) -> Misses:
    """An older run has its dev predictions, though nothing that judges a row by its inputs."""
    dev = run.dev_predictions()
    outputs = dev.logits[:, 0].astype(np.float64)
    return Misses(fit_ranges(outputs, model.task.encode(dev.y) - outputs, np.ones(len(outputs))))


def _write(loaded: LoadedModel, stream: RowStream, level: float | None, writer: TableWriter) -> int:
    model, rows = loaded.model, 0
    for (logits, ends), carried in loaded.blocks(stream, level):
        columns = model.task.columns(logits) | dict(zip(_ENDS, np.ascontiguousarray(ends.T), strict=False))
        if clash := columns.keys() & carried.keys():
            raise InputError(f"--id {clash.pop()} has the name of an output column. Rename it in the data.")
        writer.write({**carried, **columns})
        rows += len(logits)
    return rows
