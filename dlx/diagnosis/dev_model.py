"""A stored model on its own dev rows, with one column at a time given other values."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..data.dataset import Dataset
from ..data.splits import Split
from ..engine.devices import processor
from ..engine.predictor import Predictor
from ..model.model import Model, Networks

_LOGITS_AT_ONCE = 2**18


class DevModel:
    """The rows are encoded once. Nearly every input comes from one column, and then a column is changed in its inputs.

    Under folds, a row is predicted by the member that did not train on it.
    """

    def __init__(self, model: Model, dataset: Dataset, split: Split, rows: np.ndarray) -> None:
        self.model, self.rows = model, rows
        everywhere = np.arange(len(rows))
        self.parts = [
            _Encoded(group, dataset, rows, everywhere if split.fold is None else everywhere[split.fold[rows] == fold])
            for fold, group in enumerate(model.groups)
        ]
        self.folded = split.fold is not None

    def logits(self) -> np.ndarray:
        """(rows, outputs), with nothing changed."""
        return next(self.logits_with(0, [np.arange(len(self.rows))]))

    def logits_with(self, column: int, donors: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
        """For each array of donors, (rows, outputs) when row i has the column from row donors[i].

        Only the first rows need donors. Several arrays go in one call, since setting one up costs more than small ones.
        """
        count, objective = len(donors[0]), self.model.head.objective
        together = max(1, _LOGITS_AT_ONCE // (count * objective.outputs))
        order = np.argsort(np.concatenate([part.own[part.own < count] for part in self.parts]))
        for start in range(0, len(donors), together):
            each = [part.logits(column, np.array(donors[start : start + together])) for part in self.parts]
            members = [logits for own in each for logits in own]
            if self.folded:
                yield from np.concatenate(members, axis=1)[:, order]
            else:
                yield from (objective.average(list(alike)) for alike in zip(*members, strict=True))


class _Encoded:
    def __init__(self, networks: Networks, dataset: Dataset, rows: np.ndarray, own: np.ndarray) -> None:
        """`own` are the places among `rows` that these networks predict. Any of the rows can give a cell."""
        self.networks, self.own, device = networks, own, processor()
        encoder, dtype = networks.encoder, networks.thetas.dtype
        self.x = np.empty((len(rows), encoder.width), dtype)
        self.values = dataset.reader(encoder.inputs)(rows)
        encoder.encode(self.values, self.x, device)

    def logits(self, column: int, donors: np.ndarray) -> np.ndarray:
        """(members, arrays of donors, its own rows among those that have donors, outputs)."""
        networks, own = self.networks, self.own[self.own < donors.shape[1]]
        takers, givers = np.tile(own, len(donors)), donors[:, own].ravel()
        inputs = np.flatnonzero(networks.encoder.sources == column)
        mixing = [(each, span) for each, span in networks.encoder.spans if each.mixes(column)]

        def fill(places: np.ndarray, out: np.ndarray) -> None:
            self.x.take(takers[places], axis=0, out=out, mode="clip")
            out[:, inputs] = self.x[givers[places, None], inputs]
            for transform, span in mixing:
                values = self.values[takers[places]]
                values[:, column] = self.values[givers[places], column]
                transform.apply(values, out[:, span], processor())

        predictor = Predictor(networks.layout, self.x.dtype, len(takers), processor())
        logits = predictor.logits(list(networks.thetas), np.arange(len(takers)), fill)
        return logits.reshape(len(logits), len(donors), len(own), networks.layout.outputs)
