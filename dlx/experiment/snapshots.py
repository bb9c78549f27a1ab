"""Configs whose data may be in memory. Such data is saved with the run, since later commands need it again."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..config.loading import ConfigSource, Overrides, load_config, parse_overrides
from ..config.schema import Config
from ..data.readers.arrays import as_arrays, inputs_and_labels
from ..data.readers.columnar import ArrayTable, frame_to_arrow, is_frame
from ..data.readers.opening import labelled_frame
from ..store import files
from ..store.run import DATA

_DATA_KEYS = {"data.path": "data", "data.dev_path": "dev", "data.test_path": "test"}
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
                changes[key], label = save_data(settings[key], folder / name, settings.get("data.target"))
                changes |= {"data.target": label} if label else {}
        yield load_config({} if source is None else source, changes)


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
        y = y if y is None or y.dtype != object else np.array(["" if v is None or v != v else str(v) for v in y])
        if x.dtype != object:
            files.write_bundle(stem.with_suffix(".npz"), {"X": x} if y is None else {"X": x, "y": y})
            return stem.with_suffix(".npz"), None
        table, label = frame_to_arrow(ArrayTable("The array", x, y).columns), "y"
    with pa.ipc.new_file(str(stem.with_suffix(".arrow")), table.schema) as writer:
        writer.write_table(table)
    return stem.with_suffix(".arrow"), label


def keep_data(config: Config, staging: Path, place: Path) -> Config:
    """Put the temporary files into a new run, and return the config as it will read once the run is at `place`."""
    changes = {}
    for key in _DATA_KEYS:
        if (path := config.get(key)) and Path(path).parent.name.startswith(_TEMPORARY_PREFIX):
            (staging / DATA).mkdir(exist_ok=True)
            shutil.move(path, staging / DATA)
            changes[key] = os.fspath(place / DATA / Path(path).name)
    return config.changed(changes)
