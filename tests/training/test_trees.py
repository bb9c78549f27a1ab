"""Boosted trees as members, against LightGBM's own predictions and through every verb."""

import json
import signal
import subprocess
import sys
from unittest.mock import Mock

import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import pytest

import dlx
from dlx.engine.devices import processor
from dlx.engine.objectives import LinearOutput, SigmoidOutput, SoftmaxOutputs
from dlx.errors import InputError, Interrupted
from dlx.store.run import Run
from dlx.tasks.regression import Regression
from dlx.training.boosting import Booster, Boosting
from dlx.training.shares import fitted_shares
from dlx.training.teams.trees import TreeTeam

pytestmark = pytest.mark.usefixtures("no_plots")


def steps(rows=400, classes=0, seed=0):
    """Sharp thresholds, which suit trees, with a category and some empty cells."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.normal(size=rows), "b": rng.normal(size=rows), "town": rng.choice([*"pqr"], rows)})
    y = 3 * (np.sin(4 * frame.a) > 0) + (frame.town == "p") + rng.normal(0, 0.2, rows)
    frame.loc[::9, "b"] = np.nan
    return frame.assign(y=pd.qcut(y, classes, labels=[*"uvw"][:classes]).astype(str) if classes else y)


def trained(frame, *settings, name="run"):
    config = {"name": name, "data": {"path": frame, "target": "y"}, "model": {"trees": True, "layers": [8]}}
    return dlx.train(config, ["training.epochs=4", *settings])


@pytest.mark.parametrize(
    "objective",
    [
        LinearOutput("squared_error"),
        LinearOutput("absolute_error"),
        SigmoidOutput("cross_entropy", 2),
        SoftmaxOutputs("cross_entropy", 3),
    ],
)
def test_a_forest_predicts_as_lightgbm_does(objective):
    rng = np.random.default_rng(0)
    x = rng.integers(-20, 20, (1500, 6)).astype(np.float32) / 7
    y = np.digitize(x[:, 0] * x[:, 1] + rng.normal(size=len(x)), [0, 2][: 1 + (objective.outputs > 1)])
    settings, start = Boosting(600, 6, objective.outputs).settings(objective), np.zeros(objective.outputs)
    booster = Booster(x[:600:2], y[:600:2], None, start, settings)
    ours = booster.grow(7).logits(x) + processor().forest_logits(booster.grow(8), x)
    rows = lightgbm.Dataset(x[:600:2], y[:600:2], params=settings)
    theirs = lightgbm.train(settings | {"boost_from_average": False}, rows, 15).predict(
        x, raw_score=True, num_threads=1
    )
    np.testing.assert_allclose(ours, theirs.reshape(ours.shape), atol=1e-5)


def test_shares_lean_toward_equal_but_give_a_far_worse_kind_nothing():
    rng, task = np.random.default_rng(0), Regression("y", loss="squared_error")
    y = rng.normal(size=5000)
    first, second = y[:, None] + rng.normal(size=(2, len(y), 1))
    assert fitted_shares(task, [first, y[:, None] + 2 * (second - y[:, None])], y, None) == [0.8, 0.2]  # 1/variance
    assert fitted_shares(task, [first, 30 * second], y, None) == [1, 0]
    shared = 10 * rng.normal(size=(len(y), 1))
    assert fitted_shares(task, [(shared + first)[:50], (shared + second)[:50]], y[:50], None)[0] in (0.4, 0.5, 0.6)


@pytest.mark.parametrize(("classes", "settings"), [(0, ["split.folds=2"]), (2, []), (3, ["model.trees=only"])])
def test_they_win_on_steps_and_both_exports_agree(classes, settings):
    run, new = trained(steps(classes=classes), *settings), steps(200, classes, seed=1).drop(columns="y")
    kinds = json.loads((run.run / "metrics.json").read_text())["kinds"]
    assert kinds["trees"]["weight"] >= 0.8 and sum(kind["weight"] for kind in kinds.values()) == pytest.approx(1)
    assert kinds["trees"]["score"] < run.baselines.linear.score / 2

    model = dlx.load(run)
    wanted = model.predict_proba(new) if classes else model.predict(new)
    session = onnxruntime.InferenceSession(dlx.export(run, "onnx", "model.onnx").output)
    cells = {name: new[name].to_numpy(object if name == "town" else float) for name in new}
    np.testing.assert_allclose(session.run(None, cells)[-1], wanted, atol=1e-4)

    dlx.export(run, "numpy", "exported")
    new.to_json("new.json", orient="records")
    script = "import sys; sys.modules.update(lightgbm=None, scipy=None, dlx=None); import exported, json, numpy; "
    script += f"numpy.save('out', exported.predict{'_proba' * bool(classes)}(json.load(open('new.json'))))"
    subprocess.run([sys.executable, "-c", script], check=True)
    np.testing.assert_allclose(np.load("out.npy"), wanted, atol=1e-5)


def test_each_kind_scores_as_it_does_alone():
    frame = steps()
    both, trees, networks = (trained(frame, f"model.trees={it}", name=it) for it in ("true", "only", "false"))
    assert both.kinds["trees"].score == pytest.approx(trees.dev.honest.score)
    assert both.kinds["networks"].score == pytest.approx(networks.dev.honest.score)
    assert not networks.kinds and "1 network and 1 forest" in both.headline


def test_the_other_verbs_work_with_trees_alone():
    run, new = trained(steps(600), "model.trees=only", "split.folds=2", "model.ensemble=4"), steps(1000, seed=1)
    explained = dlx.explain(run)
    assert explained.columns[0].name == "a" and explained.score == pytest.approx(run.dev.honest.score, rel=1e-4)
    low, high = dlx.load(run).predict_range(new)
    assert 0.85 < np.mean((low <= new.y) & (new.y <= high)) < 0.96
    refitted = Run(dlx.refit(run).run).model()
    assert [member.rounds for member in refitted.members] == run.kept_rounds
    with pytest.raises(InputError, match="has only trees"):
        trained(steps(600), f"model.weights={run.run}", name="warm")
    with pytest.raises(InputError, match="trees have no backprop"):
        dlx.gradcheck(run.run / "config.yaml")


def test_gradcheck_says_that_it_skips_them():
    checked = dlx.gradcheck({"data": {"path": steps(), "target": "y"}, "model": {"trees": True, "layers": [4]}})
    assert checked.passed and "trees are skipped" in checked.skipped


def test_a_split_by_time_keeps_the_shares_that_dev_chose():
    run = Run(trained(steps().assign(day=np.arange(400)), "split.time=day").run)
    assert run.model().weights == run.dev_model().weights
    assert run.model().members[-1].rounds >= run.dev_model().members[-1].rounds > 0


def test_resuming_among_the_trees_gives_the_same_model(monkeypatch):
    frame, record = steps(), TreeTeam._record
    whole = trained(frame, name="whole")

    def interrupting(team, *arguments):
        record(team, *arguments)
        if team.rounds == 20:
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patched, pytest.raises(Interrupted):
        patched.setattr(TreeTeam, "_record", interrupting)
        trained(frame, name="cut")
    (cut,) = whole.run.parent.glob("*cut*")
    assert Run(cut).model().members[-1].rounds == 20
    np.testing.assert_array_equal(dlx.load(dlx.resume(cut)).predict(frame), dlx.load(whole).predict(frame))


def test_rows_of_no_weight_and_inputs_that_never_vary_teach_nothing():
    frame = steps().assign(w=np.arange(400) % 2)
    frame.loc[frame.w == 0, "y"] = 1000
    assert trained(frame, "data.weight=w", "model.trees=only").dev.score < 1
    flat = trained(steps().assign(a=1.0, b=np.arange(400) == 7, town="p"), "model.trees=only", name="flat")
    assert flat.dev.score == pytest.approx(flat.baselines.constant.score, rel=0.01)


def test_lightgbm_is_imported_only_to_fit():
    steps().to_csv("new.csv", index=False)
    script = (
        f"import dlx, sys; dlx.predict({str(trained(steps()).run)!r}, 'new.csv'); sys.exit('lightgbm' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_system_without_openmp_gets_a_clear_error(monkeypatch):
    monkeypatch.setattr("dlx.training.boosting.importlib", Mock(import_module=Mock(side_effect=OSError)))
    with pytest.raises(InputError, match=r"libgomp1.*model\.trees=false"):
        trained(steps())
