"""A stored model on its own dev rows, with one column at a time given other values."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..data.dataset import Dataset
from ..data.encoding.encoder import Encoder
from ..data.encoding.fitting import compiled_passes
from ..data.splitting.splits import Split
from ..engine.devices import processor
from ..model.members.member import Member, runs_of_alike
from ..model.model import Halves, Model
from ..scoring.metric import Metric

_LOGITS_AT_ONCE = 2**18


class DevModel:
    """The rows are encoded once. Nearly every input comes from one column, and then a column is changed in its inputs.

    A row is predicted by members that did not train on it, as they stood at the epoch that the other half of dev chose.
    """

    def __init__(self, model: Model, halves: Halves, dataset: Dataset, split: Split, rows: np.ndarray) -> None:
        self.model, self.halves, self.rows, self.is_out_of_fold = model, halves, rows, split.folds > 1
        self._is_odd = split.odd_half()[np.searchsorted(split.dev, rows)]
        fold = np.zeros(len(rows)) if split.fold is None else split.fold[rows]
        self._parts: list[_Part] = []
        for number in range(split.folds):
            members = slice(number, None, split.folds)
            encoded = [_Encoded(alike[0], dataset, rows) for alike in runs_of_alike(model.members[members])]
            for judge, scored in halves.with_rows_to_score(self._is_odd):
                groups = list(map(_Group, runs_of_alike(judge.members[members]), encoded, strict=True))
                self._parts.append(_Part(np.flatnonzero(scored & (fold == number)), groups, judge.weights[members]))

    def logits(self) -> np.ndarray:
        """(rows, outputs), with nothing changed."""
        return next(self.logits_with([0], [np.arange(len(self.rows))]))

    def logits_with(self, columns: Sequence[int], donors: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
        """For each column, and for each array of donors: (rows, outputs) when row i has that column from donors[i].

        Only the first rows need donors. Several arrays go in one call, since setting one up costs more than small ones.
        Ask for no more columns than `columns_at_once`.
        """
        count, objective = len(donors[0]), self.model.task.objective
        together = max(1, _LOGITS_AT_ONCE // (count * objective.outputs))
        wanted = [(part, places) for part in self._parts if len(places := part.places[part.places < count])]
        order = np.argsort(np.concatenate([places for _, places in wanted]))
        for start in range(0, len(donors), together):
            some, by_part = np.array(donors[start : start + together]), []
            for part, places in wanted:
                each = [logits for group in part.groups for logits in group.logits(columns, places, some)]
                by_part.append(objective.average(each, part.weights))
            yield from np.concatenate(by_part, axis=1)[:, order]

    def columns_at_once(self, donors: int) -> int:
        return max(1, _LOGITS_AT_ONCE // (4 * donors * len(self.rows) * self.model.task.objective.outputs))

    def decided(self, metric: Metric, logits: np.ndarray) -> np.ndarray:
        """What the metric scores. A threshold, too, is the other half's."""
        if not metric.scores_decisions:
            return metric.decide(self.model.task, logits)
        by_odd, by_even = (metric.decide(judge.task, logits) for judge in self.halves)
        return np.where(self._is_odd, by_even, by_odd)


class _Part(NamedTuple):
    places: np.ndarray  # of its rows
    groups: list[_Group]
    weights: Sequence[float]  # of their members


class _Encoded:
    def __init__(self, member: Member, dataset: Dataset, rows: np.ndarray) -> None:
        self.encoder: Encoder = member.encoder
        self.x, self.passes = np.empty((len(rows), self.encoder.width), member.dtype), compiled_passes()
        self.values = dataset.reader(self.encoder.inputs)(rows)
        self.encoder.encode(self.values, self.x, self.passes)

    def changed(self, column: int, takers: np.ndarray, givers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inputs that the column reaches, and their values (takers, those inputs) once it is the givers'."""
        derived = self.encoder.derived_from(column)
        # A giver's inputs will not do where they depend on other columns too.
        mixing = [
            (transform, span)
            for transform, span in self.encoder.spans
            if any(map(transform.mixes, [column, *derived])) or np.isin(transform.sources, derived).any()
        ]
        reached = self.encoder.sources == column
        for _, span in mixing:
            reached[span] = True
        inputs = np.flatnonzero(reached)
        x = self.x[givers[:, None], inputs]
        if mixing:
            values = self.values[takers]
            values[:, column] = self.values[givers, column]
            table = self.encoder.table_of(values)
            for transform, span in mixing:
                first = np.searchsorted(inputs, span.start)
                transform.apply(table, x[:, first : first + span.stop - span.start], self.passes)
        return inputs, x


class _Group:
    """Alike members. On a wide table their first product is taken once, and then mended for each column."""

    def __init__(self, alike: Sequence[Member], encoded: _Encoded) -> None:
        self.alike, self.encoded = alike, encoded
        self.factored = [(W, rest, encoded.x @ W) for W, rest in filter(None, (each.factored() for each in alike))]

    def logits(self, columns: Sequence[int], places: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """(members, columns × arrays of donors, places, outputs). Any of the rows can give a cell."""
        takers, givers = np.tile(places, len(donors)), donors[:, places].ravel()
        if self.factored:
            logits = self._by_mending(columns, takers, givers)
        else:
            logits = np.concatenate([self._afresh(column, takers, givers) for column in columns], axis=1)
        return logits.reshape(len(logits), -1, len(places), logits.shape[2])

    def _afresh(self, column: int, takers: np.ndarray, givers: np.ndarray) -> np.ndarray:
        def fill(at: np.ndarray, out: np.ndarray) -> None:
            inputs, changed = self.encoded.changed(column, takers[at], givers[at])
            self.encoded.x.take(takers[at], axis=0, out=out, mode="clip")
            out[:, inputs] = changed

        return self.alike[0].logits_of(self.alike, len(takers), fill, processor())

    def _by_mending(self, columns: Sequence[int], takers: np.ndarray, givers: np.ndarray) -> np.ndarray:
        changes = (self.encoded.changed(column, takers, givers) for column in columns)
        steps = [(inputs, changed - self.encoded.x[takers[:, None], inputs]) for inputs, changed in changes]
        each = []
        for W, rest, z in self.factored:
            mended = np.array([np.dot(step, W[inputs]) for inputs, step in steps])
            mended += z[takers]
            each.append(_logits_of(rest, mended.reshape(-1, z.shape[1])))
        return np.array(each)


def _logits_of(member: Member, x: np.ndarray) -> np.ndarray:
    def fill(at: np.ndarray, out: np.ndarray) -> None:
        x.take(at, axis=0, out=out, mode="clip")

    return member.logits_of([member], len(x), fill, processor())[0]
