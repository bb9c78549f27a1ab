"""Threads that share the pieces of one operation, and that stand down when the machine is busy.

A step has about ten operations to share, and waking a sleeping thread takes longer than most of them. So helpers
spin between operations, as BLAS's own threads do. But when cores are scarce, a thread that spins for one that is not
running makes everything many times slower. BLAS cannot give way then, since its rounding depends on the number of
threads. Here the pieces are fixed, and only who does them changes.
"""

import sys
import threading
import time
from collections import deque
from collections.abc import Sequence
from functools import partial

import numpy as np

from ...cores import limit_blas_in_helper
from ..arrays import Operation
from . import jit
from .jit import fetch_add

_POSTED, _DONE, _UNUSED = 0, 16, 32  # counters, each on a cache line of its own
_PATIENCE = 2**22  # looks at a counter: about 20 ms, which outlasts another process's turn on the core
_LAG = 500  # looks: about as long as a thread holds the interpreter to start a piece
_WINDOW = 0.04  # seconds over which the team's share of the cores is judged
_WINDOWS_TICK = 1 / 64  # seconds between steps of Windows' CPU clock, whatever resolution it reports
_ENOUGH_CORES = 0.8  # of one for each thread
_LEAST_REST, _MOST_REST = 0.05, 2.0  # seconds


class Helpers:
    """The calling thread and its helpers, which start when there is work and end soon after it."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._helpers: dict[int, threading.Thread] = {}
        self._waiting: deque[Operation] = deque()
        self._failures: list[BaseException] = []
        self._counters = np.zeros(_UNUSED + 1, np.int64)
        self._rest, self._rest_ends = _LEAST_REST, 0.0
        # Over ten ticks, one that is missed cannot make a busy thread look idle.
        self._window = 10 * _WINDOWS_TICK if sys.platform == "win32" else _WINDOW
        self._open_window()

    @property
    def at_work(self) -> bool:
        return bool(self._helpers)

    def sharing(self, pieces: Sequence[Operation]) -> Operation:
        return pieces[0] if len(pieces) == 1 else partial(self.run, pieces)

    def run(self, pieces: Sequence[Operation]) -> None:
        """Returns when all are done. The pieces must release the interpreter while they work."""
        if len(pieces) == 1 or not self._worth_sharing():
            for piece in pieces:
                piece()
            return
        self._counters[_DONE] = 0
        self._waiting.extend(pieces[1:])
        self._counters[_POSTED] += 1
        pieces[0]()
        handed_out = len(pieces) - 1 - self._work()  # what no helper has begun is not waited for
        while self._wait((self._counters, 0, _DONE, handed_out, 0)) < handed_out:
            time.sleep(0)
        if self._failures:
            raise self._failures.pop()

    def _worth_sharing(self) -> bool:
        now = time.perf_counter()
        if now < self._rest_ends:
            return False
        if len(self._helpers) < self.threads - 1:
            self._start_helpers()
        elif now > self._window_began + self._window:
            cores = (time.process_time() - self._time_used) / (now - self._window_began)
            self._open_window()
            if cores < _ENOUGH_CORES * self.threads:
                self._rest_ends, self._rest = now + self._rest, min(2 * self._rest, _MOST_REST)
                return False
            self._rest = _LEAST_REST
        return True

    def _open_window(self) -> None:
        self._window_began, self._time_used = time.perf_counter(), time.process_time()

    def _start_helpers(self) -> None:
        self._wait = jit.kernel(_report_and_wait, np.dtype(float), self._counters, 0, 0, 0, 0)
        for number in set(range(1, self.threads)) - self._helpers.keys():
            self._helpers[number] = helper = threading.Thread(target=self._help, args=(number,), daemon=True)
            helper.start()
        self._open_window()

    def _help(self, number: int) -> None:
        limit_blas_in_helper()
        seen = int(self._counters[_POSTED])
        with np.errstate(all="ignore"):
            while (posted := self._wait((self._counters, self._work(), _POSTED, seen + 1, number * _LAG))) > seen:
                seen = posted
        del self._helpers[number]

    def _work(self) -> int:
        """Do waiting pieces until there are none, and return how many."""
        done = 0
        while self._waiting:
            try:
                piece = self._waiting.popleft()
            except IndexError:  # another thread was quicker
                break
            try:
                piece()
            except Exception as failure:
                self._failures.append(failure)
            done += 1
        return done


def _report_and_wait(counters: np.ndarray, done: int, watched: int, wanted: int, lag: int) -> int:
    """The watched counter's value, once it is as high as wanted or patience has run out.

    Threads that ask for the interpreter at the same moment put each other to sleep. So finished pieces are reported
    from here, where it has been released, and each helper lags a little before it returns.
    """
    fetch_add(counters, _DONE, done)
    value = 0
    for _ in range(_PATIENCE):
        value = fetch_add(counters, watched, 0)
        if value >= wanted:
            break
    for _ in range(lag):
        fetch_add(counters, _UNUSED, 0)
    return value
