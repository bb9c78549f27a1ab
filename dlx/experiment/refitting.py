"""A finished run's recipe, trained on every row that there is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..data.dataset import Dataset
from ..data.loading.datasets import load
from ..data.loading.frozen import Access
from ..data.splitting.copies import repeats_are_natural
from ..data.splitting.identity import hashes_of, mixed, number_hashes
from ..errors import InputError, listing
from ..model.model import Model
from ..progress import Progress
from ..scoring.scores import FinalModel, Scores
from ..store.run import Run
from ..tasks.task import labelled
from ..training.callbacks import ShowProgress
from ..training.final import Settled, retrained_on
from ..training.recency import Recency
from .experiment import Experiment, require_unchanged


@dataclass(frozen=True, eq=False)
class Refitted:
    model: Model
    record: FinalModel
    trained_hashes: np.ndarray
    warnings: list[str]


def refitted(origin: Run, experiment: Experiment, further: Sequence[str], threads: int, progress: Progress) -> Refitted:
    """`experiment` is the origin's, and `further` are more labelled files."""
    config, scores, dev_model = experiment.config, origin.read(Scores), origin.dev_model()
    test_set = [require_unchanged(origin, "test")] if "test" in origin.record.fingerprints else []
    dataset = _with_rows_of(experiment, [*test_set, *further], progress)
    if new := dataset.task.classes[len(dev_model.task.classes) :]:
        raise InputError(
            f"{origin.path} has no outputs for the classes {listing(new)}. Join the files, and train on them afresh."
        )
    rows, known = np.flatnonzero(labelled(dataset.y)), len(experiment.dataset.y)
    repeat_naturally, warnings = repeats_are_natural(dataset, rows, twins=1), list(dataset.warnings)
    if further and not repeat_naturally and (again := _given_again(dataset, rows, known)).any():
        warnings.append(f"Left out {again.sum():,} of the further rows, since the run's data holds them already.")
        rows = rows[~again]

    recency = Recency() if dataset.times is None else Recency.of(dataset, rows, dev_model.task, config)
    units = np.concatenate([experiment.split.units, np.arange(known, len(dataset.y))])
    settled = Settled(dev_model, scores.kept_rounds or [scores.best_epoch] * config.members, experiment.metric, units)
    model = retrained_on(rows, config, dataset, settled, recency, experiment.start, [ShowProgress(progress)], threads)
    hashes = np.union1d(hashes_of(dataset, rows, dataset.reader(model.inputs)), origin.trained_hashes())
    name = scores.refit_of or origin.path.resolve().name
    return Refitted(model, FinalModel(len(rows), recency.half_life, name, repeat_naturally), hashes, warnings)


def _with_rows_of(experiment: Experiment, sources: Sequence[str], progress: Progress) -> Dataset:
    if not sources:
        return experiment.dataset
    start = experiment.start
    known = (start.inputs, start.task) if start.inputs and start.task else None
    return load(experiment.config, experiment.schema, known, access=Access(progress=progress), further=sources).dataset


def _given_again(dataset: Dataset, rows: np.ndarray, known: int) -> np.ndarray:
    """For each row: whether it is a further one, with the inputs and the label of one of the first `known`."""
    keys = mixed(hashes_of(dataset, rows)) + number_hashes(dataset.y[rows].astype(np.float64))
    return (rows >= known) & np.isin(keys, keys[rows < known])
