"""dlx resume: finish what was interrupted."""

import time

from ..config.loading import Overrides
from ..cores import one_blas_thread
from ..errors import InputError
from ..experiment.experiment import relocated, reopen
from ..progress import SILENT, Progress
from ..report import preload
from ..search.runner import Trials, Workers
from ..store.directory import RunSource, newest_run, open_run
from ..store.run import KINDS
from .forecasts.train import ForecastTrained, resume_forecast
from .sweep import Swept, complete_sweep, swept
from .train import Trained, resume_training
from .tune import Tuned, complete_tune, tuned


@one_blas_thread()
def resume(
    run: RunSource = None,
    overrides: Overrides = (),
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = SILENT,
) -> Trained | Swept | Tuned | ForecastTrained:
    """Go on with a run, sweep or tune; by default the newest unfinished one. A finished one is just read.

    `overrides` of the run's paths say where its data is now.
    """
    started = time.time()
    found = newest_run(("train", "sweep", "tune", "forecast"), ("running", "interrupted")) if run is None else None
    if run is None and found is None:
        raise InputError("There is no unfinished run in runs/. Name one: dlx resume RUN")
    opened = relocated(open_run(found.path if found else run, KINDS), overrides)
    record = opened.record
    if record.kind == "curve":
        raise InputError(f"{opened.path} holds a curve, which cannot be resumed. Run dlx curve again.")
    if record.status in ("running", "interrupted"):
        opened.require_data()
    if record.kind == "forecast":
        return resume_forecast(opened, progress)
    if record.kind == "train":
        return resume_training(opened, progress)
    if record.status == "finished":
        return swept(opened) if record.kind == "sweep" else tuned(opened)
    with Trials(reopen(opened), Workers(jobs, cluster, progress, preload)) as trials:
        return complete_sweep(opened, trials) if record.kind == "sweep" else complete_tune(opened, trials, started)
