"""Configs whose data may be in memory. Such data is saved with the run, since later commands need it again."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..config.config import Config, keys_with
from ..config.loading import ConfigSource, Overrides, load_config, parse_overrides
from ..config.tags import Stage
from ..data.deriving.settings import dropped_sources
from ..data.loading.sources import fingerprint
from ..data.parsing.cells import cell_text, fold
from ..data.readers.arrays import as_arrays, inputs_and_labels
from ..data.readers.columnar import ArrayTable, frame_to_arrow, is_frame
from ..data.readers.opening import labelled_frame
from ..data.rules import ReadingRules
from ..errors import InputError
from ..store import files
from ..store.run import DATA, Run, RunRecord
from .repeating import repeating_config

_DATA_KEYS = {"data.path": "train", "data.dev_path": "dev", "data.test_path": "test"}
_FILE_NAMES = {"train": "data", "dev": "dev", "test": "test"}
_TEMPORARY_PREFIX = "dlx-in-memory-"


@contextmanager
def configured(source: ConfigSource | None, overrides: Overrides = (), data: Any = None) -> Iterator[Config]:
    """The config, with any arrays and data frames in it written to temporary files. `data` replaces data.path."""
    changes = parse_overrides(overrides) | ({} if data is None else {"data.path": data})
    section = source.get("data") if isinstance(source, Mapping) else None
    settings = {f"data.{key}": value for key, value in section.items()} if isinstance(section, Mapping) else {}
    settings |= changes
    with ExitStack() as stack:
        for key, name in _DATA_KEYS.items():
            if in_memory(settings.get(key)):
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=_TEMPORARY_PREFIX)))
                stem = folder / _FILE_NAMES[name]
                try:
                    changes[key], label = save_data(settings[key], stem, settings.get("data.target"))
                except InputError as error:
                    raise type(error)(f"{key}: {error}") from None
                changes |= {"data.target": label} if label else {}
        yield _with_its_runs_split(source, load_config({} if source is None else source, changes))


def in_memory(source: Any) -> bool:
    return isinstance(source, tuple | np.ndarray) or is_frame(source)


def save_data(data: Any, stem: Path, target: str | None) -> tuple[Path, str | None]:
    """The file, and the name given to the labels if they came apart from a table."""
    x, y = inputs_and_labels(data)
    label = None
    if is_frame(x):
        label = None if y is None else target or "y"
        table = labelled_frame(x, y, label) if label else frame_to_arrow(x)
    else:
        _, x, y = as_arrays("The array", x, y)
        y = y if y is None or y.dtype != object else np.array(list(map(cell_text, y)))
        if x.dtype != object:
            files.write_bundle(stem.with_suffix(".npz"), {"X": x} if y is None else {"X": x, "y": y})
            return stem.with_suffix(".npz"), None
        table, label = frame_to_arrow(ArrayTable("The array", x, y).columns), "y"
    _write_arrow(table, stem.with_suffix(".arrow"))
    return stem.with_suffix(".arrow"), label


def keep_data(config: Config, staging: Path, place: Path, prune: bool) -> tuple[Config, dict[str, str]]:
    """Put the temporary files into a new run, less the dropped columns if `prune`.

    Returns the config as it will read once the run is at `place`, and the fingerprints of any files rewritten.
    """
    changes: dict[str, Any] = {}
    rewritten: dict[str, str] = {}
    needed = {
        fold(name)
        for name in (*config.split.time_columns, config.split.group, config.data.target, config.data.weight)
        if name
    }
    needed |= set(map(fold, config.forecast.series))
    needed |= set(map(fold, dropped_sources(config.data)))
    unused = {fold(name) for name in config.data.drop} - needed if prune else set()
    for key, part in _DATA_KEYS.items():
        if (path := config.get(key)) and Path(path).parent.name.startswith(_TEMPORARY_PREFIX):
            kept = staging / DATA / Path(path).name
            kept.parent.mkdir(exist_ok=True)
            if unused:
                _copy_without(Path(path), kept, unused)
                rewritten[part] = fingerprint(os.fspath(kept), ReadingRules())
            else:
                shutil.move(path, kept)
            changes[key] = os.fspath(place / DATA / kept.name)
    if "train" in rewritten:
        if not config.forecast.horizon:
            changes["split.like"] = os.fspath(place)  # the split went by the dropped columns too
        if Path(config.data.path).suffix == ".arrow":
            for key in ("data.drop", "data.categorical", "data.text", "data.tags"):
                changes[key] = [name for name in config.get(key) if fold(name) not in unused]
            changes["data.missing"] = {
                name: listed for name, listed in config.data.missing.items() if fold(name) not in unused
            }
    return config.changed(changes), rewritten


def _copy_without(source: Path, copy: Path, unused: set[str]) -> None:
    if source.suffix == ".npz":  # a matrix's columns are named by their places, so these are blanked
        arrays = files.read_bundle(source)
        arrays["X"][:, [f"x{index + 1}" in unused for index in range(arrays["X"].shape[1])]] = 0
        files.write_bundle(copy, arrays)
        return
    with pa.memory_map(os.fspath(source)) as file:
        table = pa.ipc.open_file(file).read_all()
        _write_arrow(table.select([name for name in table.column_names if fold(name) not in unused]), copy)


def _write_arrow(table: pa.Table, path: Path) -> None:
    with pa.ipc.new_file(os.fspath(path), table.schema) as writer:
        writer.write_table(table)


def _with_its_runs_split(source: ConfigSource | None, config: Config) -> Config:
    """A config that lies in a run keeps that run's split, unless it asks for another."""
    if config.forecast.horizon:  # its backtests follow from the times alone
        return config
    if not isinstance(source, str | os.PathLike) or not (Path(source).parent / RunRecord.FILE).is_file():
        return config
    with suppress(InputError):  # the config is still good beside a damaged run
        run = Run(Path(source).parent)
        stored = run.config()
        if all(config.get(key) == stored.get(key) for key in keys_with(Stage.SPLIT)):
            return config.changed({"split.like": repeating_config(run).split.like})
    return config
