"""Where jobs are trained: here, or on a Dask cluster. For this machine's other cores, see `processes`."""

from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack
from typing import Any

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
