"""Where jobs are trained: here, on this machine's cores, or on a Dask cluster. Always with one BLAS thread each."""

import logging
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack
from typing import Any

import joblib

from ..collector import collect_rarely
from ..data.dataset import Dataset
from ..errors import DlxError, InputError, import_extra
from .trial import Outcome
from .worker import Job, train_job

Work = Sequence[tuple[Dataset, Job]]
Results = Iterator[tuple[int, list[Outcome | None]]]


class Here:
    workers = 1

    def run(self, work: Work) -> Results:
        yield from (train_job(dataset, job) for dataset, job in work)


class Cores(Here):
    """Processes, started on first use. joblib hands them large arrays as one shared memory map."""

    def __init__(self, workers: int, stack: ExitStack, meanwhile: Callable[[], None]) -> None:
        self.workers, self.stack, self.meanwhile = workers, stack, meanwhile
        self.parallel: Any = None

    @property
    def started(self) -> bool:
        return self.parallel is not None

    def run(self, work: Work) -> Results:
        if not self.started:
            with joblib.parallel_config("loky", inner_max_num_threads=1, initializer=_follow, initargs=(os.getpid(),)):
                parallel = joblib.Parallel(
                    self.workers, return_as="generator_unordered", batch_size=1, pre_dispatch="all"
                )
            self.parallel = self.stack.enter_context(parallel)
        warnings.filterwarnings("ignore", message=".*tasks which were still being processed")
        level = logging.getLogger("dlx").getEffectiveLevel()
        try:
            results = self.parallel(joblib.delayed(_train_in_worker)(dataset, job, level) for dataset, job in work)
            self.meanwhile()
            yield from results
        except BrokenExecutor as error:
            raise DlxError("A worker process died, perhaps for lack of memory. Try again with fewer --jobs.") from error


class Cluster(Here):
    """Each worker receives the data once. If one dies, Dask gives its jobs to the others."""

    def __init__(self, address: str, stack: ExitStack) -> None:
        self.dask = import_extra("distributed", "cluster", "--cluster")
        try:
            self.client = stack.enter_context(self.dask.Client(address, timeout=5, set_as_default=False))
            self.client.wait_for_workers(1, timeout=30)
        except (OSError, ValueError) as error:
            raise InputError(f"--cluster: no Dask scheduler with a worker answered at {address} ({error}).") from error
        self.workers = sum(self.client.nthreads().values())
        self.sent: dict[Dataset, Any] = {}

    def run(self, work: Work) -> Results:
        for dataset in {dataset for dataset, _ in work} - self.sent.keys():
            self.sent[dataset] = self.client.scatter(dataset, broadcast=True, hash=False)
        futures = [
            self.client.submit(_Call(job), self.sent[dataset], pure=False, priority=-job.number)
            for dataset, job in work
        ]
        try:
            yield from (future.result() for future in self.dask.as_completed(futures, loop=self.client.loop))
        except (CancelledError, OSError, self.dask.KilledWorker) as error:
            raise DlxError(
                f"The cluster lost its work ({error}). Finished trials are stored, and will be reused."
            ) from error


class _Call:
    """A job as a function, since Dask would take a dataclass argument apart in search of futures."""

    def __init__(self, job: Job) -> None:
        self.job = job

    def __call__(self, dataset: Dataset) -> tuple[int, list[Outcome | None]]:
        return train_job(dataset, self.job)


def _train_in_worker(dataset: Dataset, job: Job, log_level: int) -> tuple[int, list[Outcome | None]]:
    """The first job speaks for all, such as to say that the engine is being compiled."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("dlx").setLevel(log_level if job.number == 0 else logging.WARNING)
    return train_job(dataset, job)


def _follow(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and ends when the parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        os._exit(1)

    collect_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
