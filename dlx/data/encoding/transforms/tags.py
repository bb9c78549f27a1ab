"""Lists of tags: an input for each of the commonest, which is 1 in the rows that hold it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from .... import limits
from ....engine.arrays import Graph, Value
from ...columns import Inputs
from ...parsing.overflow import unpacked
from ...parsing.tags import EDGES, SEPARATORS
from ...parsing.words import hash_of
from ..passes import Passes
from ..statistics import TrainingRows
from .input_shape import InputShape
from .transform import Transform

if TYPE_CHECKING:
    from ....config.sections import Data

_LEAST_ROWS = 2  # a tag that is seen once teaches nothing, and may be someone's name
_TAGS_A_LEVEL = 10  # times data.max_levels, since a row holds several and the rare ones are not pooled


@dataclass(frozen=True, eq=False)
class Tags(Transform):
    """Multi-hot. A tag that it does not know is ignored."""

    columns: np.ndarray
    places: np.ndarray  # (columns, 2): where each one's hashes start and end
    tags: Sequence[Sequence[str]]  # of each column, in the order of their hashes
    separators: Sequence[str]  # of each column, besides the usual ones

    @classmethod
    def fit(cls, rows: TrainingRows, settings: Data) -> Self | None:
        if not (inputs := rows.inputs).tags:
            return None
        kept = {index: _commonest(rows, index, _most_tags(settings)) for index in inputs.tags}
        places = np.array([(inputs.tags[index].start, inputs.tags[index].stop) for index in kept])
        return cls(np.array(list(kept)), places, list(kept.values()), [inputs.columns[index].style for index in kept])

    @classmethod
    def rough_shape(cls, inputs: Inputs, settings: Data) -> InputShape:
        return InputShape(sum(min(len(column.tags), _most_tags(settings)) for column in inputs.columns))

    @cached_property
    def sources(self) -> np.ndarray:
        return self.columns.repeat(list(map(len, self.tags)))

    def narrowed(self, inputs: Inputs) -> Inputs:
        """The tags that it does not keep could be people's names."""
        kept = dict(zip(self.columns.tolist(), self.tags, strict=True))
        columns = (replace(column, tags=tuple(kept.get(index, ()))) for index, column in enumerate(inputs.columns))
        return replace(inputs, columns=tuple(columns))

    def apply(self, values: np.ndarray, out: np.ndarray, passes: Passes) -> None:
        out[...], first_input = 0, 0
        for (start, stop), known in zip(self.places, self._hashes, strict=True):
            rows, hashes = _held(values[:, start:stop])
            places = np.searchsorted(known, hashes)
            found = np.append(known, 0)[places] == hashes
            out[rows[found], first_input + places[found]] = 1
            first_input += len(known)

    def to_onnx(self, graph: Graph, cells: Sequence[Value]) -> Value:
        found = [
            graph("RegexFullMatch", cells[index], dtype=bool, pattern=_cell_with(tag, separator))
            for index, tags, separator in zip(self.columns, self.tags, self.separators, strict=True)
            for tag in tags
        ]
        return graph.join([each.astype(np.float64) for each in found])

    @cached_property
    def _hashes(self) -> list[np.ndarray]:
        return [np.array(list(map(hash_of, tags)), np.float32) for tags in self.tags]


def _most_tags(settings: Data) -> int:
    return min(_TAGS_A_LEVEL * settings.max_levels, limits.CATEGORY_LEVELS)


def _held(slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row and the hash of every tag in these rows."""
    found = [(rows[hashes.nonzero()[0]], hashes[hashes > 0]) for rows, hashes in unpacked(slots)]
    return np.concatenate([rows for rows, _ in found]), np.concatenate([hashes for _, hashes in found])


def _commonest(rows: TrainingRows, index: int, most: int) -> list[str]:
    counted = rows.rows[rows.weights > 0]
    hashes, counts = np.unique(_held(rows.dataset.values[counted, rows.inputs.tags[index]])[1], return_counts=True)
    order = np.argsort(-counts, kind="stable")[:most]
    names = {hash_of(tag): tag for tag in rows.inputs.columns[index].tags}
    return [names[code] for code in sorted(hashes[order[counts[order] >= _LEAST_ROWS]].tolist()) if code in names]


def _cell_with(tag: str, separator: str) -> str:
    """A pattern, in RE2's syntax, for the cells that hold this tag."""
    edges = f"[{re.escape(EDGES)}]*"
    between = rf"""[{re.escape(SEPARATORS + separator)}]|['"]\s+['"]"""
    spelt = r"\s+".join(map(re.escape, tag.split())).replace("ss", "(?:ss|ß)")  # as letter case is folded
    return rf"""(?is)(?:.*(?:{between})|\s*\(['"])?{edges}{spelt}{edges}(?:(?:{between}).*|['"]\)\s*)?"""
