"""Remedies are judged on whole teams, trees are one of them, and `tune` uses the time that is left."""

import numpy as np
import pandas as pd
import pytest

import dlx
from dlx.config.loading import load_config
from dlx.diagnosis.enlarging import with_more_members
from dlx.experiment.experiment import prepare
from dlx.search.runner import Trials, Workers
from dlx.search.whole_model import remedies_judge

pytestmark = pytest.mark.usefixtures("no_plots")


def table(rows, of_x):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(-1, 1, (rows, 2)), columns=["a", "b"])
    frame.assign(y=of_x(frame.a) + rng.normal(0, 0.3, rows)).to_csv("table.csv", index=False)
    return {"data": {"path": "table.csv", "target": "y"}}


def test_a_team_on_folds_is_judged_by_its_average_on_rows_that_no_member_saw():
    noisy = {"model.layers": [32], "model.init_gain": 2.0, "training.epochs": 1, "split.folds": 8}
    config = load_config(table(1500, np.sin), noisy)
    run = dlx.train(config)
    with Trials(prepare(config), Workers(jobs=1)) as trials:
        judge = remedies_judge(trials)
        (scored,) = judge.score_all([config], 1, "")
    assert not any(np.isin(split.dev, split.train).any() for split in judge.splits)
    on_test = dlx.evaluate(run).score
    assert abs(scored.score - on_test) < abs(run.dev.score - on_test) / 2


def test_trees_are_a_remedy_where_no_network_finds_the_steps():
    settings = {"model.layers": [8], "training.epochs": 8, "training.learning_rate": 0.01}
    run = dlx.train(table(2000, lambda a: np.random.default_rng(1).normal(size=80)[(40 * a).astype(int)]), settings)
    found = dlx.diagnose(run, jobs=1)
    (trees,) = (remedy for remedy in found.remedies if remedy.change == {"model.trees": True})
    assert trees.helps and trees.after < 0.7 * trees.before
    assert load_config(found.next_config).model.trees is True


def test_a_plateau_says_what_it_ruled_out():
    found = dlx.diagnose(dlx.train(table(5000, np.sign), {"model.trees": "only"}), jobs=1)
    assert found.verdict == "plateau" and "trees" in found.sentence and "derived inputs" in found.sentence
    assert {key for remedy in found.remedies for key in remedy.change} == {"model.trees", "model.ensemble"}


def test_more_members_give_each_fold_another_variant():
    variants = [{"model.layers": [size]} for size in (4, 5, 6)]
    config = load_config({"data": {"path": "x.csv"}, "split": {"folds": 3}, "model": {"variants": variants}})
    assert with_more_members(config, 1.9) is config
    larger = with_more_members(config, 2.5)
    assert [member.model.layers[0] for member in larger.member_configs] == [4, 5, 6, 5, 6, 4]
