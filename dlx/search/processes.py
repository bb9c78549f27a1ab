"""Training on all of this machine's cores: in this process, and in a worker for each other core."""

import gc
import os
import shutil
import signal
import tempfile
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import joblib
import psutil
from joblib.externals.loky import ProcessPoolExecutor

from ..collector import collect_rarely
from ..cores import may_start_processes
from ..data.dataset import Dataset
from ..engine.devices import processor
from ..errors import DlxError
from .pools import Here, Results, Work
from .trial import Outcome
from .worker import Job, train_job

_IDLE_SECONDS = 300  # that a worker waits for a later call
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")


class Cores(Here):
    """Workers start on first use and join in once they are ready. They map the data from a temporary file."""

    def __init__(self, workers: int, stack: ExitStack, meanwhile: Callable[[], None]) -> None:
        self.workers = workers if may_start_processes() else 1
        self.stack, self.meanwhile = stack, meanwhile
        self.started = False
        self._files: dict[Dataset, Path] = {}
        self._saving = threading.Lock()

    def run(self, work: Work) -> Results:
        return super().run(work) if self.workers == 1 else self._run_with_workers(work)

    def _run_with_workers(self, work: Work) -> Results:
        self.started = True
        executor, waiting, finished = _executor(self.workers - 1), deque(work), SimpleQueue[Any]()
        for _ in range(min(self.workers, len(work)) - 1):
            threading.Thread(target=self._relay, args=(executor, waiting, finished), daemon=True).start()
        try:
            for _ in work:
                yield self._next_result(waiting, finished)
        except BaseException as error:
            waiting.clear()
            _executor.cache_clear()
            executor.shutdown(kill_workers=True)
            if isinstance(error, BrokenExecutor):
                message = "A worker process died, perhaps for lack of memory. Try again with fewer --jobs."
                raise DlxError(message) from error
            raise

    def _next_result(self, waiting: deque[Any], finished: SimpleQueue[Any]) -> Any:
        if finished.empty():
            if claimed := _claim(waiting):
                return train_job(*claimed)
            self.meanwhile()
        if isinstance(result := finished.get(), BaseException):
            raise result
        return result

    def _relay(self, executor: Any, waiting: deque[Any], finished: SimpleQueue[Any]) -> None:
        """Keeps one worker busy. A job is never left waiting for a worker that is still starting."""
        try:
            executor.submit(os.getpid).result()
            while claimed := _claim(waiting):
                dataset, job = claimed
                finished.put(executor.submit(_train_from_file, self._file_of(dataset), job).result())
        except BaseException as error:
            finished.put(error)

    def _file_of(self, dataset: Dataset) -> Path:
        with self._saving:
            if dataset not in self._files:
                folder = tempfile.TemporaryDirectory(prefix="dlx-workers-", ignore_cleanup_errors=True)
                self._files[dataset] = Path(self.stack.enter_context(folder), "dataset")
                joblib.dump(dataset, self._files[dataset])
            return self._files[dataset]


def _claim(waiting: deque[Any]) -> Any:
    with suppress(IndexError):
        return waiting.popleft()
    return None


@cache
def _executor(workers: int) -> Any:
    # It takes a worker that has grown by 300 MB for a leaking one, and replaces it between jobs. Nothing is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
    return ProcessPoolExecutor(
        workers, timeout=_IDLE_SECONDS, initializer=_get_ready, initargs=(os.getpid(),), env=_ONE_THREAD
    )


def _train_from_file(path: Path, job: Job) -> tuple[int, list[Outcome | None]]:
    _mapped.add(path.parent)
    return train_job(joblib.load(path, mmap_mode="r"), job)


_mapped: set[Path] = set()  # in a worker: the folders that its parent would leave behind if it were killed


def _get_ready(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and ends when the parent is killed."""

    def follow() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)  # on Windows, os.getppid() outlives the parent
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.25)
        for folder in _mapped:
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()
    collect_rarely()
    processor()
    gc.freeze()  # the executor collects after every job
