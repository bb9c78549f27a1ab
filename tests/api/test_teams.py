"""Unlike networks, each on its own fold."""

import pickle
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dlx
from dlx.config.loading import load_config
from dlx.experiment.experiment import prepare
from dlx.store.run import Run
from dlx.training.callbacks import ShowProgress
from dlx.training.fit import fit
from tests.helpers import customers, exported_predictions, houses, screening

pytestmark = pytest.mark.usefixtures("no_plots")
VARIANTS = [
    {"data.bins": 8, "model.embedding": "bins", "training.optimizer": "muon"},
    {"model": {"embedding": "cosines", "activation": "silu"}},
    {"training.averaging": 2, "data.max_levels": 2},
]
TEAM = {"model.variants": VARIANTS, "split.folds": 3, "model.layers": [12], "training.epochs": 8}
TEAM |= {"training.learning_rate": 0.02, "training.batch_size": 32}


def team(frame, target, **changes):
    frame.to_csv("t.csv", index=False)
    changes = {key.replace("__", "."): value for key, value in changes.items()}
    return load_config({"data": {"path": "t.csv", "target": target}}, TEAM | changes)


def test_each_row_is_judged_by_the_one_member_that_did_not_train_on_it_and_groups_stay_whole():
    experiment = prepare(team(customers(300).assign(family=np.arange(300) // 5), "churned", split__group="family"))
    fitted, test = fit(experiment.config, experiment.dataset, experiment.split), set(experiment.split.test)
    judged = [set(own.meter.dev_rows) for own in fitted.networks.learners]
    assert sum(map(len, judged)) == len(set.union(*judged)) == 300 - len(test)
    for learner, dev in zip(fitted.networks.learners, judged, strict=True):
        assert set(learner.train_rows) == set(range(300)) - dev - test
        assert not {row // 5 for row in dev} & {row // 5 for row in learner.train_rows}


def test_folds_are_not_used_across_time_or_with_a_separate_dev_file():
    customers(80, seed=1).to_csv("dev.csv", index=False)
    for change in ({"split__time": "joined"}, {"data__dev_path": "dev.csv"}):
        run = dlx.train(team(customers(200), "churned", **change))
        assert (run.folds, run.members) == (1, 3) and any("split.folds is not used" in own for own in run.warnings)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"split.folds": 4}, "model.variants lists 3"),
        ({"model.ensemble": 2}, "model.variants lists 3"),
        ({"model.variants": [{"data.drop": ["age"]}], "split.folds": 1}, "which all members share"),
        ({"model.variants": [{"training.epoch": 3}], "split.folds": 1}, "training.epochs"),
        ({"model.variants": [{"training.epochs": 0}], "split.folds": 1}, "number 1: training.epochs"),
    ],
)
def test_members_that_conflict_are_refused(change, message):
    with pytest.raises(dlx.InputError, match=message):
        load_config(team(customers(20), "churned"), change)


def test_an_override_holds_for_every_member():
    config = load_config(team(customers(20), "churned"), ["training.optimizer=sgd"])
    assert [own.training.optimizer for own in config.member_configs] == ["sgd"] * 3
    assert config.member(0).model.embedding == "bins"


@pytest.mark.parametrize(("frame", "target"), [(customers(400), "churned"), (houses(400), "price")])
def test_every_command_works_on_a_team(frame, target):
    config = team(frame, target)
    run, new = dlx.train(config), frame[:50].drop(columns=[target, "joined"], errors="ignore")
    assert dlx.evaluate(run).error < 0.7 * run.baselines.constant.error
    assert dlx.explain(run).columns[0].name in ("age", "area")
    assert [check.passed for check in dlx.gradcheck(config).checks] == [True] * 3
    assert dlx.diagnose(run, jobs=1).remedies and len(dlx.curve(run, repeats=1, jobs=1).points) > 2
    assert dlx.sweep(config, ["training.learning_rate=1e-6,0.02"], jobs=1).best.change == {
        "training.learning_rate": 0.02
    }
    assert dlx.train(config, {"model.weights": run.run, "training.epochs": 1}).dev.error <= 1.1 * run.dev.error

    plain = dlx.train(config, {"data.drop": ["joined"]} if "joined" in frame else {})
    new = new.astype({"member": str}) if "member" in new else new
    for exported in exported_predictions(plain, new):
        expected = dlx.predict(plain, new).prediction
        assert list(exported) == (list(expected) if target == "churned" else pytest.approx(expected, rel=1e-4))


def test_an_interrupted_team_resumes_to_the_same_model(monkeypatch):
    config = team(customers(300), "churned")
    whole, measured = dlx.train(config), ShowProgress.measured

    def interrupted(self, fitted):
        measured(self, fitted)
        if fitted.rounds == 3:
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch, pytest.raises(dlx.Interrupted):
        patch.setattr(ShowProgress, "measured", interrupted)
        dlx.train(config, out="cut")
    dlx.resume("cut")
    for ours, theirs in zip(Run(Path("cut")).model().members, Run(whole.run).model().members, strict=True):
        np.testing.assert_array_equal(ours.theta, theirs.theta)


def test_out_of_fold_figures_are_not_ranked_against_an_ensembles_own():
    config = team(customers(300), "churned")
    compared = dlx.compare(dlx.train(config), dlx.train(config, ["split.folds=1"]))
    assert compared.runs[1].gain is None and "cannot be ranked" in compared.sentences[0]


def test_the_averaged_model_is_calibrated_and_its_threshold_holds_on_new_rows():
    metric = {"name": "recall_at_precision", "min_precision": 0.6}
    run, new = dlx.train(team(screening(6000, rare=0.15), "result", metric=metric)), screening(20_000, 1, 0.15)
    predicted, ill = dlx.predict(run, new), (new.result == "cancer").to_numpy()
    by_bin = pd.DataFrame({"stated": predicted.probabilities[:, 0], "ill": ill}).groupby(
        predicted.probabilities[:, 0] // 0.2
    )
    assert (by_bin.stated.mean() - by_bin.ill.mean()).abs().max() < 0.07
    assert ill[predicted.prediction == "cancer"].mean() == pytest.approx(0.62, abs=0.05)


def test_a_result_shows_as_a_few_lines():
    run = dlx.train(team(customers(100), "churned"), out="<b>run")
    assert len(repr(run)) < 500 and run.judged_by.show(run.dev.expected_error) in repr(run)
    assert "&lt;b&gt;run" in run._repr_html_() and pickle.loads(pickle.dumps(run)) == run
