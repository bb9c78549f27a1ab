"""A kind of member that dlx has never seen, added as docs/architecture.md says: one member, and one team."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import dlx
from dlx.model.members import MEMBERS
from dlx.model.members.member import Member
from dlx.store.run import Run
from dlx.training.teams import TEAMS
from dlx.training.teams.team import DevLogits, Team
from tests.helpers import houses

pytestmark = pytest.mark.usefixtures("no_plots")


@dataclass(frozen=True, eq=False)
class Plane(Member):
    kind, cost, dtype = "plane", 1, np.dtype(np.float32)

    slopes: np.ndarray

    @classmethod
    def logits_of(cls, alike, rows, fill, device):
        fill(np.arange(rows), x := np.empty((rows, alike[0].encoder.width), cls.dtype))
        return np.array([x @ member.slopes for member in alike])

    def to_onnx(self, graph, x):
        return x @ self.slopes

    @property
    def description(self):
        return {}

    def arrays(self):
        return {"slopes": self.slopes}

    @classmethod
    def restored(cls, encoder, description, arrays):
        return cls(encoder, arrays["slopes"])


class Planes(Team):
    kind, parameters, progress, feeds = "planes", 0, (1, 1), ()

    def __init__(self, assignment):
        super().__init__(assignment)
        self.turns = [assignment.split.turn(fold) for fold in range(assignment.split.folds)]
        of_member, config = assignment.feeds.of_member, assignment.config
        self.feeds = [of_member(fold, config, turn, assignment.task) for fold, turn in enumerate(self.turns)]
        self.slopes = None

    @classmethod
    def wanted_by(cls, config):
        return config.name == "both"

    @classmethod
    def planned_rounds(cls, config):
        return [1] * config.members

    @classmethod
    def rough_seconds(cls, config, dataset, split, epochs):
        return 0.0

    @classmethod
    def train(cls, teams, followers):
        for team in teams:
            pairs = zip(team.feeds, team.turns, strict=True)
            team.slopes = [
                np.linalg.lstsq(feed.inputs(turn.train), feed.y[turn.train, None])[0] for feed, turn in pairs
            ]

    @property
    def size(self):
        return len(self.turns)

    @property
    def status(self):
        return "running" if self.slopes is None else "finished"

    def progress_note(self):
        return ""

    def dev_logits(self):
        return [DevLogits(*self.logits([fold] * 3, turn.dev)) for fold, turn in enumerate(self.turns)]

    def logits(self, members, rows, last=False):
        return [self.feeds[index].inputs(rows) @ self.slopes[index] for index in members]

    def members(self):
        return [Plane(feed.encoder, slopes) for feed, slopes in zip(self.feeds, self.slopes, strict=True)]

    def saved(self):
        return {}

    def restore(self, saved):
        pass


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(MEMBERS, Plane.kind, Plane)
    monkeypatch.setattr("dlx.training.fit.TEAMS", [*TEAMS, Planes])


def trained(frame, name, **settings):
    return dlx.train({"name": name, "data": {"path": frame, "target": "price"}, **settings}, ["training.epochs=5"])


def test_it_is_averaged_saved_and_exported():
    import onnxruntime
    from sklearn.linear_model import LinearRegression

    frame = houses(300)
    alone, both = trained(frame, "alone"), trained(frame, "both")
    x, train = pd.get_dummies(frame.drop(columns="price")), Run(both.run).split().train
    plane = LinearRegression().fit(x.iloc[train], frame.price.iloc[train]).predict(x)
    wanted = np.average([dlx.load(alone).predict(frame), plane], axis=0, weights=dlx.load(both).model.weights)
    np.testing.assert_allclose(dlx.load(both).predict(frame), wanted, rtol=1e-4)

    dev = Run(both.run).split().dev
    assert both.members == 2 and both.dev.error == pytest.approx(
        np.sqrt(np.mean((wanted - frame.price)[dev] ** 2)), rel=1e-4
    )
    session = onnxruntime.InferenceSession(dlx.export(both, "onnx", "both.onnx").output)
    cells = {name: frame[name].to_numpy(object if name == "district" else float) for name in frame.columns[:-1]}
    np.testing.assert_allclose(session.run(None, cells)[0], wanted, rtol=1e-4)


def test_on_folds_each_row_is_explained_by_the_members_that_it_was_scored_by():
    run = trained(houses(300), "both", split={"folds": 3})
    explained = dlx.explain(run)
    assert run.members == 6 and explained.score == pytest.approx(run.dev.honest.score, rel=1e-4)
    assert explained.columns[0].name == "area"
