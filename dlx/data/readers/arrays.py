"""Arrays: in memory, in .npz and .npy files, and in MNIST's IDX format."""

import gzip
import math
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ... import limits
from ...errors import InputError, listing

_IDX_NAME = re.compile(r"((idx\d|ubyte)[^.]*|\.idx|\.ubyte|ubyte\.bin)(\.gz)?$", re.IGNORECASE)
_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


class Arrays(NamedTuple):
    label: str
    x: np.ndarray  # (rows, features), or (rows, height, width, channels)
    y: np.ndarray | None


def is_array_file(path: Path) -> bool:
    return path.suffix.lower() in (".npz", ".npy") or bool(_IDX_NAME.search(path.name))


def read_arrays(path: Path) -> Arrays:
    if path.suffix.lower() == ".npz":
        arrays = read_npz(path)
        x = arrays.get("X", arrays.get("x"))
        if x is None:
            raise InputError(f"{path} must hold arrays named X and y. It has: {listing(arrays) or 'none'}.")
        return as_arrays(str(path), x, arrays.get("y", arrays.get("Y")))
    if path.suffix.lower() == ".npy":
        with _explaining(path):
            return as_arrays(str(path), np.load(path, mmap_mode="r", allow_pickle=False), None)
    labels = idx_labels_path(path)
    return as_arrays(str(path), _read_idx(path), _read_idx(labels) if labels else None)


def read_npz(path: Path) -> dict[str, np.ndarray]:
    """Every array in the file. Nothing is unpickled."""
    with _explaining(path), zipfile.ZipFile(path) as archive:
        limits.require_memory(sum(entry.file_size for entry in archive.infolist()), str(path), "Use fewer rows.")
        arrays = {}
        for name in archive.namelist():
            with archive.open(name) as entry:
                arrays[name.removesuffix(".npy")] = np.lib.format.read_array(entry, allow_pickle=False)
        return arrays


def inputs_and_labels(data: Any) -> tuple[Any, Any]:
    """From (X, y), from a dict like an .npz, or from anything else, which then has no separate labels."""
    if isinstance(data, Mapping) and np.ndim(data.get("X", 0)) > 1:
        return data["X"], data.get("y")
    return data if isinstance(data, tuple) and len(data) == 2 else (data, None)


def as_arrays(label: str, x: Any, y: Any) -> Arrays:
    try:
        x, y = np.asarray(x), None if y is None else np.asarray(y)
    except ValueError as error:
        raise InputError(f"{label}: X and y must be rectangular arrays ({error}).") from error
    if x.ndim in (1, 3):
        x = x[..., None]
    if x.ndim == 4 and x.shape[1] in (1, 3) and x.shape[3] not in (1, 3):
        x = x.transpose(0, 2, 3, 1)  # channels came first
    images = x.ndim == 4 and x.shape[3] in (1, 3) and x.dtype.kind in "fiub"
    if not (images or (x.ndim == 2 and x.dtype.kind in "fiubOUS")) or 0 in x.shape[1:]:
        raise InputError(
            f"{label}: X must be (rows, features), or images (rows, height, width) with 1 or 3 channels after that, "
            f"but it is {x.dtype} {x.shape}."
        )
    if y is not None and y.shape[1:] == (1, 1):
        y = y[:, 0]
    if y is not None and y.ndim == 2 and len(y) == len(x):
        one_hot = y.shape[1] > 1 and y.dtype.kind in "fiub" and np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all()
        y = y.argmax(axis=1) if one_hot else y[:, 0] if y.shape[1] == 1 else y
    if y is not None and y.shape != (len(x),):
        raise InputError(f"{label}: y must hold one label for each of the {len(x):,} rows of X, but it is {y.shape}.")
    return Arrays(label, x, y)


def idx_labels_path(images: Path) -> Path | None:
    """train-images-idx3-ubyte.gz → train-labels-idx1-ubyte.gz, gzipped or not."""
    name = re.sub(r"idx\d", "idx1", images.name.replace("images", "labels")).removesuffix(".gz")
    candidates = [images.with_name(name + suffix) for suffix in (".gz", "")]
    return next((path for path in candidates if path.is_file() and path != images), None)


def _read_idx(path: Path) -> np.ndarray:
    opener: Any = gzip.open if path.suffix == ".gz" else open
    with _explaining(path), opener(path, "rb") as file:
        zero, code, dimensions = struct.unpack(">HBB", file.read(4))
        if zero or code not in _IDX_TYPES:
            raise ValueError("it does not start like an IDX file")
        shape = struct.unpack(f">{dimensions}I", file.read(4 * dimensions))
        dtype = np.dtype(_IDX_TYPES[code])
        limits.require_memory(math.prod(shape) * dtype.itemsize, str(path), "Use fewer rows.")
        return np.frombuffer(file.read(math.prod(shape) * dtype.itemsize), dtype).reshape(shape)


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, EOFError, RuntimeError, struct.error, zipfile.BadZipFile, zlib.error) as error:
        objects = "it holds Python objects, which dlx never unpickles. Save numbers or plain strings"
        raise InputError(f"{path} could not be read: {objects if 'pickle' in str(error) else error}.") from error
