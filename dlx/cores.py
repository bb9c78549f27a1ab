"""How many cores to use, and keeping BLAS from using them behind dlx's back."""

import multiprocessing
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy  # noqa: F401 (its BLAS must be loaded before it is looked for)
from threadpoolctl import OpenBLASController, ThreadpoolController

_MOST_THREADS = 8  # more would mostly wait for the interpreter


class _Blas:
    """Most builds have one limit for the whole process, which stays until the last caller has left.

    MKL, and builds on OpenMP, have one for each thread.
    """

    def __init__(self) -> None:
        self.libraries = ThreadpoolController().select(user_api="blas")  # slow to find, so found once
        self.by_thread = self.libraries.select(internal_api="mkl", threading_layer="openmp")
        self._shared = [each for each in self.libraries.lib_controllers if each not in self.by_thread.lib_controllers]
        self._callers = 0
        self._shared_limits: list[int] = []
        self.threads_allowed: list[int] = []

    def enter(self) -> None:
        if not self._callers:
            self.threads_allowed = [library.num_threads for library in self.libraries.lib_controllers]
            self._shared_limits = [library.num_threads for library in self._shared]
            self._set_shared([1] * len(self._shared))
        self._callers += 1

    def leave(self) -> None:
        self._callers -= 1
        if not self._callers:
            self._set_shared(self._shared_limits)

    def _set_shared(self, limits: list[int]) -> None:
        # threadpoolctl obeys only the thread that last set OpenBLAS's limit, and the last to leave may be another.
        OpenBLASController.clear_controlling_thread(force=True)
        for library, limit in zip(self._shared, limits, strict=True):
            library.set_num_threads(limit)
        OpenBLASController.clear_controlling_thread()


_blas, _changing = cache(_Blas), threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's threads stall each other on a busy machine, and their number changes how products round."""
    with _changing:
        blas = _blas()
        blas.enter()
    try:
        with blas.by_thread.limit(limits=1):
            yield
    finally:
        with _changing:
            blas.leave()


def limit_blas_in_helper() -> None:
    """For a thread that dlx has started, which does not inherit a limit that is set by thread."""
    _blas().by_thread.limit(limits=1)


def may_start_processes() -> bool:
    """A daemonic process, such as a worker of multiprocessing, Celery or Dask, can have no children."""
    return not multiprocessing.current_process().daemon


def available_cores() -> int:
    """Those of the container, if this process is in one."""
    import joblib  # slow to import, and predicting does without it

    return joblib.cpu_count()


def usable_threads() -> int:
    """For one network's large products. A limit that the user set for BLAS holds for them too."""
    with one_blas_thread():
        return min(_MOST_THREADS, available_cores(), *_blas().threads_allowed)
