"""Lines on standard error."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import printable


def tell(text: str) -> None:
    print("\n".join(map(printable, text.split("\n"))), file=sys.stderr, flush=True)


@contextmanager
def telling_notices() -> Iterator[None]:
    """The library never prints. What it logs, such as that it is compiling, is told here, once."""
    logger, handler = logging.getLogger("dlx"), _Once()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


class _Once(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.told: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self.told:
            self.told.add(message)
            tell(message)
