"""Whatever the config or the table, dlx either trains or says clearly why not. Ordinary ones train."""

import re
import shutil
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dlx
from dlx.config.config import setting_keys
from dlx.config.loading import load_config
from dlx.store.run import Run
from tests.helpers import customers

pytestmark = pytest.mark.usefixtures("no_plots")
WORDS = ["auto", "full", "none", "balanced", "robust", "cosine", "step", "sgd", "momentum", "tanh", "gelu", "zeros"]
WORDS += ["normal", "error", "float64", "regression", "age", "plan", "3:1"]
SCALARS = st.sampled_from([None, True, -1, 0, 1, 2, 3, 1e-30, 0.01, 0.5, 0.999, 1e20, "", *WORDS])
VALUES = SCALARS | st.lists(SCALARS, max_size=3) | st.dictionaries(st.sampled_from(["yes", "x"]), SCALARS, max_size=1)
KINDS = [
    st.integers(-3, 3).map(str),
    st.floats(allow_nan=False).map(repr),
    st.floats(-9, 9).map(repr),
    st.sampled_from(["a", "B", "b ", "<i>", "=1"]),
    st.dates().map(str),
    st.sampled_from(["", "NA", "1,5", '"1,234"', "007", '"', "01/02/2020", "1e999", "5%", "\0"]),
]


@settings(max_examples=300)
@given(st.dictionaries(st.sampled_from(setting_keys()), VALUES, min_size=1, max_size=2))
def test_any_config(changes):
    customers(40).to_csv("t.csv", index=False)
    out, base = Path("run"), {"data": {"path": "t.csv", "target": "churned"}, "training": {"epochs": 2}}
    shutil.rmtree(out, ignore_errors=True)
    try:
        result = dlx.train(base, changes, out=out)
    except dlx.DivergedError:
        assert Run(out).record.status == "diverged"
        return
    except dlx.InputError as error:
        culprits = [*changes, *map(str, changes.values()), "t.csv"]
        assert any(culprit in str(error) for culprit in culprits) or re.search(r"[a-z]+\.[a-z_]+", str(error)), error
        assert not out.exists()
        return
    asked, stored = load_config(base, changes), Run(out).config()
    for key in changes:
        assert stored.get(key) == asked.get(key) or asked.get(key) == "auto", key
    # The score that it reports is that of the model that it saved.
    run, frame = Run(out), pd.read_csv("t.csv")
    dev, target = run.split().dev, stored.data.target
    if result.folds == 1:
        predicted, truth = dlx.predict(run.path, "t.csv").prediction[dev], frame[target].to_numpy()[dev]
        error = (
            np.mean(predicted != truth)
            if result.task == "classification"
            else np.sqrt(np.mean((predicted - truth) ** 2))
        )
        assert result.dev.error == pytest.approx(error, rel=1e-3)


@st.composite
def tables(draw):
    rows = draw(st.integers(0, 14))
    columns = [
        draw(st.lists(draw(st.sampled_from(KINDS)), min_size=rows, max_size=rows))
        for _ in range(draw(st.integers(2, 4)))
    ]
    if rows and draw(st.booleans()):
        columns[-1][0] = draw(KINDS[-1])
    separator = draw(st.sampled_from(",;\t"))
    return "\n".join(separator.join(row) for row in ["yabc"[: len(columns)], *zip(*columns, strict=True)])


@settings(max_examples=250)
@given(tables())
def test_any_table(text):
    Path("t.csv").write_text(text)
    try:
        run = dlx.train(dlx.init("t.csv", "y", force=True), ["training.epochs=1", "model.layers=[4]"])
    except dlx.DlxError:
        return
    predicted = dlx.predict(run, "t.csv")
    assert np.isfinite(predicted.prediction if predicted.probabilities is None else predicted.probabilities).all()
    assert_parts_are_apart(run)


def assert_parts_are_apart(run):
    rows = np.concatenate([*Run(run.run).split().parts().values()])
    assert len(set(rows)) == len(rows)
    return rows


ORDINARY_CELLS = [
    st.integers(-3, 3),
    st.floats(-1e6, 1e6).map(lambda value: round(value, 2)),
    st.sampled_from(["a", "B", "b ", "<i>", "=1", "two, words"]),
    st.dates(date(1950, 1, 1), date(2030, 1, 1)),
    st.booleans(),
]
ORDINARY_SETTINGS = {
    "data.bins": st.sampled_from([0, 4]),
    "data.normalize": st.sampled_from(["standard", "robust"]),
    "data.max_levels": st.sampled_from([1, 100]),
    "split.seed": st.integers(0, 2**63 - 1),
    "split.ratios": st.sampled_from(["auto", "1:1", [0.5, 0.3, 0.2]]),
    "split.train_dev": st.sampled_from(["auto", 0.2]),
    "model.layers": st.sampled_from([[], [3], [4, 1]]),
    "model.ensemble": st.integers(1, 2),
    "training.batch_size": st.sampled_from([7, "full"]),
    "regularizer.keep_prob": st.sampled_from([1, 0.5]),
}


@st.composite
def ordinary_tables(draw):
    rows = draw(st.integers(20, 40))
    kinds = draw(st.lists(st.sampled_from(ORDINARY_CELLS), min_size=1, max_size=3))
    columns = {f"c{i}": draw(st.lists(kind | st.none(), min_size=rows, max_size=rows)) for i, kind in enumerate(kinds)}
    labels = draw(st.sampled_from([["no", "yes"], [0, 1, 2], np.arange(rows) / 3]))
    frame = pd.DataFrame(columns).assign(size=np.sqrt(np.arange(rows)), y=np.resize(labels, rows))
    return frame.iloc[[*range(rows), *draw(st.lists(st.integers(0, rows - 1), max_size=10))]]


@settings(max_examples=80)
@given(ordinary_tables(), st.fixed_dictionaries({}, optional=ORDINARY_SETTINGS), st.sampled_from(",;\t"))
def test_an_ordinary_table_trains_and_each_row_gets_one_part_and_one_prediction(frame, changes, separator):
    frame.to_csv("t.csv", index=False, sep=separator)
    run = dlx.train({"data": {"path": "t.csv", "target": "y"}, "training": {"epochs": 1}}, changes)
    assert len(assert_parts_are_apart(run)) == len(frame)

    new = frame.drop(columns="y").reset_index(drop=True).astype(object)
    new.iloc[1] = None
    new.to_csv("new.csv", index=False, sep=separator)
    answers, backwards = dlx.predict(run, "new.csv"), dlx.predict(run, new[::-1])
    figures = [own.prediction if own.probabilities is None else own.probabilities for own in (answers, backwards)]
    assert answers.rows == len(frame)
    np.testing.assert_allclose(figures[0], figures[1][::-1], rtol=1e-4, atol=1e-5)
