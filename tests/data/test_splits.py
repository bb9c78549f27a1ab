import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dlx
from dlx.config import sections
from dlx.config.loading import load_config
from dlx.data.splitting import splits
from dlx.experiment.experiment import prepare
from dlx.store.run import Run
from tests.helpers import customers


def experiment(frame, **settings):
    frame.to_csv("t.csv", index=False)
    return prepare(
        load_config(
            {"data": {"path": "t.csv", "target": frame.columns[-1]}},
            {k.replace("__", "."): v for k, v in settings.items()},
        )
    )


def parts(split):
    return split.train, split.train_dev, split.dev, split.test


@given(st.lists(st.integers(1, 60), min_size=1, max_size=6), st.integers(0, 9))
def test_parts_are_disjoint_complete_and_stratified(sizes, seed):
    y = np.repeat(list("abcdefg"[: len(sizes) + 1]), [40, *sizes])
    split = experiment(pd.DataFrame({"x": np.arange(len(y)), "y": y}), split__seed=seed).split
    assert sorted(np.concatenate(parts(split))) == list(range(len(y)))
    assert abs(len(split.train) - 0.6 * len(y)) <= 1
    for label in set(y):
        assert (y[split.train] == label).any()
        assert abs((y[split.dev] == label).sum() - 0.2 * (y == label).sum()) < 2.5


def test_only_the_split_seed_moves_rows():
    trains = [
        list(experiment(customers(100), **settings).split.train) for settings in ({}, {"seed": 1}, {"split__seed": 1})
    ]
    assert trains[0] == trains[1] != trains[2]


@pytest.mark.parametrize(
    ("rows", "ratios"), [(1000, [0.6, 0.2, 0.2]), (10**6, [0.98, 0.01, 0.01]), (10**8, [0.995, 0.004, 0.001])]
)
def test_ratios_follow_the_size(rows, ratios):
    assert splits.resolve_shares(sections.Split(), rows, []) == (ratios, 0)


def test_a_lone_row_trains_with_a_warning():
    frame = customers(50)
    frame.loc[7, "churned"] = "maybe"
    found = experiment(frame, split__ratios=[0.7, 0.3])
    assert 7 in found.split.train and "maybe" in found.dataset.warnings[0] and len(found.split.test) == 0


def test_identical_rows_stay_together_unless_repeats_are_natural():
    assert all(
        len({row % 100 for row in rows}) * 3 == len(rows)
        for rows in parts(experiment(pd.concat([customers(100)] * 3)).split)
    )
    few = customers(300)[["plan", "member", "churned"]]
    split = experiment(few).split
    assert len(few.iloc[split.dev, :2].drop_duplicates()) == len(few.iloc[split.train, :2].drop_duplicates()) == 6


def test_groups_stay_whole_in_parts_halves_and_folds():
    frame = customers(300)
    found = experiment(frame, split__group="age", split__train_dev=0.2)
    split = found.split
    assert "age" not in [column.name for column in found.dataset.inputs.columns]
    pieces = [split.train, split.train_dev, split.test, split.dev[split.halves()], split.dev[~split.halves()]]
    assert sum(frame.age[rows].nunique() for rows in pieces) == frame.age.nunique()
    for fold in splits.folds(found.dataset, split, 4, 0):
        assert not set(frame.age[fold.train]) & set(frame.age[fold.dev]) and not set(fold.dev) & set(split.test)


def test_time_runs_forward_through_parts_and_folds():
    frame = customers(300)
    found = experiment(frame, split__time="joined")
    train, train_dev, dev, test = (frame.joined[rows] for rows in parts(found.split))
    assert max(train.max(), train_dev.max()) < dev.min() and dev.max() < test.min() and len(train_dev) == 18
    assert all(
        frame.joined[fold.train].max() < frame.joined[fold.dev].min()
        for fold in splits.folds(found.dataset, found.split, 4, 0)
    )


def test_a_supplied_dev_set_brings_train_dev_and_no_test():
    customers(40, 1).to_csv("dev.csv", index=False)
    assert list(map(len, parts(experiment(customers(100), data__dev_path="dev.csv").split))) == [90, 10, 40, 0]


def test_subsets_are_nested_and_stratified():
    found = experiment(customers(500))
    small, large = (splits.subset(found.dataset, found.split, size, 3).train for size in (40, 160))
    assert set(small) < set(large) < set(found.split.train)
    assert found.dataset.y[small].mean() == pytest.approx(found.dataset.y.mean(), abs=0.04)


def part_of(frame, **settings):
    """Each row's part, by the frame's index."""
    numbers = np.full(len(frame), -1)
    for number, rows in enumerate(parts(experiment(frame, **settings).split)):
        numbers[rows] = number
    return pd.Series(numbers, frame.index)


