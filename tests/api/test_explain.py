import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.inspection import permutation_importance

import dlx
from tests.helpers import cli, image_folder, read_json, screening

NOISE = [f"noise{number}" for number in range(8)]


def planted(rows=4000):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((rows, 10)), columns=["strong", "weak", *NOISE])
    frame["kind"] = rng.choice(["a", "b", "c"], rows)
    return frame.assign(y=3 * frame.strong + 3.5 * (frame.kind == "b") - frame.weak + rng.standard_normal(rows))


@pytest.mark.parametrize("settings", [{"data.bins": 4}, {"split.folds": 2}])
def test_planted_columns_come_in_order_and_noise_holds_zero(settings, no_plots):
    explained = dlx.explain(dlx.train({"data": {"path": planted(), "target": "y"}}, settings))
    assert [own.name for own in explained.columns[:3]] == ["strong", "kind", "weak"] and not explained.notes
    assert sum(own.interval[0] <= 0 <= own.interval[1] for own in explained.columns[3:]) >= 6
    strong, kind, weak, *_ = explained.effects
    assert np.polyfit(strong.values, strong.predictions, 1)[0] == pytest.approx(3, abs=0.3)
    assert kind.labels[0] == "b" and "falls" in weak.sentence and "rises" in strong.sentence


def test_it_agrees_with_scikit_learn(no_plots):
    frame = planted()
    run = dlx.train({"data": {"path": frame, "target": "y"}, "metric": {"name": "mae"}})
    model, dev = dlx.load(run), frame.iloc[np.load(run.run / "split.npz")["dev"]]

    def scoring(model, x, y):
        return -np.abs(model.predict(x) - y).mean()

    model.fit = scoring  # all that scikit-learn asks of an estimator here
    theirs = permutation_importance(model, dev.drop(columns="y"), dev.y, scoring=scoring, random_state=0)
    ours = {own.name: own.importance for own in dlx.explain(run).columns}
    np.testing.assert_allclose(
        [ours[name] for name in frame.columns[:-1]], theirs.importances_mean, rtol=0.1, atol=0.03
    )


def test_a_partial_leak_is_named_in_the_terminal_and_the_report():
    frame = screening(3000).rename(columns={"marker": "<b>[red]$x$"})
    dlx.train({"data": {"path": frame, "target": "result"}, "metric": {"name": "auc"}}, ["training.learning_rate=0.01"])
    assert "most of the model: '<b>[red]$x$'" in cli("explain").stdout
    (run,) = Path("runs").iterdir()
    assert read_json(run / "explanation.json")["columns"][0]["name"] == "<b>[red]$x$"
    page = (run / "report.html").read_text()
    assert "most of the model" in page and "<b>[red]" not in page and (run / "plots/effect-1.png").exists()
    assert not read_json(run / "run.json")["test_looks"]


def test_images_have_no_columns(no_plots):
    with pytest.raises(dlx.InputError, match="reads images"):
        dlx.explain(dlx.train({"data": {"path": image_folder("pictures")}}, ["training.epochs=1"]))


@pytest.mark.parametrize(
    ("curve", "ways"),
    [(np.abs, ["falls", "rises"]), (lambda x: np.sin(1.5 * np.pi * x), ["falls", "rises", "falls"])],
)
def test_a_sentence_follows_each_turn_of_an_effect(curve, ways, no_plots):
    x = np.random.default_rng(0).uniform(-1, 1, 1500)
    run = dlx.train({"data": {"path": {"x": x, "y": curve(x)}, "target": "y", "bins": 16}})
    assert re.findall("rises|falls", dlx.explain(run).effects[0].sentence) == ways
