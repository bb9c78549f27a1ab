"""A search that can be interrupted, and finished later from its stored trials."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import Interrupted
from ..shell import command
from ..signals import interrupt, on_signal
from ..store.run import FORMAT, Run


@contextmanager
def resumable(run: Run) -> Iterator[None]:
    """Marks the run finished at the end of the block, or else says how to go on."""
    with run.training(), on_signal(interrupt):
        try:
            run.update(format=FORMAT)  # an older run gets today's files from here on
            yield
        except Interrupted as interruption:
            run.update(status="interrupted")
            message = f"Interrupted. Finished trials are stored. Go on with: {command('resume', run.path)}"
            raise Interrupted(message, interruption.signal_number) from None
        run.update(status="finished")
