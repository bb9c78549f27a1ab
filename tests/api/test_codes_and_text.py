"""Categories of thousands of levels, whole numbers that are codes, and free text."""

import subprocess
import sys
import zlib
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

import dlx
from dlx.config.loading import load_config
from dlx.data.encoding.passes import IN_NUMPY
from dlx.data.encoding.statistics import TrainingRows
from dlx.data.encoding.transforms import Texts
from dlx.data.parsing.words import word_hashes, words_of
from dlx.diagnosis.diagnosis import Tuning
from dlx.store.run import Run
from tests.helpers import exported_predictions, load_file

pytestmark = pytest.mark.usefixtures("no_plots")
QUICK = {"model.layers": [16], "training.learning_rate": 0.01, "training.epochs": 15}


def coded(rows, seed=0):
    """Two codes that matter each alone, two that matter only together, and a whole number whose size matters."""
    rng, truth = np.random.default_rng(seed), np.random.default_rng(99)
    zips, managers, shop, shift = (rng.integers(count, size=rows) for count in (300, 500, 15, 15))
    age = rng.integers(18, 90, rows)
    logit = truth.normal(0, 1.2, 300)[zips] + truth.normal(0, 1.2, 500)[managers] + (age - 54) / 20
    logit += (1 - 2 * ((shop + shift) % 2)) * 1.0
    columns = {"zip": 10_000 + 7 * zips, "mgr_id": managers, "shop": [f"s{own}" for own in shop]}
    frame = pd.DataFrame(columns | {"shift": [f"t{own}" for own in shift], "age": age})
    return frame.assign(y=(rng.logistic(size=rows) < logit).astype(int)), logit


def reviews(rows, words=("good", "bad", "not"), gap=" ", seed=0):
    """`not` turns the word after it round, so single words say nothing."""
    rng, (good, bad, negation) = np.random.default_rng(seed), words
    filler = [chr(ord(good[0]) + 40 + step) * 2 if gap == "" else f"w{step}" for step in range(200)]
    happy, negated = rng.random((2, rows)) < 0.5
    texts = [
        gap.join(
            [
                *rng.choice(filler, 4),
                negation if turned else filler[0],
                good if glad != turned else bad,
                *rng.choice(filler, 3),
            ]
        )
        for glad, turned in zip(happy, negated, strict=True)
    ]
    return pd.DataFrame({"review": texts, "stars": rng.random(rows), "y": np.where(happy, "happy", "sad")})


def test_init_finds_the_codes_and_the_model_nears_the_truth():
    config = dlx.init(coded(12_000)[0], "y", overrides=["model.ensemble=1", "training.epochs=6"])
    assert load_config(config).data.categorical == ["zip", "mgr_id"] and not load_config(config).data.drop
    run, (new, logit) = dlx.train(config), coded(5000, seed=1)
    assert roc_auc_score(new.y, dlx.predict(run, new).probabilities[:, 1]) > roc_auc_score(new.y, logit) - 0.06
    assert all(own.interval[0] > 0 for own in dlx.explain(run).columns)


def test_a_row_s_own_target_never_reaches_its_inputs():
    rng = np.random.default_rng(0)
    noise = reviews(3000).assign(
        code=[f"c{own}" for own in rng.integers(1000, size=3000)], y=rng.integers(2, size=3000)
    )
    run = dlx.train(
        None,
        QUICK
        | {
            "data.target": "y",
            "data.target_statistics": True,
            "data.text": "review",
            "data.max_levels": 1,
            "early_stopping.restore_best": False,
        },
        data=noise,
    )
    assert run.train.error > 0.42 and run.dev.loss < 0.72


@pytest.mark.parametrize("target", ["y", "age", "shop"])
def test_both_exports_hold_the_statistics_and_no_level_seen_once(target):
    frame = coded(2500)[0].astype({"zip": str, "mgr_id": str})
    frame["mgr_id"] = np.where(np.arange(2500) % 50, "m" + frame.mgr_id, [f"someone{row}" for row in range(2500)])
    run = dlx.train(
        None, QUICK | {"data.target": target, "data.target_statistics": True, "data.categorical": "zip"}, data=frame
    )
    new = frame[:80].assign(shift=["new", *frame["shift"][1:80]])
    expected = dlx.predict(run, new).prediction
    for exported in exported_predictions(run, new):
        if target == "age":
            np.testing.assert_allclose(exported, expected, rtol=1e-4)
        else:
            assert list(map(str, exported)) == list(map(str, expected))
    assert not any("someone" in level for column in Run(run.run).model().inputs.columns for level in column.levels)


def test_words_in_any_script():
    assert words_of("Don’t STOP!") == ["don't", "stop", "!"]
    assert words_of("यह अच्छा है") == ["यह", "अच्छा", "है"]
    assert words_of("很好用👍ok") == ["很", "好", "用", "👍", "ok"]
    assert words_of(" N/A ") == []


