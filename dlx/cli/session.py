"""What every command does around its work: progress, warnings, the result or the failure, and the exit status."""

import json
import os
import sys
from contextlib import ExitStack
from dataclasses import fields, is_dataclass
from functools import cached_property
from typing import Any, Self

from ..errors import DlxError, InputError, Interrupted
from ..progress import Progress
from ..signals import interrupt, on_signal
from .messages import tell, telling_notices


class Session:
    def __init__(self, json: bool) -> None:
        self.json, self.stack = json, ExitStack()

    def __enter__(self) -> Self:
        self.stack.enter_context(on_signal(interrupt))
        self.stack.enter_context(telling_notices())
        return self

    @cached_property
    def progress(self) -> Progress:
        from .progress import Bar, Lines

        return self.stack.enter_context(Bar()) if sys.stderr.isatty() else Lines()

    def workers(self, jobs: int | None, cluster: str | None, **others: Any) -> dict[str, Any]:
        return {"jobs": jobs, "cluster": cluster, "progress": self.progress, **others}

    def show(self, result: Any, **options: Any) -> None:
        self.stack.close()
        for warning in getattr(result, "warnings", ()):
            tell(f"Warning: {warning}")
        if self.json:
            print(json.dumps(_plain(result), indent=1))
        else:
            from .render import render

            render(result, **options)
        sys.stdout.flush()

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        self.stack.close()
        if isinstance(error, BrokenPipeError):  # the reader, such as `task`, has seen enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise SystemExit(0)
        if (failure := _explained(error)) is None:
            return
        tell(str(failure) if isinstance(failure, Interrupted) else f"Error: {failure}")
        if self.json:
            print(json.dumps({"error": failure.kind, "message": str(failure)}))
        raise SystemExit(failure.exit_status)


def fail_usage(message: str) -> None:
    print(json.dumps({"error": InputError.kind, "message": message}))


def _explained(error: BaseException | None) -> DlxError | Interrupted | None:
    if isinstance(error, DlxError | Interrupted):
        return error
    if isinstance(error, KeyboardInterrupt):
        return Interrupted()
    if isinstance(error, MemoryError):
        return InputError("This is past the limit of free memory. Use fewer rows, or smaller layers or batches.")
    if isinstance(error, OSError):
        failure = DlxError(
            f"{error.filename or 'The disk'}: {error.strerror or error}. What was saved before is intact."
        )
        failure.kind = "disk_error"
        return failure
    return None


def _plain(value: Any) -> Any:
    """Unlike the stored records, this keeps the fields that do not apply, as null."""
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if abs(value) < float("inf") else None
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value) if isinstance(value, os.PathLike) else value
