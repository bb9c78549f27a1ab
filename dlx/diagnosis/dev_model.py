"""A stored model on its own dev rows, with one column at a time given other values."""

from collections.abc import Sequence

import numpy as np

from ..data.dataset import Dataset
from ..data.splits import Split
from ..engine.devices import processor
from ..engine.predictor import Predictor
from ..model.model import Model, Networks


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

    def logits(self, column: int | None = None, donors: np.ndarray | None = None) -> np.ndarray:
        """(rows, outputs). If a column is given, row i has it from row donors[i]. Only the first rows need donors."""
        count = len(self.rows) if donors is None else len(donors)
        each = [part.logits(column, donors, count) for part in self.parts]
        if not self.folded:
            return self.model.head.objective.average([logits for members in each for logits in members])
        places = np.concatenate([part.own[part.own < count] for part in self.parts])
        return np.concatenate([members[0] for members in each])[np.argsort(places)]


class _Encoded:
    def __init__(self, networks: Networks, dataset: Dataset, rows: np.ndarray, own: np.ndarray) -> None:
        """`own` are the places among `rows` that these networks predict. Any of the rows can give a cell."""
        self.networks, self.own, device = networks, own, processor()
        encoder, dtype = networks.encoder, networks.thetas.dtype
        self.x = np.empty((len(rows), encoder.width), dtype)
        self.values = dataset.reader(encoder.inputs)(rows)
        encoder.encode(self.values, self.x, device)

    def logits(self, column: int | None, donors: np.ndarray | None, count: int) -> Sequence[np.ndarray]:
        """Each member's, for its own rows among the first `count`."""
        networks, own = self.networks, self.own[self.own < count]
        inputs = np.flatnonzero(networks.encoder.sources == column)
        mixing = [(each, span) for each, span in networks.encoder.spans if column is not None and each.mixes(column)]

        def fill(places: np.ndarray, out: np.ndarray) -> None:
            self.x.take(places, axis=0, out=out, mode="clip")
            if donors is not None:
                out[:, inputs] = self.x[donors[places, None], inputs]
                for transform, span in mixing:
                    values = self.values[places]
                    values[:, column] = self.values[donors[places], column]
                    transform.apply(values, out[:, span], processor())

        predictor = Predictor(networks.layout, self.x.dtype, len(own), processor())
        return list(predictor.logits(list(networks.thetas), own, fill))