def test_texts_are_hashed_word_by_word_whatever_lies_between_their_spaces():
    texts = ["Don’t STOP!stop\u2003now", "很好用👍ok ok", "N/A", "a,b " * 40]
    for hashes, text in zip(word_hashes(texts, 32)[0], texts, strict=True):
        expected = [1 + zlib.crc32(word.encode()) % (2**24 - 1) for word in words_of(text)[:32]]
        assert list(hashes) == expected


def test_the_scores_are_a_ridge_regression_on_tf_idf():
    (frame := reviews(300)).to_csv("t.csv", index=False)
    rows = TrainingRows(load_file("t.csv", text="review"), np.arange(300))
    Texts.of(rows).apply(rows.dataset.values, scores := np.empty((300, 2)), IN_NUMPY)
    x = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit_transform(frame.review)
    np.testing.assert_allclose(
        scores[:, 0], Ridge(fit_intercept=False).fit(x, rows.targets(2)).predict(x).ravel(), atol=0.01
    )


@pytest.mark.parametrize(("words", "gap"), [(("good", "bad", "not"), " "), (("好", "差", "不"), "")])
def test_init_keeps_a_text_that_predicts_and_it_is_one_column_everywhere(words, gap):
    frame, new = reviews(900, words, gap), reviews(100, words, gap, seed=1)
    config = dlx.init(frame, "y", overrides=["training.epochs=8"])
    run = dlx.train(config)
    assert load_config(config).data.text == ["review"] and dlx.evaluate(run, new).error < 0.05
    assert [own.name for own in dlx.explain(run).columns] == ["review", "stars"]

    new.loc[0, "review"], new.loc[1, "review"] = None, "unheard " * 5000
    new.to_csv("new.csv", index=False)
    dlx.export(run, "numpy", "exported")
    printed = subprocess.check_output([sys.executable, "exported/predict.py", "new.csv"], text=True)
    np.testing.assert_allclose(
        pd.read_csv(StringIO(printed)).iloc[:, 1:], dlx.predict(run, new).probabilities, atol=1e-5
    )
    with pytest.raises(dlx.InputError, match=r"free text.*--format numpy"):
        dlx.export(run, "onnx", "m.onnx")


def test_diagnose_finds_a_text_that_was_read_as_categories():
    run = dlx.train(None, QUICK | {"data.target": "y"}, data=reviews(900))
    assert dlx.diagnose(run, jobs=1).next.change["data.text"] == ["review"]


def test_tune_trains_its_result_on_the_reading_that_it_chose(monkeypatch):
    def choose_text(tuner):
        return tuner.config.changed({"data.text": ["review"]}), Tuning("classification", "error", "", [])

    monkeypatch.setattr("dlx.api.tune.Tuner.run", choose_text)
    assert dlx.tune(None, QUICK | {"data.target": "y"}, data=reviews(900), jobs=1).trained.dev.error < 0.05


def test_a_text_that_is_always_empty_does_no_harm():
    frame = reviews(200).assign(review="", y=lambda own: own.stars > 0.5)
    assert dlx.train(None, QUICK | {"data.target": "y", "data.text": "review"}, data=frame).dev.error < 0.15


def test_the_forecast_for_text_follows_the_curve_though_train_shows_no_gap():
    rng = np.random.default_rng(0)
    words = rng.integers(1500, size=(8000, 15))
    frame = pd.DataFrame({"note": [" ".join(f"w{word}" for word in own) for own in words]})
    frame["y"] = rng.standard_normal(1500)[words].sum(axis=1) > 0
    config = {"data": {"path": frame, "target": "y", "text": ["note"]}, "model": {"layers": []}}
    config["training"] = {"learning_rate": 0.05, "epochs": 10}
    early = dlx.curve(config, sizes=[300, 600, 1200], repeats=1, jobs=1)
    (later,) = dlx.curve(config, sizes=[4800], repeats=1, jobs=1).points
    assert early.sentence.startswith("More data is worth")
    assert abs(early.forecast[-1].dev_error - later.dev_error) < 0.7 * (early.points[-1].dev_error - later.dev_error)


def test_sentences_that_repeat_are_text_and_short_names_are_categories(no_plots):
    rng = np.random.default_rng(0)

    def remarks(count):
        moods, words = rng.choice(["good", "bad"], count), rng.integers(60, size=(count, 4))
        texts = [f"the w{a} w{b} was {mood} w{c} w{d}" for mood, (a, b, c, d) in zip(moods, words, strict=True)]
        return pd.DataFrame({"remark": texts, "y": moods})

    frame, new = remarks(200).sample(2000, replace=True, random_state=0), remarks(100)
    frame, new = (
        rows.assign(office=[f"Office of Roads and Works {n}" for n in rng.integers(80, size=len(rows))])
        for rows in (frame, new)
    )
    config = dlx.init(frame, "y", overrides=["training.epochs=8"])
    assert load_config(config).data.text == ["remark"] and dlx.evaluate(dlx.train(config), new).error < 0.05
