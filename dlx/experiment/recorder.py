"""Keeping a fit in a run directory while it trains, so that it survives Ctrl-C, a kill or a power cut."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from ..errors import Interrupted
from ..shell import command
from ..signals import deferred_signals
from ..store.checkpoints import Checkpoints
from ..store.run import Run
from ..training.callbacks import Callback
from ..training.fitted import Fit
from ..training.teams.team import Training
from .experiment import Experiment
from .results import write_model


class Recorder(Callback, ExitStack):
    """A callback for one `fit`, and a context manager around that fit and the writing of its results.

    The run is opened only once the networks are built, so that a config that cannot train leaves nothing behind.
    """

    def __init__(self, experiment: Experiment, open_run: Callable[[], Run]) -> None:
        super().__init__()
        self._experiment, self._open_run = experiment, open_run

    def start(self, fits: Sequence[Fit]) -> None:
        (self.fit,) = fits
        self.run = self._open_run()
        self.checkpoints = Checkpoints(self.run, self.fit)
        self.enter_context(self.run.training())
        self.enter_context(self._recording_the_ending())
        self.run.bring_up_to_date(self._experiment.schema, self._experiment.stored_split)
        self.checkpoints.restore()
        self._deferring = self.enter_context(ExitStack())
        self._signals = self._deferring.enter_context(deferred_signals())

    def finish(self) -> None:
        self._deferring.close()  # writing the results can be cut short at any point

    def should_stop(self, training: Training) -> bool:
        if self._signals or self.checkpoints.due:
            training.save_states()
            self.checkpoints.save()
        if self._signals:
            write_model(self.run, self.fit, self.fit.model())
            raise Interrupted(signal_number=self._signals[0])
        return False

    @contextmanager
    def _recording_the_ending(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt as interruption:
            self.run.update(status="interrupted")
            kept = "The best model so far is saved. " if self.checkpoints.path.exists() else ""
            number = getattr(interruption, "signal_number", 2)
            raise Interrupted(f"Interrupted. {kept}Go on with: {command('resume', self.run.path)}", number) from None
        self.run.update(status="diverged" if self.fit.diverged else "finished")
        self.checkpoints.discard()
