"""The failures that dlx explains to its user."""

import difflib
import importlib
import signal
from collections.abc import Iterable
from types import ModuleType


class DlxError(Exception):
    """A failure whose message says what happened and what to do about it."""

    kind = "failed"
    exit_status = 1


class InputError(DlxError, ValueError):
    """A config, data file, run directory or argument that cannot be used."""

    kind = "bad_input"
    exit_status = 2


class TooLargeError(InputError):
    """For the memory that is free."""


class DataChangedError(InputError):
    kind = "data_changed"


class DivergedError(DlxError):
    kind = "diverged"


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM. Like Ctrl-C itself, it passes through `except Exception`."""

    kind = "interrupted"

    def __init__(self, message: str = "Interrupted.", signal_number: int = signal.SIGINT) -> None:
        super().__init__(message)
        self.signal_number = signal_number
        self.exit_status = 128 + signal_number


def suggest(word: str, choices: Iterable[str], most: int = 30) -> str:
    """A sentence offering the choice nearest to a misspelt word, or else listing the choices."""
    choices = list(choices)
    if nearest := difflib.get_close_matches(word, choices, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {listing(choices, most)}."


def listing(names: Iterable[str], most: int = 8) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def printable(text: str) -> str:
    """Users' text on one line. It could hold escape codes, which a terminal would obey."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else " " if c.isspace() else repr(c)[1:-1] for c in text)
    )


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs {module}, which did not import ({error}). "
            f"In dlx's source folder, run: pip install '.[{extra}]'"
        ) from error
