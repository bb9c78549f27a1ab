"""How much a model leans on each column: the score lost on dev when the column is shuffled."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched, islice

import numpy as np

from ..cores import usable_threads
from ..progress import Progress
from ..scoring.intervals import Z90, Interval, variance_of
from ..scoring.luck import shared_luck
from ..scoring.metric import Estimate, Metric, ratio
from ..scoring.scores import Truth
from .dev_model import DevModel
from .explanation import Importance

_MOST, _LEAD = 0.6, 4.0  # of all the importance; times the second column's
_BEYOND_DOUBT = 2.0  # times the reach of its interval


def importances(
    dev: DevModel, metric: Metric, truth: Truth, repeats: int, progress: Progress
) -> tuple[float, list[Importance]]:
    """The score with nothing shuffled, and the columns, most important first."""
    task, columns = dev.model.task, dev.model.inputs.columns
    shuffles = [np.random.default_rng(seed).permutation(len(dev.rows)) for seed in range(repeats)]

    def by_metric(logits: np.ndarray) -> Estimate:
        return metric.estimate(truth.y, dev.decided(metric, logits), truth.weights)

    def by_squared_loss(beliefs: np.ndarray) -> Estimate:
        return ratio(np.square(task.misses(beliefs, truth.y)).sum(axis=1), np.ones(len(beliefs)), truth.weights)

    def lost(intact: Estimate, shuffled: Sequence[Estimate], sign: int) -> tuple[float, Interval]:
        size = sign * float(np.mean([each.score for each in shuffled]) - intact.score)
        # Each row's influence holds the luck of its shuffles as well as that of the row.
        variance = variance_of(np.mean([each.influence for each in shuffled], axis=0) - intact.influence, truth.units)
        reach = Z90 * (variance * (1 + shared_luck(size, variance) * dev.is_out_of_fold)) ** 0.5
        return size, (size - reach, size + reach)

    intact_beliefs = task.beliefs(intact_logits := dev.logits())
    intact, intact_loss = by_metric(intact_logits), by_squared_loss(intact_beliefs)

    def importance(column: int, shuffled: Iterable[np.ndarray]) -> Importance:
        scores, losses, moves = [], [], []
        for logits in shuffled:
            scores.append(by_metric(logits))
            losses.append(by_squared_loss(beliefs := task.beliefs(logits)))
            moves.append(np.average(np.abs(beliefs - intact_beliefs).max(axis=1), weights=truth.weights))
        return Importance(
            columns[column].name,
            *lost(intact, scores, -1 if metric.higher_is_better else 1),
            movement=float(np.mean(moves)),
            # Classes that are decided alike, or ranked alike, hide a change in their probabilities.
            brier_interval=lost(intact_loss, losses, 1)[1] if task.counts_mistakes else None,
        )

    def of_some(some: Sequence[int]) -> list[Importance]:
        logits = dev.logits_with(some, shuffles)
        return [importance(column, islice(logits, repeats)) for column in some]

    found = _on_all_cores(of_some, len(columns), dev.columns_at_once(repeats), progress)
    return intact.score, sorted(found, key=lambda each: (not each.matters, -each.importance, -(each.movement or 0)))


def dominance_note(columns: list[Importance]) -> str | None:
    """A column that is known only after the outcome often carries most of a model, without giving it all away."""
    first, clear = columns[0], [column.importance for column in columns if column.interval[0] > 0]
    if len(columns) < 2 or first.importance <= _BEYOND_DOUBT * (first.importance - first.interval[0]):
        return None
    share = first.importance / sum(clear)
    if share < _MOST or first.importance < _LEAD * max(clear[1:], default=0):
        return None
    return (
        f"One column carries most of the model: {first.name!r} has {share:.0%} of the importance. If it is known only "
        "after the outcome, it is a leak, and new rows will score far worse: add it to data.drop."
    )


def _on_all_cores(
    work: Callable[[Sequence[int]], list[Importance]], count: int, most_at_once: int, progress: Progress
) -> list[Importance]:
    progress.start("Shuffling each column", count)
    found: list[Importance] = []
    with ThreadPoolExecutor(cores := usable_threads()) as threads:
        for some in threads.map(work, batched(range(count), min(most_at_once, 1 + count // (4 * cores)), strict=False)):
            found += some
            progress.update(len(found), f"{len(found)} of {count} columns")
    return found
