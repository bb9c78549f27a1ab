"""A stored model on its own dev rows, with one column at a time given other values."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..data.dataset import Dataset
from ..data.encoding.fitting import compiled_passes
from ..data.splitting.splits import Split
from ..engine.devices import processor
from ..model.members.member import Member, runs_of_alike
from ..model.model import Model

_LOGITS_AT_ONCE = 2**18


class DevModel:
    """The rows are encoded once. Nearly every input comes from one column, and then a column is changed in its inputs.

    Under folds, a row is predicted by the members that did not train on it.
    """

    def __init__(self, model: Model, dataset: Dataset, split: Split, rows: np.ndarray) -> None:
        self.model, self.rows, count = model, rows, split.folds
        fold = np.zeros(len(rows)) if split.fold is None else split.fold[rows]
        self.folds = [
            _Fold(
                places=np.flatnonzero(fold == number),
                groups=[_Encoded(alike, dataset, rows) for alike in runs_of_alike(model.members[number::count])],
                weights=model.weights[number::count],
            )
            for number in range(count)
        ]

    def logits(self) -> np.ndarray:
        """(rows, outputs), with nothing changed."""
        return next(self.logits_with(0, [np.arange(len(self.rows))]))

    def logits_with(self, column: int, donors: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
        """For each array of donors, (rows, outputs) when row i has the column from row donors[i].

        Only the first rows need donors. Several arrays go in one call, since setting one up costs more than small ones.
        """
        count, objective = len(donors[0]), self.model.task.objective
        together = max(1, _LOGITS_AT_ONCE // (count * objective.outputs))
        wanted = [fold.places[fold.places < count] for fold in self.folds]
        order = np.argsort(np.concatenate(wanted))
        for start in range(0, len(donors), together):
            some, by_fold = np.array(donors[start : start + together]), []
            for fold, places in zip(self.folds, wanted, strict=True):
                each = [logits for group in fold.groups for logits in group.logits(column, places, some)]
                by_fold.append(objective.average(each, fold.weights))
            yield from np.concatenate(by_fold, axis=1)[:, order]


class _Fold(NamedTuple):
    places: np.ndarray  # of its rows
    groups: list["_Encoded"]
    weights: Sequence[float]  # of their members


class _Encoded:
    def __init__(self, alike: Sequence[Member], dataset: Dataset, rows: np.ndarray) -> None:
        self.alike, self.encoder, self.passes = alike, alike[0].encoder, compiled_passes()
        encoder = self.encoder
        self.x = np.empty((len(rows), encoder.width), alike[0].dtype)
        self.values = dataset.reader(encoder.inputs)(rows)
        encoder.encode(self.values, self.x, self.passes)

    def logits(self, column: int, places: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """(members, arrays of donors, places, outputs). Any of the rows can give a cell."""
        takers, givers = np.tile(places, len(donors)), donors[:, places].ravel()
        inputs = np.flatnonzero(self.encoder.sources == column)
        mixing = [(transform, span) for transform, span in self.encoder.spans if transform.mixes(column)]

        def fill(at: np.ndarray, out: np.ndarray) -> None:
            self.x.take(takers[at], axis=0, out=out, mode="clip")
            out[:, inputs] = self.x[givers[at, None], inputs]
            for transform, span in mixing:
                values = self.values[takers[at]]
                values[:, column] = self.values[givers[at], column]
                transform.apply(values, out[:, span], self.passes)

        logits = self.alike[0].logits_of(self.alike, len(takers), fill, processor())
        return logits.reshape(len(logits), len(donors), len(places), logits.shape[2])
