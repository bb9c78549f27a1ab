"""How many cores to use, and keeping BLAS from using them behind dlx's back."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy  # noqa: F401 (its BLAS must be loaded before it is looked for)
from threadpoolctl import ThreadpoolController

_MOST_THREADS = 8  # more would mostly wait for the interpreter


class _Blas:
    """Its limit is the whole process's, so it stays until the last caller has left."""

    def __init__(self) -> None:
        self.libraries = ThreadpoolController().select(user_api="blas")  # slow to find, so found once
        self.limit, self.callers = ExitStack(), 0
        self.threads_allowed: list[int] = []


_blas, _changing = cache(_Blas), threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's threads stall each other on a busy machine, and their number changes how products round."""
    with _changing:
        blas = _blas()
        if not blas.callers:
            blas.threads_allowed = [library["num_threads"] for library in blas.libraries.info()]
            blas.limit.enter_context(blas.libraries.limit(limits=1))
        blas.callers += 1
    try:
        yield
    finally:
        with _changing:
            blas.callers -= 1
            if not blas.callers:
                blas.limit.close()


def available_cores() -> int:
    """Those of the container, if this process is in one."""
    import joblib  # slow to import, and predicting does without it

    return joblib.cpu_count()


def usable_threads() -> int:
    """For one network's large products. A limit that the user set for BLAS holds for them too."""
    with one_blas_thread():
        return min(_MOST_THREADS, available_cores(), *_blas().threads_allowed)
