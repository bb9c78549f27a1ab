"""Whatever the config or the table, dlx either trains or says clearly why not."""

import contextlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dlx
from dlx.config.schema import setting_keys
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
    with contextlib.suppress(dlx.DlxError):
        result = dlx.train({"data": {"path": "t.csv", "target": "churned"}, "training": {"epochs": 2}}, changes)
        assert np.isfinite([result.train.error, result.dev.error, result.dev.loss]).all()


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
