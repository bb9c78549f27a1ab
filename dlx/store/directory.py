"""Making run directories, and finding them again."""

import os
import platform
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..version import __version__
from . import files
from .run import CONTENTS, TUNED, Run, RunRecord

RUNS = Path("runs")
RunSource = str | os.PathLike[str] | None
_RECORD = RunRecord.FILE


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def versions() -> dict[str, str]:
    return {"dlx": __version__, "numpy": np.__version__, "python": platform.python_version()}


@dataclass(frozen=True)
class Destination:
    """Where a new run goes: exactly `out`, or else runs/<name>-<number>."""

    out: RunSource = None
    force: bool = False

    def check(self, inputs: Iterable[str] = ()) -> None:
        """Refuse before any work is done. `inputs` are the paths that the new run reads."""
        if self.out is None or not (out := Path(self.out)).exists():
            return
        if not out.is_dir():
            raise InputError(f"{out} is a file. --out names a folder.")
        if not self.force and any(out.iterdir()):
            raise InputError(f"{out} already exists. Choose another --out, or pass --force to replace it.")
        if not (out / _RECORD).exists() and (taken := [name for name in CONTENTS if (out / name).is_dir()]):
            raise InputError(f"{out} is not a run, and a run would replace its {taken[0]}/. Choose another --out.")
        for path in (Path(path).resolve() for path in inputs):
            holds_run = path == out.resolve() and (out / _RECORD).exists()
            if holds_run or any(path.is_relative_to(out.resolve() / name) for name in CONTENTS):
                raise InputError(f"Replacing {out} would remove {path}, which this run reads. Choose another --out.")

    def create(self, name: str, fill: Callable[[Run, Path], None]) -> Run:
        """The directory appears with its first files already in it.

        `fill` writes them into a staging directory. It is also told a path as deep as the final one.
        """
        name = re.sub(r"[^\w.-]+", "-", name).strip(".-")[:60] or "run"
        place = (RUNS / name if self.out is None else Path(self.out)).resolve()
        staging = files.temporary_beside(place)
        staging.mkdir(parents=True)
        try:
            fill(Run(staging), place)
            if self.out is None:
                return _numbered(staging, name)
            if not place.exists():
                with suppress(OSError):  # a run started at the same moment may get there first
                    staging.rename(place)
            if staging.exists():
                self.check()
                _replace_contents(Run(place), staging)
            return Run(Path(self.out))
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def open_run(source: RunSource, kinds: Collection[str] = ("train",)) -> Run:
    """The run at a path or under runs/. With none, the newest finished training run."""
    if source is None:
        if run := newest_run():
            return run
        raise InputError(f"There is no finished run in {RUNS}/. Train one first: dlx train CONFIG")
    path = Path(source)
    run = Run(RUNS / path if not path.exists() and (RUNS / path).is_dir() else path)
    if not run.path.is_dir():
        raise InputError(f"{path} is not a run directory. dlx runs lists them.")
    kind = run.record.kind
    if kind == "tune" and kind not in kinds and (run / TUNED).is_dir():
        return open_run(run / TUNED)
    if kind not in kinds:
        raise InputError(f"{run.path} holds a {kind}, not a trained model. Train one of its configs with dlx train.")
    return run


def open_finished(source: RunSource) -> Run:
    run = open_run(source)
    if run.record.status in ("running", "interrupted"):
        raise InputError(f"{run.path} has not finished. If it was interrupted: dlx resume {run.path}")
    return run


def all_runs(folder: Path = RUNS) -> Iterator[Run]:
    for entry in sorted(folder.iterdir()) if folder.is_dir() else ():
        if not entry.name.startswith("."):
            yield from (Run(path) for path in (entry, entry / TUNED) if (path / _RECORD).is_file())


def newest_run(kinds: Collection[str] = ("train",), statuses: Collection[str] = ("finished",)) -> Run | None:
    found = []
    for run in all_runs():
        try:
            record = run.record
        except InputError:
            continue
        if record.kind in kinds and record.status in statuses:
            found.append((record.created, str(run.path)))
    return Run(Path(max(found)[1])) if found else None


def _numbered(staging: Path, name: str) -> Run:
    pattern = re.compile(re.escape(name) + r"-(\d+)")
    number = max((int(match[1]) for entry in RUNS.iterdir() if (match := pattern.fullmatch(entry.name))), default=0)
    while True:
        number += 1
        path = RUNS / f"{name}-{number:03}"
        try:
            return Run(staging.rename(path))
        except OSError:
            if not path.exists():  # otherwise a run started at the same moment took the number
                raise


def _replace_contents(run: Run, staging: Path) -> None:
    """Only what dlx writes is removed. The record goes first and comes back last."""
    with run.training():
        for name in CONTENTS:
            files.remove(run / name)
        for path in sorted(staging.iterdir(), key=lambda path: path.name == _RECORD):
            shutil.move(path, run / path.name)
