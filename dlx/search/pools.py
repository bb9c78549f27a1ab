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
_FRUITLESS_ATTEMPTS = 3


class Here:
    workers = 1

    def run(self, work: Work) -> Results:
        yield from (train_job(dataset, job) for dataset, job in work)


class Cluster(Here):
    """If a worker dies, Dask gives its jobs to the others. The data is sent again only if its last copy died too."""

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
        waiting, failures = {job.number: (dataset, job) for dataset, job in work}, 0
        while waiting:
            try:
                for number, outcomes in self._attempt(list(waiting.values())):
                    del waiting[number]
                    failures = 0
                    yield number, outcomes
            except (CancelledError, OSError, self.dask.KilledWorker) as error:
                failures += 1
                hopeless = isinstance(error, TimeoutError | self.dask.KilledWorker) or self.client.status != "running"
                if hopeless or failures == _FRUITLESS_ATTEMPTS:
                    raise DlxError(
                        f"The cluster lost its work ({error}). Finished trials are stored, and will be reused."
                    ) from error
                self.sent.clear()  # Dask thins idle data down to one copy, and cancels the jobs if that is lost

    def _attempt(self, work: Work) -> Results:
        for dataset in {dataset for dataset, _ in work}:
            if dataset not in self.sent or self.sent[dataset].status != "finished":
                self.sent[dataset] = self.client.scatter(dataset, broadcast=True, hash=False, timeout=30)
        futures = [
            self.client.submit(_Call(job), self.sent[dataset], pure=False, priority=-job.number)
            for dataset, job in work
        ]
        yield from (future.result() for future in self.dask.as_completed(futures, loop=self.client.loop))


class _Call:
    """A job as a function, since Dask would take a dataclass argument apart in search of futures."""

    def __init__(self, job: Job) -> None:
        self.job = job

    def __call__(self, dataset: Dataset) -> tuple[int, list[Outcome | None]]:
        return train_job(dataset, self.job)
