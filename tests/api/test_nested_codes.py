"""Codes that act in pairs which are each seen only a few times."""

from itertools import combinations

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.preprocessing import OneHotEncoder

import dlx
from dlx.data.encoding.transforms import CodePairs
from dlx.recipes.codes_and_text import names_things
from dlx.store.run import Run

pytestmark = pytest.mark.usefixtures("no_plots")
CODES = ["manager", "title", "resource"]


def requests(rows, seed):
    """Each manager deals with six resources, and only that pair tells the target."""
    rng = np.random.default_rng(seed)
    manager, turn = rng.integers(120, size=rows), rng.integers(6, size=rows)
    codes = dict(zip(CODES, (manager, rng.integers(15, size=rows), (manager + turn) % 120), strict=True))
    y = np.random.default_rng(9).normal(size=(120, 6))[manager, turn] + rng.normal(0, 0.5, rows)
    return pd.DataFrame({name: [f"c{code}" for code in of_rows] for name, of_rows in codes.items()}).assign(y=y)


def test_the_score_is_a_ridge_regression_on_all_pairs_by_every_route():
    known, new = requests(2500, 0), requests(400, 1)
    settings = {"data.target": "y", "data.target_statistics": True, "model.trees": "only"}
    run = dlx.train(None, settings, data=known)
    assert run.dev.score < 0.8 * run.baselines.constant.score

    loaded = dlx.load(run)
    encoder, (rows,) = loaded.model.members[0].encoder, loaded.stream(new)
    ((pairs, span),) = (each for each in encoder.spans if isinstance(each[0], CodePairs))
    encoder.encode(rows.values, x := np.empty((len(new), encoder.width)))

    def terms(frame):
        return frame[CODES].assign(**{a + b: frame[a] + frame[b] for a, b in combinations(CODES, 2)})

    train = known.iloc[Run(run.run).split().train]
    one_hot = OneHotEncoder(handle_unknown="ignore").fit(terms(train))
    ridge = Ridge(pairs.penalty, fit_intercept=False).fit(one_hot.transform(terms(train)), train.y - train.y.mean())
    assert np.corrcoef(x[:, span][:, 0], ridge.predict(one_hot.transform(terms(new))))[0, 1] > 0.995

    session = onnxruntime.InferenceSession(dlx.export(run, "onnx", "model.onnx").output)
    (exported,) = session.run(None, {name: new[name].to_numpy(object) for name in CODES})
    np.testing.assert_allclose(exported, loaded.predict(new), atol=1e-4)


def test_among_codes_scattered_numbers_are_codes_though_their_order_says_something_too():
    rng = np.random.default_rng(0)
    level = rng.integers(200, size=6000)
    targets = (np.linspace(-2, 2, 200) + rng.normal(0, 0.6, 200))[level, None] + rng.normal(size=(6000, 1))
    scattered, dense = np.sort(rng.choice(10**5, 200, replace=False))[level] * 1.0, level * 1.0
    assert not names_things(scattered, targets) and names_things(scattered, targets, among_codes=True)
    assert not names_things(dense, targets, among_codes=True)
