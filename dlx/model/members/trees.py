"""A forest of boosted trees as a member."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ...data.encoding.encoder import Encoder
from ...engine.arrays import Graph, Value
from ...engine.device import Device
from ...engine.forest import NO_LEAF, Forest
from ...engine.predictor import Fill
from .member import Member

_ENCODED_AT_ONCE = 2**20  # values
_MULTIPLICATIONS_A_SPLIT, _SECONDS_A_SPLIT = 4, 6e-10  # compiled, and in NumPy


@dataclass(frozen=True, eq=False)
class TreesMember(Member):
    kind = "trees"

    start: np.ndarray  # (outputs,) the logits before any tree
    grown: Forest
    rounds: int  # of those that were grown, that count

    @cached_property
    def forest(self) -> Forest:
        return self.grown.first(self.rounds)

    @property
    def cost(self) -> int:
        return _MULTIPLICATIONS_A_SPLIT * int(self.forest.sizes.sum())

    @property
    def uncompiled_seconds(self) -> float:
        return _SECONDS_A_SPLIT * int(self.forest.sizes.sum())

    @property
    def dtype(self) -> np.dtype:
        return self.start.dtype

    @classmethod
    def logits_of(cls, alike: Sequence[Self], rows: int, fill: Fill, device: Device) -> np.ndarray:
        first = alike[0]
        logits, step = np.empty((len(alike), rows, len(first.start)), first.dtype), first._rows_at_once
        for start in range(0, rows, step):
            block = np.arange(start, min(rows, start + step))
            fill(block, x := np.empty((len(block), first.encoder.width), first.dtype))
            logits[:, block] = [member.start + device.forest_logits(member.forest, x) for member in alike]
        return logits

    @property
    def _rows_at_once(self) -> int:
        return max(64, _ENCODED_AT_ONCE // self.encoder.width)

    def to_onnx(self, graph: Graph, x: Value) -> Value:
        forest = self.forest if self.rounds else Forest.of_stumps(1, len(self.start), 1)
        settings: dict[str, Any] = {"n_targets": forest.outputs, "base_values": self.start.tolist()}
        return graph("TreeEnsembleRegressor", x, domain="ai.onnx.ml", **settings, **_as_nodes(forest))

    @property
    def description(self) -> dict[str, Any]:
        return {"shape": self.grown.divides.shape}

    def arrays(self) -> dict[str, np.ndarray]:
        return self.grown.arrays() | {"start": self.start, "rounds": np.array(self.rounds)}

    @classmethod
    def restored(cls, encoder: Encoder, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        of_forest = dict(arrays)
        start, rounds = of_forest.pop("start"), int(of_forest.pop("rounds"))
        return cls(encoder, start, Forest(**of_forest), rounds)

    def in_float64(self) -> Self:
        """The trees still compare in float32, as they were grown."""
        return replace(self, start=self.start.astype(np.float64))


def _as_nodes(forest: Forest) -> dict[str, Any]:
    """ONNX's form. Node 0 is the root, and split i gives the node of the leaf that it divides children 2i+1, 2i+2."""
    divides, reads, thresholds, values = (array.reshape(forest.sizes.size, -1) for array in forest.arrays().values())
    sizes, (count, splits) = forest.sizes.reshape(-1, 1), divides.shape
    node_of_leaf = np.zeros((count, splits + 1), np.int64)
    inputs, left = np.zeros((2, count, 2 * splits + 1), np.int64)
    limits = np.zeros(left.shape)
    for split in range(splits):
        trees = np.flatnonzero(divides[:, split] != NO_LEAF)
        at = trees, node_of_leaf[trees, divides[trees, split]]
        inputs[at], limits[at], left[at] = reads[trees, split], thresholds[trees, split], 2 * split + 1
        node_of_leaf[trees, divides[trees, split]], node_of_leaf[trees, split + 1] = 2 * split + 1, 2 * split + 2
    nodes, leaves = (np.arange(2 * splits + 1) <= 2 * sizes).nonzero(), (np.arange(splits + 1) <= sizes).nonzero()
    attributes = {
        "nodes_treeids": nodes[0],
        "nodes_nodeids": nodes[1],
        "nodes_modes": np.where(left[nodes], "BRANCH_LEQ", "LEAF"),
        "nodes_featureids": inputs[nodes],
        "nodes_values": limits[nodes],
        "nodes_truenodeids": left[nodes],
        "nodes_falsenodeids": np.where(left[nodes], left[nodes] + 1, 0),
        "target_treeids": leaves[0],
        "target_nodeids": node_of_leaf[leaves],
        "target_ids": leaves[0] % forest.outputs,
        "target_weights": values[leaves],
    }
    return {name: array.tolist() for name, array in attributes.items()}
