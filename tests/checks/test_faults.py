from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dlx
from dlx.checks.faults.search import find_faults, sightings
from dlx.checks.faults.tally import Tally
from dlx.config.loading import load_config
from dlx.data.columns import Column
from dlx.experiment.experiment import prepare_in_memory

ROWS = 3000


def sound(rng):
    some = rng.random(ROWS) < 0.3
    columns = {
        "refund": some * rng.lognormal(4, 1, ROWS).round(2),
        "garage": ~some * rng.gamma(4, 120, ROWS).round(),
        "children": rng.poisson(1.5, ROWS),
        "visits": rng.negative_binomial(1, 0.1, ROWS),
        "stars": rng.choice([1, 2, 3, 4, 5], ROWS, p=[0.1, 0.05, 0.1, 0.25, 0.5]),
        "rating": (5 - rng.gamma(2, 0.18, ROWS)).clip(2.5).round(1),
        "sign": rng.choice([-1, 1], ROWS),
        "trend": rng.choice([-1, 0, 1], ROWS),
        "price": rng.lognormal(5, 1.5, ROWS).round() - 0.01,
        "profit": rng.normal(20, 30, ROWS).round(),
        "frost": rng.normal(8, 3, ROWS).round(),
        "percent": rng.integers(0, 100, ROWS),
        "hours": np.where(rng.random(ROWS) < 0.45, 40, rng.normal(40, 12, ROWS).round().clip(1)),
        "age": rng.integers(18, 80, ROWS),
        "height": rng.normal(170, 9, ROWS).round(1),
        "north": rng.uniform(10, 31, ROWS).round(5),
        "born": (np.datetime64("1950-01-01") + rng.integers(0, 15000, ROWS)).astype(str),
        "y": rng.lognormal(12, 0.5, ROWS).round(-2),
    }
    frame = pd.DataFrame(columns)
    return frame.astype(dict.fromkeys(frame.columns.drop("born"), float))


def experiment_on(frame, **data):
    return prepare_in_memory(load_config({"data": {"path": "-", "target": "y", **data}}), frame)


@pytest.mark.parametrize("rows", [60, 300, ROWS])
def test_sound_columns_raise_no_alarm(rows):
    for seed in range(3):
        assert not [fault.sentence for fault in find_faults(experiment_on(sound(np.random.default_rng(seed))[:rows]))]


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize(
    ("column", "broken", "kind", "mendable"),
    [
        ("age", lambda cells: 999, "stand-in", True),
        ("age", lambda cells: np.resize([98, 99], ROWS), "stand-in", True),
        ("age", lambda cells: 0, "stand-in", True),
        ("height", lambda cells: 0, "stand-in", True),
        ("visits", lambda cells: -1, "stand-in", True),
        ("profit", lambda cells: -999, "stand-in", True),
        ("born", lambda cells: "1900-01-01", "stand-in", True),
        ("age", lambda cells: cells.mean(), "fill", True),
        ("north", lambda cells: cells.median(), "fill", True),
        ("north", lambda cells: -cells, "sign", False),
        ("height", lambda cells: cells / 100, "units", False),
        ("height", lambda cells: (cells / 2.54).round(1), "units", False),
        ("rating", lambda cells: 6, "scale", True),
        ("y", lambda cells: cells.max(), "cap", False),
        ("y", lambda cells: -1, "stand-in", False),
    ],
)
def test_a_planted_fault_is_counted_outside_the_test_part(column, broken, kind, mendable, compact, monkeypatch):
    if compact:
        monkeypatch.setattr("dlx.data.loading.matrix._EXACT_CELLS", 100)
    frame, planted = sound(np.random.default_rng(0))[list({column: 0, "price": 0, "y": 0})], np.arange(ROWS) % 50 == 0
    frame[column] = np.where(planted, broken(frame[column]), frame[column])
    experiment = experiment_on(frame)
    (fault,) = find_faults(experiment)
    assert (fault.columns, fault.kind, bool(fault.missing)) == ([column], kind, mendable)
    assert fault.described.rows == pytest.approx(np.delete(planted, experiment.split.test).sum(), abs=1)
    if mendable:
        assert not find_faults(experiment, experiment.config.changed({"data.missing": fault.missing}))


def test_the_test_part_is_not_looked_at():
    experiment = experiment_on(sound(np.random.default_rng(0))[["age", "y"]])
    experiment.dataset.values[experiment.split.test[::4]] = 999
    assert not find_faults(experiment)


def test_init_names_the_columns_that_are_broken_in_the_same_rows():
    frame = sound(np.random.default_rng(0))[["age", "rating", "height", "y"]]
    frame.loc[::20, ["age", "rating"]] = frame[["age", "rating"]].mean().to_numpy()
    frame.rename(columns={"age": "age\nseed: 7"}).to_csv("people.csv", index=False)
    (fault,) = dlx.init("people.csv", "y").data_faults
    assert len(fault.columns) == 2 and "mean" in fault.sentence
    assert "filled in" in Path("people.yaml").read_text() and load_config("people.yaml").seed == 0


@given(
    st.lists(
        st.sampled_from([0, -1, 1, 5, 99, 999, -999, 0.5, 1e30, -1e-30, np.nan]) | st.floats(-50, 50), max_size=40
    ),
    st.integers(1, 40),
)
def test_no_column_trips_the_tests(values, repeats):
    cells = np.array(values, float).repeat(1 + np.arange(len(values)) * 7 % repeats)
    for kind in ("number", "date"):
        assert all(sighting.marks(cells).any() for sighting in sightings(Column("age", kind), Tally.of(cells)))
