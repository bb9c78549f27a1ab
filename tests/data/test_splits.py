import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlx.config import schema
from dlx.config.loading import load_config
from dlx.data import splits
from dlx.experiment.experiment import prepare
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
    assert splits.resolve_shares(schema.Split(), rows, []) == (ratios, 0)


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
