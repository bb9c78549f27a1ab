"""How many cores to use, and keeping BLAS from using them behind dlx's back."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import joblib
from threadpoolctl import threadpool_info, threadpool_limits

_MOST_THREADS = 8  # more would mostly wait for the interpreter


def available_cores() -> int:
    """Those of the container, if this process is in one."""
    return joblib.cpu_count()


def usable_threads() -> int:
    """For one network's large products. A limit that the user set for BLAS holds for them too."""
    with _hold.lock:
        return min([_MOST_THREADS, available_cores(), *(_hold.threads_before if _hold.callers else _blas_threads())])


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's threads stall each other on a busy machine, and their number changes how products round.

    The limit is the whole process's, so it stays until the last caller has left.
    """
    with _hold.lock:
        if not _hold.callers:
            _hold.threads_before = _blas_threads()
            _hold.limit.enter_context(threadpool_limits(1, user_api="blas"))
        _hold.callers += 1
    try:
        yield
    finally:
        with _hold.lock:
            _hold.callers -= 1
            if not _hold.callers:
                _hold.limit.close()


def _blas_threads() -> list[int]:
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


class _Hold:
    def __init__(self) -> None:
        self.lock, self.limit = threading.Lock(), ExitStack()
        self.callers = 0
        self.threads_before: list[int] = []


_hold = _Hold()
