"""The members that one config trains, seen as one model. Usually there is just one."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...data.feed import Feed
from ...engine.devices import device_named
from ...engine.member import Member, Plan
from ...engine.predictor import Predictor
from ...engine.stopping import Record
from ...model import Calibration, Model

_BLOCK_LOGITS = 2**20


@dataclass(eq=False)
class Ensemble:
    members: list[Member]
    feed: Feed

    @property
    def plan(self) -> Plan:
        return self.members[0].plan

    @property
    def records(self) -> list[Record]:
        return [member.state.record for member in self.members]

    @property
    def diverged(self) -> bool:
        return any(record.status == "diverged" for record in self.records)

    @property
    def epochs(self) -> int:
        return max(member.state.epoch for member in self.members)

    @property
    def best_epoch(self) -> int:
        """The middle member's."""
        return sorted(record.kept_epoch for record in self.records)[len(self.members) // 2]

    @property
    def thetas(self) -> np.ndarray:
        return np.array([record.kept_theta for record in self.records])

    def model(self, calibration: Calibration) -> Model:
        layout, thetas = self.plan.layout.folded(self.thetas)
        return Model(self.feed.encoder, self.feed.target, layout, self.plan.objective.loss, thetas, calibration)

    def logits(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([logits for _, logits in self._blocks(rows, self.thetas)])

    def score(self, rows: np.ndarray, last: bool = False) -> tuple[float, np.ndarray]:
        """The loss, and each row's error, at the kept weights or the `last`."""
        blocks = self._blocks(rows, np.array([member.state.theta for member in self.members]) if last else self.thetas)
        losses, errors = zip(*(self.score_logits(logits, block) for block, logits in blocks), strict=True)
        return float(np.average(losses, weights=list(map(len, errors)))), np.concatenate(errors)

    def score_logits(self, logits: np.ndarray, rows: np.ndarray) -> tuple[float, np.ndarray]:
        """As `score`, with errors in the target's own units."""
        y, weights = self.feed.y[rows], self.members[0].class_weights
        losses, errors = self.plan.objective.score(logits.astype(np.float64), y)
        return float(np.mean(losses if weights is None else losses * weights[y])), errors * self.feed.target.scale**2

    def held_out_errors(self) -> np.ndarray:
        """Each dev row's error, at the epoch that the other half of dev chose."""
        logits = [record.held_out_logits for record in self.records if record.held_out_logits is not None]
        return self.score_logits(self.plan.objective.average(logits), self.members[0].dev_rows)[1]

    def constant_score(self, rows: np.ndarray) -> tuple[float, np.ndarray]:
        """Of always giving the training rows' class shares, or their mean."""
        objective, y = self.plan.objective, self.feed.y[self.members[0].train_rows]
        if not objective.classes:
            return self.score_logits(np.full((len(rows), 1), y.mean()), rows)
        counts = np.bincount(y, minlength=objective.classes) + 1e-3
        weights = self.members[0].class_weights
        shares = counts if weights is None else counts * weights
        logits = np.log(shares if objective.classes > 2 else shares[1:] / shares[0])
        loss = self.score_logits(np.tile(logits, (len(rows), 1)), rows)[0]
        return loss, (self.feed.y[rows] != counts.argmax()).astype(np.float64)

    def _blocks(self, rows: np.ndarray, thetas: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        plan, device = self.plan, device_named(self.plan.device)
        blocks = np.array_split(rows, -(-len(rows) * len(self.members) * plan.objective.outputs // _BLOCK_LOGITS))
        predictor = Predictor(plan.layout, np.dtype(plan.dtype), len(blocks[0]), device)
        thetas = device.xp.asarray(thetas)
        for block in blocks:
            yield block, plan.objective.average(list(predictor.logits(thetas, block, self.feed.fill)))