def kinds_of_table(name):
    frame = customers(1200)
    if name == "few values":
        return frame[["plan", "member", "region", "churned"]]
    if name == "many classes":
        return frame.assign(churned=[f"c{number}" for number in np.random.default_rng(0).integers(60, size=1200)])
    if name == "twins":
        return pd.concat([frame[:600]] * 2, ignore_index=True)
    return frame.drop(columns="churned").assign(y=frame.age + np.arange(1200) / 7) if name == "numbers" else frame


@pytest.mark.parametrize("name", ["classes", "numbers", "few values", "many classes", "twins"])
def test_small_edits_move_few_other_rows(name):
    frame = kinds_of_table(name)
    before, edited = part_of(frame), frame.sample(12, random_state=0).index
    relabelled = frame.copy()
    relabelled.iloc[edited, -1] = np.roll(frame.iloc[edited, -1], 1)
    edits = {
        "deleted": frame.drop(edited),
        "added": pd.concat([frame.loc[edited].set_axis(range(-12, 0)).replace({"plan": {"Plus": "Basic"}}), frame]),
        "relabelled": relabelled,
        "sorted": frame.sort_values(["plan", "region"], kind="stable"),
        "columns turned": frame[[*frame.columns[-2::-1], frame.columns[-1]]],
    }
    others = frame.index.difference(edited)
    for edit, table in edits.items():
        assert (part_of(table)[others] != before[others]).mean() <= 0.02, edit


def test_which_columns_are_used_moves_nothing_and_rows_alike_but_for_an_id_stay_together():
    twice = pd.concat([customers(300)] * 2, ignore_index=True)
    twice.insert(0, "id", range(600))
    twice.insert(0, "ticket", [f"T-{number}" for number in range(600)])
    usual = part_of(twice)
    assert list(usual[:300]) == list(usual[300:])
    for settings in (
        {"drop": ["id", "ticket"]},
        {"drop": ["joined", "spend", "plan"]},
        {"categorical": ["age", "joined"]},
    ):
        assert part_of(twice, **{f"data__{key}": value for key, value in settings.items()}).equals(usual)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("block", [60, 1500])
def test_a_common_row_leaves_the_parts_their_sizes_and_class_shares(block, seed):
    frame = customers(3500).assign(churned=lambda own: np.where(own.age > 76, "yes", "no"))
    common = frame[frame.churned == ("no" if block > 100 else "yes")].head(1)
    frame = pd.concat([frame, *[common] * block], ignore_index=True)
    part, rare = part_of(frame, split__seed=seed), frame.churned == "yes"
    for number, share in ((0, 0.6), (2, 0.2), (3, 0.2)):
        assert (part == number).mean() == pytest.approx(share, abs=0.02)
        assert rare[part == number].mean() == pytest.approx(rare.mean(), rel=0.2)


def test_the_same_table_in_any_format_gets_the_same_split():
    frame = customers(200).rename(columns={"churned": "y"})
    typed = frame.assign(joined=pd.to_datetime(frame.joined))
    typed.to_parquet("t.parquet")
    typed.to_excel("t.xlsx", index=False)
    typed.to_csv("german.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    digests = {
        prepare(load_config({"data": {"path": name, "target": "y", "drop": drop}})).split.digest
        for name in ("t.parquet", "t.xlsx", "german.csv")
        for drop in ([], ["joined", "spend"])
    }
    assert digests == {experiment(frame).split.digest}


@pytest.mark.parametrize("name", ["classes", "few values"])
def test_like_keeps_the_parts_of_known_rows_through_large_edits(name, no_plots):
    frame = kinds_of_table(name)
    old = frame[:700]
    old.to_csv("old.csv", index=False)
    run = dlx.train({"data": {"path": "old.csv", "target": "churned"}, "split": {"seed": 9}}, ["training.epochs=1"]).run
    before = part_of(old, split__seed=9)
    grown = pd.concat([frame[700:], frame[100:700]])
    grown.insert(0, "new column", np.arange(len(grown)) % 7)
    after = part_of(grown, split__like=str(run))
    assert after[range(100, 700)].equals(before[100:]) and set(after[range(700, 1200)]) == {0, 2, 3}
    assert part_of(old.drop(columns="plan"), split__like=str(run)).equals(before)
    frame[:5].to_csv("old.csv", index=False)
    with pytest.raises(dlx.InputError, match="cannot be recognised"):
        part_of(old.drop(columns="plan"), split__like=str(run))


def test_a_run_outlives_the_one_whose_split_it_took():
    first = dlx.train("builtin:moons", ["training.epochs=1"])
    second = dlx.train("builtin:moons", ["training.epochs=1", f"split.like={first.run}"])
    shutil.rmtree(first.run)
    assert dlx.evaluate(second).rows == len(Run(second.run).split().test) > 0
    assert dlx.curve(second, sizes=[0.5, 1], repeats=1, jobs=1).run == second.run
    third = dlx.train(dlx.diagnose(second, jobs=1).next_config, ["training.epochs=1"])
    assert Run(third.run).split().digest == Run(second.run).split().digest
