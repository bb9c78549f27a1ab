import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import RobustScaler, StandardScaler

from dlx.config.sections import Data
from dlx.data.encoding.fitting import fit_encoder
from dlx.data.encoding.statistics import TrainingRows
from dlx.data.readers.builtin import builtin_source
from dlx.engine.device import NUMPY
from dlx.training import feed
from tests.helpers import load_text


def encoded(columns, train=None, **settings):
    frame = pd.DataFrame(columns)
    dataset = load_text(frame.assign(y=np.arange(len(frame)) % 2).to_csv(index=False))
    training = TrainingRows(dataset, np.arange(train or len(frame)))
    encoder = fit_encoder(training, Data(path="-", **settings))
    return feed.Feed(training, encoder, "float64", NUMPY).inputs(np.arange(len(frame)), dtype=np.float64)


X = np.random.default_rng(0).lognormal(size=(40_000, 3))


def test_standard_and_robust_scaling_agree_with_scikit_learn():
    np.testing.assert_allclose(encoded(X, 30_000), StandardScaler().fit(X[:30_000]).transform(X), atol=1e-9)
    z = RobustScaler().fit(X[:30_000]).transform(X)
    np.testing.assert_allclose(encoded(X, 30_000, normalize="robust"), z / np.sqrt(1 + (z / 3) ** 2), atol=1e-9)


@pytest.mark.parametrize("normalize", ["standard", "robust"])
def test_constants_tiny_values_and_timestamps(normalize):
    steps = np.arange(1000.0)
    inputs = encoded(
        {"same": np.full(1000, 14.62), "plain": steps, "tiny": steps * 1e-12, "time": 1e9 + steps}, normalize=normalize
    )
    assert not inputs[:, 0].any()
    np.testing.assert_allclose(inputs[:, 2:], inputs[:, [1, 1]], atol=1e-6)


def test_missing_values_are_imputed_from_train_and_flagged():
    assert encoded({"x": [1, 3, None, 100, None]}, 3, normalize="none").tolist() == [
        [1, 0],
        [3, 0],
        [2, 1],
        [100, 0],
        [2, 1],
    ]


def test_bins_fill_one_after_another():
    bins = encoded({"x": np.arange(101)}, bins=4)[:, 1:]
    np.testing.assert_allclose(bins.mean(axis=0), 0, atol=1e-12)
    np.testing.assert_allclose(bins[60] - bins[0], [1, 1, 0.4, 0])
    assert encoded({"x": [0] * 900 + list(range(100))}, bins=8).shape[1] == 9


def test_levels_past_the_cap_are_pooled_and_ids_take_one_input():
    assert encoded({"x": [*"aaabbcd", "new"]}, 7, max_levels=2).argmax(axis=1).tolist() == [
        0,
        0,
        0,
        1,
        1,
        2,
        2,
        2,
    ]
    assert encoded({"id": [f"id{i}" for i in range(5000)]}).shape[1] == 1


def test_a_date_carries_its_weekday():
    days = encoded({"day": (np.datetime64("2024-01-01") + np.arange(28)).astype(str)})
    assert days.shape[1] == 3
    np.testing.assert_allclose(days[:7, 1:], days[21:, 1:], atol=1e-9)


def test_encoding_on_demand_equals_the_kept_matrix(monkeypatch):
    columns = {"x": X[:500, 0], "kind": list("abcde") * 100}
    kept = encoded(columns, 300, bins=5)
    monkeypatch.setattr(feed, "KEPT_BYTES", 0)
    np.testing.assert_array_equal(encoded(columns, 300, bins=5), kept)


@pytest.mark.parametrize("name", ["moons", "circles", "spirals", "gaussians"])
def test_generated_sets_have_their_stated_floor(name):
    _, x, y = builtin_source(f"builtin:{name}?rows=30000&noise=0.15")
    assert 1 - KNeighborsClassifier(51).fit(x[:20_000], y[:20_000]).score(x[20_000:], y[20_000:]) == pytest.approx(
        0.15, abs=0.012
    )
