"""Files that are whole or absent, whenever the process is killed, and that hold no pickles."""

import json
import os
import shutil
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np
from pydantic import TypeAdapter

from ..data.readers.arrays import read_npz
from ..errors import InputError
from .temporaries import held_file

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


@contextmanager
def atomic(path: Path, durable: bool = False) -> Iterator[IO[bytes]]:
    """Write beside the file that the path leads to, then take its place. A `durable` file survives a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        is_stream = path.exists() and not path.is_file()  # a pipe or a device, which must stay one
        with path.open("wb") if is_stream else _replacing(Path(os.path.realpath(path)), durable) as file:
            yield file
    except OSError as error:
        if error.filename is None or str(error.filename).endswith(".tmp"):
            error.filename = str(path)
        raise


@contextmanager
def _replacing(target: Path, durable: bool) -> Iterator[IO[bytes]]:
    old = target.stat() if os.path.lexists(target) else None
    with held_file(target, old.st_mode & stat.S_IRWXU if old else 0o666) as (temporary, file):
        yield file
        file.flush()
        if old:
            _copy_access(target, old, temporary)
        if durable:
            os.fsync(file.fileno())
        file.close()
        temporary.replace(target)


def _copy_access(target: Path, old: os.stat_result, temporary: Path) -> None:
    """Owner, group, access list and mode, as far as this user and this disk allow."""
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(temporary, owner, group)
    with suppress(OSError):
        if temporary.stat().st_gid == old.st_gid:
            shutil.copystat(target, temporary)
            os.utime(temporary)
        else:  # another group must not inherit this one's rights
            temporary.chmod(stat.S_IMODE(old.st_mode) & ~stat.S_IRWXG)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as file:
        file.write(text.encode(errors="replace"))


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def refuse_overwrite(path: Path, force: bool) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    if path.exists() and not force:
        raise InputError(f"{path} already exists. Choose another name, or pass --force to replace it.")


def to_plain(record: Any) -> Any:
    """A record as JSON values. Fields that do not apply are left out."""
    return _adapter(type(record)).dump_python(record, mode="json", exclude_none=True)


def write_record(path: Path, record: Any) -> None:
    write_text(path, json.dumps(to_plain(record), indent=1) + "\n")


def read_record[T](path: Path, kind: type[T], upgraded: Callable[[Any], Any] = lambda values: values) -> T:
    with reading(path):
        return _adapter(kind).validate_python(upgraded(json.loads(path.read_bytes())))


def write_bundle(path: Path, values: Mapping[str, Any], durable: bool = False) -> None:
    """An .npz of the arrays among the values. The others go into one JSON entry."""
    arrays: dict[str, Any] = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    if others := {name: value for name, value in values.items() if name not in arrays}:
        arrays["json"] = np.frombuffer(json.dumps(others).encode(), np.uint8)
    with atomic(path, durable) as file:
        np.savez(file, **arrays)


def read_bundle(path: Path) -> dict[str, Any]:
    with reading(path):
        values: dict[str, Any] = read_npz(path)
        others = json.loads(values.pop("json").tobytes()) if "json" in values else {}
        return values | others


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns any failure to make sense of a run's file into a message that names it."""
    if not path.is_file():
        raise InputError(f"{path} is missing. Restore it, or train the run again.")
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        detail = " ".join(str(error).split())[:160]
        raise InputError(f"{path} is damaged ({detail}). Restore it, or train the run again.") from error
