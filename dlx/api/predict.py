"""dlx predict, and dlx.load: raw rows in, original labels or units out."""

import logging
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..config.loading import Overrides, load_config, parse_overrides
from ..config.schema import keys_with
from ..config.tags import Trait
from ..cores import one_blas_thread, usable_threads
from ..data.cells import Text
from ..data.streaming import RowStream
from ..errors import InputError
from ..model.model import Model
from ..store import files
from ..store.directory import RunSource, open_run, passed_over
from ..store.run import Run
from ..store.tables import TableWriter

Columns = dict[str, Text | np.ndarray]
_PIECE_WORK = 2**27  # multiplications that are worth a thread of their own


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


class LoadedModel:
    """A run's model, ready for tables, data frames, arrays or images. It needs nothing outside the run directory."""

    def __init__(self, run: Run, overrides: Overrides = ()) -> None:
        changes, allowed = parse_overrides(overrides), keys_with(Trait.SPELLING)
        if others := [key for key in changes if key not in allowed]:
            raise InputError(
                f"{others[0]} cannot change once a model is trained. Only these can: {', '.join(allowed)}."
            )
        self.run, self.model, self.settings = run, run.model(), load_config(run.config(), changes).data
        status = run.record.status
        self.warnings = [] if status == "finished" else [f"{run.path} is {status}: this is its best model until then."]

    @property
    def classes(self) -> np.ndarray:
        """In the order of predict_proba's columns."""
        return self.model.target.labels

    def predict(self, data: Any) -> np.ndarray:
        """One label or number per row."""
        return self.model.head.labels(self._all_logits(self.stream(data)))

    def predict_proba(self, data: Any) -> np.ndarray:
        """(rows, classes), calibrated on dev."""
        if not self.model.target.classes:
            raise InputError("A regression has no probabilities. Use predict.")
        return self.model.head.probabilities(self._all_logits(self.stream(data)))

    def stream(self, data: Any, carry: Sequence[str] = (), labelled: bool = False) -> RowStream:
        target = self.model.target if labelled else None
        return RowStream(data, self.settings, self.model.inputs, target, carry)

    def blocks(self, stream: RowStream) -> Iterator[tuple[np.ndarray, dict[str, Text]]]:
        """Logits and carried columns. At least one block comes, so that no rows still give a header."""
        empty = True
        for rows in stream:
            empty = False
            yield self.logits(rows.values), rows.carried
        if empty:
            yield np.zeros((0, self.model.head.objective.outputs)), {name: Text.of([]) for name in stream.carry}

    @one_blas_thread()
    def logits(self, values: np.ndarray) -> np.ndarray:
        """For rows that have been read. Much work is cut into pieces for threads that never wait for each other."""
        work = len(values) * sum(len(group.thetas) * group.layout.cost for group in self.model.groups)
        if (pieces := min(len(values), work // _PIECE_WORK)) < 2:
            return self.model.logits(values)
        pieces = min(pieces, usable_threads())
        with ThreadPoolExecutor(pieces) as threads:
            return np.concatenate(list(threads.map(self.model.logits, np.array_split(values, pieces))))

    def _all_logits(self, stream: RowStream) -> np.ndarray:
        logits = np.concatenate([logits for logits, _ in self.blocks(stream)])
        for warning in stream.warnings():  # a bare array has no room for them
            logging.getLogger(__name__).warning(warning)
        return logits


def load(run: RunSource = None) -> LoadedModel:
    return _loaded(run)


def predict(
    run: RunSource,
    data: Any,
    output: str | os.PathLike[str] | IO[bytes] | None = None,
    overrides: Overrides = (),
    *,
    id: str | Sequence[str] = (),
    force: bool = False,
) -> Predictions:
    """Rows are streamed to an `output`, so memory does not grow with the data. `id` columns are carried along."""
    loaded = _loaded(run, overrides)
    model, path = loaded.model, Path(output) if isinstance(output, str | os.PathLike) else None
    if path:
        if isinstance(data, str | os.PathLike) and path.resolve() == Path(data).resolve():
            raise InputError(f"{path} is the data itself. Choose another -o.")
        if path.suffix.lower() in (".gz", ".xlsx", ".xls", ".json"):
            raise InputError(f"{path}: predictions are written as .csv, .tsv or .parquet.")
        files.refuse_overwrite(path, force)
    stream = loaded.stream(data, [id] if isinstance(id, str) else id)

    arrays: dict[str, Any] = {}
    if path:
        with files.atomic(path) as file:
            rows = _write(loaded, stream, TableWriter(file, path.suffix))
    elif output is not None:
        rows = _write(loaded, stream, TableWriter(output))  # type: ignore[arg-type]
    else:
        blocks = list(loaded.blocks(stream))
        logits = np.concatenate([logits for logits, _ in blocks])
        carried = {
            name: [own[name].values[code] for _, own in blocks for code in own[name].codes] for name in blocks[0][1]
        }
        probabilities = model.head.probabilities(logits) if model.target.classes else None
        rows = len(logits)
        arrays = {"prediction": model.head.labels(logits), "probabilities": probabilities, "carried": carried}
    return Predictions(rows, list(model.target.classes), loaded.warnings + stream.warnings(), path, **arrays)


def _loaded(source: RunSource, overrides: Overrides = ()) -> LoadedModel:
    loaded = LoadedModel(open_run(source), overrides)
    loaded.warnings += passed_over(source, loaded.run)
    return loaded


def _write(loaded: LoadedModel, stream: RowStream, writer: TableWriter) -> int:
    model, rows = loaded.model, 0
    for logits, carried in loaded.blocks(stream):
        own = _output_columns(model, logits)
        if clash := own.keys() & carried.keys():
            raise InputError(f"--id {clash.pop()} has the name of an output column. Rename it in the data.")
        writer.write(carried | own)
        rows += len(logits)
    writer.close()
    return rows


def _output_columns(model: Model, logits: np.ndarray) -> Columns:
    if not (classes := model.target.classes):
        return {"prediction": model.head.labels(logits)}
    probabilities = zip(classes, model.head.probabilities(logits).astype(model.groups[0].thetas.dtype).T, strict=True)
    return {
        "prediction": Text(classes, model.head.decisions(logits)),
        **{f"probability_{c}": p for c, p in probabilities},
    }
