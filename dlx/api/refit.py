"""dlx refit: a run's recipe on every row, as a new run."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..config.loading import Overrides
from ..cores import one_blas_thread
from ..data.loading.sources import fingerprint
from ..diagnosis.diagnosis import Diagnosis
from ..diagnosis.next_config import write_next
from ..errors import DataChangedError, InputError
from ..experiment.experiment import relocated, reopen
from ..experiment.refitting import Refitted, refitted
from ..experiment.snapshots import in_memory, save_data
from ..inspection.inspection import Inspection
from ..progress import SILENT, Progress
from ..report import refresh
from ..scoring.scores import Scores
from ..store.directory import Destination, RunSource, open_finished, passed_over
from ..store.run import DATA, Run
from .train import Trained, threads_for, trained


@one_blas_thread()
def refit(
    run: RunSource = None,
    *data: Any,
    overrides: Overrides = (),
    out: RunSource = None,
    force: bool = False,
    progress: Progress = SILENT,
) -> Trained:
    """Train the run's recipe on all its rows, the test set included, and on those of any further `data`.

    No row is left to score the new model, so its figures are those of the run. `overrides` of the run's paths say
    where its data is now.
    """
    origin = relocated(open_finished(run), overrides)
    if origin.record.status == "diverged":
        raise InputError(f"{origin.path} diverged, so it has no recipe worth refitting. Run dlx diagnose on it.")
    if out is not None and Path(out).resolve() == origin.path.resolve():
        raise InputError(f"{out} is the run that is being refitted, and its figures rest on it. Choose another --out.")
    with Destination(out, force) as destination, origin.in_use(), tempfile.TemporaryDirectory() as scratch:
        further = _further_files(origin, data, Path(scratch))
        destination.check([*origin.config().paths, *further])
        experiment = reopen(origin.require_data(), progress)
        threads = threads_for(experiment)
        result = refitted(origin, experiment, list(further), threads, progress)
        experiment.dataset.warnings[:] = result.warnings
        new = experiment.create_run("train", destination, threads, suffix="refit")
        with new.training():
            new.update(further=_kept_files(new, further, [Path(scratch), origin.path]))
            _write(new, origin, result)
    outcome = trained(new)
    return replace(outcome, warnings=passed_over(run, origin) + outcome.warnings)


def _further_files(origin: Run, data: Sequence[Any], scratch: Path) -> dict[str, str]:
    """Each one's fingerprint, by its path. They begin with those that the run was itself refitted on."""
    rules, target, further = origin.schema().rules, origin.config().data.target, {}
    for stored, known in origin.record.further.items():
        if (
            not os.path.lexists(path := os.path.normpath(origin.path.resolve() / stored))
            or fingerprint(path, rules) != known
        ):
            raise DataChangedError(
                f"{path} has changed or gone since {origin.path} was refitted on it. Restore it, or refit the run "
                "that this one came from, and name all the files."
            )
        further[path] = known
    for source in data:
        saved = save_data(source, scratch / f"further-{len(further) + 1}", target)[0] if in_memory(source) else source
        if (found := fingerprint(os.fspath(saved), rules)) in (*origin.record.fingerprints.values(), *further.values()):
            raise InputError(f"{'That data' if in_memory(source) else source} is among the run's rows already.")
        further[os.fspath(saved)] = found
    return further


def _kept_files(run: Run, further: dict[str, str], passing: Sequence[Path]) -> dict[str, str]:
    """By their paths from the run. Those in a folder that may not last are copied into it."""
    kept = {}
    for source, found in further.items():
        path = Path(source).resolve()
        if any(path.is_relative_to(folder.resolve()) for folder in passing) and path.is_file():
            (run / DATA).mkdir(exist_ok=True)
            path = Path(shutil.copy(path, run / DATA)).resolve()
        kept[os.path.relpath(path, run.path.resolve())] = found
    return kept


def _write(run: Run, origin: Run, result: Refitted) -> None:
    run.copy_dev_results(origin)
    run.write_model(result.model)
    run.write_split(run.stored_split(), trained_hashes=result.trained_hashes)
    run.write(replace(origin.read(Scores), final_model=result.record))
    run.write(origin.read(Inspection))
    run.write(diagnosis := origin.read(Diagnosis))
    if diagnosis.tested:
        write_next(run, diagnosis)
    refresh(run, "training", "diagnosis")
    run.update(status="finished")
