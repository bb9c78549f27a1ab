"""Making run directories, and finding them again."""

import json
import os
import platform
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import numpy as np

from ..errors import InputError, listing
from ..scoring.scores import Scores
from ..shell import command
from ..version import __version__
from . import files, temporaries
from .run import CONFIG, CONTENTS, MODELS, REPLACED, TRAINING_LOCK, TUNED, Run, RunRecord

RUNS = Path("runs")
RunSource = str | os.PathLike[str] | None
_RECORD = RunRecord.FILE
_HALF_REPLACED = ".replacing"  # marks a run as one while it has no record


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def versions() -> dict[str, str]:
    return {"dlx": __version__, "numpy": np.__version__, "python": platform.python_version()}


@dataclass
class Destination:
    """Where a new run goes: exactly `out`, or else runs/<name>-<number>.

    A finished run that is there is only set aside until the new one has finished. If the `with` block fails, it is
    put back.
    """

    out: RunSource = None
    force: bool = False
    _replaced: Run | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception) and self._replaced and (self._replaced / REPLACED).is_dir():
            _move_in(self._replaced, self._replaced / REPLACED)
            files.remove(self._replaced / REPLACED)

    def earlier_runs(self) -> list[Run]:
        """Those that a new run would replace: one, and a tune's trained run."""
        paths = (Path(self.out), Path(self.out, TUNED)) if self.out is not None else ()
        return [Run(path) for path in paths if (path / _RECORD).is_file()]

    def check(self, inputs: Iterable[str] = ()) -> None:
        """Refuse before any work is done. `inputs` are the paths that the new run reads."""
        if self.out is None or not (out := Path(self.out)).exists():
            return
        if not out.is_dir():
            raise InputError(f"{out} is a file. --out names a folder.")
        if (taken := [name for name in CONTENTS if os.path.lexists(out / name)]) and not _is_run(out):
            raise InputError(f"{out} is not a run, and a run would replace its {listing(taken)}. Choose another --out.")
        if not self.force and any(out.iterdir()):
            raise InputError(f"{out} already exists. Choose another --out, or pass --force to replace it.")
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
        with temporaries.held_folder(place) as staging:
            fill(Run(staging), place)
            if self.out is None:
                return _numbered(staging, name)
            if not place.exists():
                with suppress(OSError):  # a run started at the same moment may get there first
                    staging.rename(place)
            if staging.exists():
                self.check()
                _replace_contents(Run(place), staging)
                self._replaced = Run(place)
            return Run(Path(self.out))


def open_run(source: RunSource, kinds: Collection[str] = ("train",)) -> Run:
    """The run at a path or under runs/. With none, the newest finished training run."""
    if source is None:
        if run := newest_run():
            return open_run(run.path, kinds)
        others = f"Name one of these, or train another: {listing(found)}" if (found := _unusable_since("")) else ""
        raise InputError(f"There is no finished run in {RUNS}/. {others or 'Train one first: dlx train CONFIG'}")
    path = Path(source)
    run = Run(RUNS / path if not path.exists() and (RUNS / path).is_dir() else path)
    if not run.path.is_dir():
        raise InputError(f"{path} is not a run directory. dlx runs lists them.")
    kind = run.record.kind
    if kind == "tune" and kind not in kinds and (run / TUNED).is_dir():
        return open_run(run / TUNED)
    if kind == "forecast" and kind not in kinds:
        raise InputError(
            f"{run.path} holds a forecast, which this does not apply to. For the coming steps, from its own or a newer "
            f"history: {command('forecast', run.path)}. To see what would improve it: {command('diagnose', run.path)}. "
            "It has trained up to the last row, so to learn from newer rows, train its config on them: "
            f"{command('train', run / CONFIG, 'data.path=FILE')}"
        )
    if kind not in kinds:
        raise InputError(f"{run.path} holds a {kind}, not a trained model. Train one of its configs with dlx train.")
    return run


