"""A search that can be interrupted, and finished later from its stored trials."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import Interrupted
from ..experiment.experiment import Experiment
from ..shell import command
from ..signals import interrupt, on_signal
from ..store.run import Run


@contextmanager
def resumable(run: Run, experiment: Experiment) -> Iterator[None]:
    """Marks the run finished at the end of the block, or else says how to go on."""
    with run.training(), on_signal(interrupt):
        try:
            run.bring_up_to_date(experiment.schema, experiment.stored_split)
            yield
        except Interrupted as interruption:
            run.update(status="interrupted")
            message = f"Interrupted. Finished trials are stored. Go on with: {command('resume', run.path)}"
            raise Interrupted(message, interruption.signal_number) from None
        run.update(status="finished")
