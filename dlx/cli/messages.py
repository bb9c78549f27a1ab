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
    """The library never prints. What it logs, such as that it is compiling, is told here."""
    logger, handler = logging.getLogger("dlx"), _Teller()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


class _Teller(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())