def open_finished(source: RunSource, kinds: Collection[str] = ("train",)) -> Run:
    run = open_run(source, kinds)
    if run.is_forecast and run.record.status == "diverged":
        raise InputError(f"{run.path} diverged, so it has no model. Train again with a lower training.learning_rate.")
    if run.record.status in ("running", "interrupted"):
        kept = f" The run that it replaces is kept in {run / REPLACED}." * (run / REPLACED).is_dir()
        raise InputError(f"{run.path} has not finished.{kept} If it was interrupted: {command('resume', run.path)}")
    return run


def passed_over(source: RunSource, run: Run) -> list[str]:
    """A warning, if `run` was opened for want of a `source` and a newer one could not be used."""
    if source is not None or not (newer := _unusable_since(run.record.created)):
        return []
    return [f"Used {run.path}, the newest finished run, and passed over the newer {listing(newer, 3)}."]


def borrowed_figures(run: Run) -> list[str]:
    """A warning, if what is said of this run's dev rows is said of another run's model."""
    if not (scores := run.read_if_present(Scores)) or not scores.refit_of:
        return []
    return [f"{run.path} was refitted on every row, so these figures are of {scores.refit_of}, which it came from."]


def all_runs(folder: Path = RUNS) -> Iterator[Run]:
    for entry in sorted(folder.iterdir()) if folder.is_dir() else ():
        if not entry.name.startswith("."):
            for path in (entry, entry / TUNED):
                if os.path.isfile(path / _RECORD):  # noqa: PTH113 (Path's version raises in another user's folder)
                    yield Run(path)


def neighbours(run: Run) -> list[Run]:
    """The other runs of its folder. A tune's trained run counts as lying where the tune does."""
    path = run.path.resolve()
    home = path.parent if path.name == TUNED and (path.parent / _RECORD).is_file() else path
    with suppress(OSError):
        return [other for other in all_runs(home.parent) if other.path.resolve() != path]
    return []


def newest_run(kinds: Collection[str] = MODELS, statuses: Collection[str] = ("finished",)) -> Run | None:
    found = []
    for run in all_runs():
        try:
            record = run.record
        except InputError:
            continue
        if record.kind in kinds and record.status in statuses:
            found.append((record.created, str(run.path)))
    return Run(Path(max(found)[1])) if found else None


def _unusable_since(since: str) -> list[str]:
    """The runs that were meant to give a model and have not, newest first, each with the reason."""
    found = []
    for run in all_runs():
        try:
            record = run.record
        except InputError:
            written = next(path for path in (run / CONFIG, run / _RECORD, run.path) if path.exists()).stat().st_mtime
            created, status = datetime.fromtimestamp(written, UTC).isoformat(timespec="milliseconds"), "unreadable"
        else:
            if record.kind not in MODELS and (record.kind != "tune" or (run / TUNED).exists()):
                continue
            created, status = record.created, record.status.replace("running", "running, or killed")
        if created > since and status != "finished":
            found.append((created, f"{run.path} ({status})"))
    return [text for _, text in sorted(found, reverse=True)]


def _is_run(folder: Path) -> bool:
    """Other programs write a run.json too, and a run's own may be damaged."""
    if (folder / _HALF_REPLACED).exists() or ((folder / _RECORD).exists() and (folder / TRAINING_LOCK).exists()):
        return True
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        return "dlx" in json.loads((folder / _RECORD).read_bytes())["versions"]
    return False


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
    with run.unused():
        if (run / TUNED / _RECORD).exists() and not (run / TUNED).is_symlink():
            with Run(run / TUNED).unused():  # refuses if a tune's trained run is in use
                pass
        (run / _HALF_REPLACED).touch()
        if _has_finished(run):
            files.remove(run / REPLACED)
            (run / REPLACED).mkdir()
            for name in (name for name in CONTENTS if os.path.lexists(run / name)):
                (run / name).rename(run / REPLACED / name)
        _move_in(run, staging)


def _has_finished(run: Run) -> bool:
    with suppress(InputError):
        return run.record.status == "finished"
    return False


def _move_in(run: Run, source: Path) -> None:
    """Only what dlx writes is removed. The record goes first and comes back last."""
    (run / _HALF_REPLACED).touch()
    for name in CONTENTS:
        files.remove(run / name)
    for path in sorted(source.iterdir(), key=lambda path: path.name == _RECORD):
        shutil.move(path, run / path.name)
    (run / _HALF_REPLACED).unlink()
