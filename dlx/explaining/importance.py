"""How much a model leans on each column: the score lost on dev when the column is shuffled."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ..cores import usable_threads
from ..progress import Progress
from ..scoring.intervals import Z90, variance_of
from ..scoring.metric import Estimate, Metric
from ..scoring.scores import Truth
from .dev_model import DevModel
from .explanation import Importance

_MOST, _LEAD = 0.6, 4.0  # of all the importance; times the second column's


def importances(
    dev: DevModel, metric: Metric, truth: Truth, repeats: int, progress: Progress
) -> tuple[float, list[Importance]]:
    """The score with nothing shuffled, and the columns, most important first."""
    task, columns = dev.model.task, dev.model.inputs.columns
    shuffles = [np.random.default_rng(seed).permutation(len(dev.rows)) for seed in range(repeats)]

    def estimate(logits: np.ndarray) -> Estimate:
        return metric.estimate(truth.y, metric.decide(task, logits), truth.weights)

    intact = estimate(dev.logits())

    def importance(column: int) -> Importance:
        shuffled = list(map(estimate, dev.logits_with(column, shuffles)))
        lost = float(np.mean([metric.gain(own.score, intact.score) for own in shuffled]))
        # Each row's influence holds the luck of its shuffles as well as that of the row.
        influence = np.mean([own.influence for own in shuffled], axis=0) - intact.influence
        spread = Z90 * variance_of(influence, truth.units) ** 0.5
        return Importance(columns[column].name, lost, (lost - spread, lost + spread))

    found = list(_on_all_cores(importance, len(columns), progress))
    return intact.score, sorted(found, key=lambda own: -own.importance)


def dominance_note(columns: list[Importance]) -> str | None:
    """A column that is known only after the outcome often carries most of a model, without giving it all away."""
    clear = [own.importance for own in columns if own.interval[0] > 0]
    if len(columns) < 2 or not clear or columns[0].interval[0] <= 0:
        return None
    first, share = columns[0], columns[0].importance / sum(clear)
    if share < _MOST or first.importance < _LEAD * max(clear[1:], default=0):
        return None
    return (
        f"One column carries most of the model: {first.name!r} has {share:.0%} of the importance. If it is known only "
        "after the outcome, it is a leak, and new rows will score far worse: add it to data.drop."
    )


def _on_all_cores(work: Callable[[int], Importance], count: int, progress: Progress) -> Iterator[Importance]:
    progress.start("Shuffling each column", count)
    with ThreadPoolExecutor(usable_threads()) as threads:
        for done, found in enumerate(threads.map(work, range(count)), 1):
            progress.update(done, f"{done} of {count} columns")
            yield found
