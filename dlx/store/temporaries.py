"""Hidden files and folders that a process holds while it works. Those of a killed process are cleared up."""

import os
import re
import secrets
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

_NAME = re.compile(r"\..*\.dlx-[0-9a-f]{8}\.tmp", re.DOTALL)


@contextmanager
def held_file(beside: Path, mode: int = 0o666) -> Iterator[tuple[Path, IO[bytes]]]:
    """A new file, open for writing. It is removed at the end, unless it was renamed."""
    with ExitStack() as stack:
        while True:
            path = _new_name(beside, stack)
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), mode)
            file = stack.enter_context(os.fdopen(descriptor, "wb"))
            if _hold(path, partial(os.dup, descriptor), stack):
                break
        yield path, file


@contextmanager
def held_folder(beside: Path) -> Iterator[Path]:
    with ExitStack() as stack:
        while True:
            (path := _new_name(beside, stack)).mkdir(parents=True)
            if _hold(path, partial(os.open, path, os.O_RDONLY), stack):
                break
        yield path


def is_held(beside: Path) -> bool:
    """Whether a live process holds a temporary for this path."""
    _clear_abandoned(beside.parent)
    return any(path.name.startswith(_prefix(beside)) for path in _temporaries(beside.parent))


def _prefix(beside: Path) -> str:
    return f".{beside.name[:40]}.dlx-"


def _new_name(beside: Path, stack: ExitStack) -> Path:
    _clear_abandoned(beside.parent)
    path = beside.with_name(f"{_prefix(beside)}{secrets.token_hex(4)}.tmp")
    stack.callback(_discard, path)
    return path


def _temporaries(folder: Path) -> list[Path]:
    with suppress(OSError):
        names = os.listdir(folder)  # noqa: PTH208 (a Path for each of a sweep's trials would be slow)
        return [folder / name for name in names if name.endswith(".tmp") and _NAME.fullmatch(name)]
    return []


def _clear_abandoned(folder: Path) -> None:
    for path in _temporaries(folder):
        with suppress(OSError):
            _discard_unless_held(path)


def _discard(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()


if sys.platform == "win32":

    def _hold(path: Path, opened: Callable[[], int], stack: ExitStack) -> bool:
        return True  # an open file cannot be removed here

    def _discard_unless_held(path: Path) -> None:
        # A file is closed just before it is renamed, and a folder is never open.
        if time.time() - path.stat().st_mtime > (3600 if path.is_dir() else 2):
            _discard(path)

else:
    import fcntl

    def _hold(path: Path, opened: Callable[[], int], stack: ExitStack) -> bool:
        """Takes a lock that the system lifts on a kill. False if another process cleared the path up first."""
        with suppress(OSError):  # where there are no locks, nothing is cleared up either
            stack.callback(os.close, descriptor := opened())
            fcntl.flock(descriptor, fcntl.LOCK_SH)
        return path.exists()

    def _discard_unless_held(path: Path) -> None:
        access = os.O_RDWR if path.is_file() and os.access(path, os.W_OK) else os.O_RDONLY  # NFS locks need writing
        descriptor = os.open(path, access | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _discard(path)
        finally:
            os.close(descriptor)
