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
    groups = list(in_step.values())
    # A GPU needs all of them at once to be busy. A processor is quickest with one group in its cache.
    for at_once in [groups] if groups and fits[0].plan.device == "cuda" else [[group] for group in groups]:
        _train(at_once, callbacks)
    for callback in callbacks:
        callback.finish()
    return fits


def _train(groups: list[list[Fit]], callbacks: Sequence[Callback]) -> None:
    cores = _cores_for_members(groups[0][0])
    with ThreadPoolExecutor(cores) as threads:
        trainings = [Lockstep(fits, cores, threads.map if cores > 1 else map) for fits in groups]
        while trainings:
            for training in trainings:
                training.train()
            trainings = [training for training in trainings if _goes_on(training, callbacks)]


def _goes_on(training: Lockstep, callbacks: Sequence[Callback]) -> bool:
    for measured in training.measure():
        for callback in callbacks:
            callback.measured(measured)
    if any(callback.should_stop(training) for callback in callbacks):
        training.save_states()
        return False
    return bool(training.cohorts)


def _cores_for_members(own: Fit) -> int:
    """An ensemble of large networks trains on a core for each."""
    long_steps = own.plan.device == "cpu" and max(learner.plan.step_work for learner in own.learners) > _LONG_STEP
    return min(len(own.learners), available_cores()) if long_steps and not own.brief else 1
