"""Ctrl-C and SIGTERM."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .errors import Interrupted


@contextmanager
def on_signal(handle: Callable[[int], None]) -> Iterator[None]:
    """Only the main thread can handle signals. In any other, this does nothing."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, lambda number, frame: handle(number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)


def interrupt(number: int) -> None:
    raise Interrupted(signal_number=number)


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Signals wait in a list, so that the work can stop at a safe point. A second one interrupts at once."""
    received: list[int] = []
    with on_signal(lambda number: interrupt(number) if received else received.append(number)):
        yield received
