"""The one way to train. Runs, trials and baselines all come through here."""

from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor

from ..config.schema import Config
from ..cores import available_cores, one_blas_thread
from ..data.dataset import Dataset
from ..data.splits import Split
from .callbacks import Callback
from .fitted import Fit
from .lockstep import Lockstep
from .members import COLD, Builder, WarmStart

_LONG_STEP = 3e6  # multiplications: with fewer, threads mostly wait for the interpreter


def fit(
    config: Config,
    dataset: Dataset,
    split: Split,
    callbacks: Sequence[Callback] = (),
    *,
    start: WarmStart = COLD,
    threads: int = 1,
    brief: bool = False,
) -> Fit:
    """Train on split.train, stop by split.dev, and write nothing.

    Large products are cut among `threads`, whose number is the one thing besides the arguments that can change the
    result's last digits. A `brief` fit measures only what early stopping needs, and stays on one core.
    """
    return fit_many([(config, split)], dataset, callbacks, start=start, threads=threads, brief=brief)[0]


@one_blas_thread()
def fit_many(
    wanted: Sequence[tuple[Config, Split]],
    dataset: Dataset,
    callbacks: Sequence[Callback] = (),
    *,
    start: WarmStart = COLD,
    threads: int = 1,
    brief: bool = False,
) -> list[Fit]:
    """Each result is that of `fit` alone. Those that share a plan train as cohorts, which is quicker."""
    builder = Builder(dataset, start, threads, brief)
    fits = [builder.build(config, split) for config, split in wanted]
    for callback in callbacks:
        callback.start(fits)

    in_step: dict[Hashable, list[Fit]] = {}
    for own in fits:
        if own.status == "running":
            in_step.setdefault((frozenset(learner.plan for learner in own.learners), own.epochs), []).append(own)
    for together in in_step.values():
        _train(together, callbacks)
    for callback in callbacks:
        callback.finish()
    return fits


def _train(fits: list[Fit], callbacks: Sequence[Callback]) -> None:
    cores = _cores_for_members(fits[0])
    with ThreadPoolExecutor(cores) as threads:
        training = Lockstep(fits, cores, threads.map if cores > 1 else map)
        while training.cohorts:
            for measured in training.advance():
                for callback in callbacks:
                    callback.measured(measured)
            if any(callback.should_stop(training) for callback in callbacks):
                break
        training.save_states()


def _cores_for_members(own: Fit) -> int:
    """An ensemble of large networks trains on a core for each."""
    long_steps = own.plan.device == "cpu" and max(learner.plan.step_work for learner in own.learners) > _LONG_STEP
    return min(len(own.learners), available_cores()) if long_steps and not own.brief else 1
