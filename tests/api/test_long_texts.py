"""Texts are read whole, however few of the others are as long."""

import pickle
import subprocess
import sys
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer

import dlx
from dlx import limits
from dlx.config.loading import load_config
from dlx.model.standalone import Standalone
from tests.helpers import ROOT, load_file

pytestmark = pytest.mark.usefixtures("no_plots")

QUICK = {"data.target": "y", "data.text": "text", "training.epochs": 15, "training.learning_rate": 0.02}


def documents(lengths, seed=0):
    """The last word tells the class."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(["up", "down"], len(lengths))
    texts = [" ".join(f"w{word}" for word in rng.integers(600, size=length)) for length in lengths]
    return pd.DataFrame({"text": [f"{text} verdict{y}" for text, y in zip(texts, labels, strict=True)], "y": labels})


def test_a_word_at_the_end_of_long_documents_is_found():
    config = dlx.init(documents([2000] * 250), "y", overrides=["training.epochs=15"])
    assert load_config(config).data.text == ["text"]
    assert dlx.evaluate(dlx.train(config), documents([2000] * 40, seed=1)).error < 0.05


def test_one_long_text_is_counted_whole_and_widens_no_other_row():
    (frame := documents([8] * 200 + [20_000] + [8] * 200)).to_csv("t.csv", index=False)
    dataset = load_file("t.csv", text="text")
    assert dataset.values.shape[1] < 50 and dataset.values[200, 0] == 20_001
    Path("sent.pickle").write_bytes(pickle.dumps(dataset))
    in_worker = "import pickle; print(pickle.load(open('sent.pickle', 'rb')).term_counts[0].counts.values.sum())"
    printed = subprocess.check_output(
        [sys.executable, "-c", f"import sys; sys.path[:0] = [{str(ROOT)!r}]; {in_worker}"]
    )

    expected, found = CountVectorizer(ngram_range=(1, 2)).fit_transform(frame.text), dataset.term_counts[0].counts
    assert float(printed) == expected.sum()
    for row in (199, 200, 201):
        assert sorted(found.in_scipy()[[row]].data) == sorted(expected[row].data)


def test_a_new_text_is_read_to_the_limit_and_then_cut_with_a_warning():
    run, filler = dlx.train(None, QUICK, data=documents([8] * 300)), "unheard "
    new = pd.DataFrame({"text": [f"{filler * 5000} verdict{label}" for label in ("up", "down")]})
    predicted = dlx.predict(run, new)
    assert list(predicted.prediction) == ["up", "down"] and not predicted.warnings
    new.to_csv("new.csv", index=False)
    dlx.export(run, "numpy", "exported")
    printed = subprocess.check_output([sys.executable, "exported/predict.py", "new.csv"], text=True)
    assert list(pd.read_csv(StringIO(printed)).prediction) == ["up", "down"]
    standalone = Standalone(Path("exported/model.npz"))
    assert list(standalone.predict(new)) == ["up", "down"]

    texts = ["short"] * 300 + [filler * 2 * limits.TEXT_WORDS + label for label in ("verdictup", "verdictdown")]
    pd.DataFrame({"text": texts}).to_csv("new.csv", index=False)
    cut = dlx.predict(run, "new.csv")
    assert (cut.probabilities[-1] == cut.probabilities[-2]).all()
    assert cut.warnings == ["Texts that are too long were cut: text (2, to their first 200,000 words)."]


@pytest.mark.parametrize("part", ["path", "dev_path"])
def test_training_refuses_a_text_past_the_limit(part):
    documents([8] * 50).to_csv("t.csv", index=False)
    documents([8] * 20 + [limits.TEXT_WORDS]).to_csv("long.csv", index=False)
    with pytest.raises(dlx.InputError, match=r"line 22.*'text'.*limit of 200,000 words"):
        dlx.train(None, QUICK | {"data.path": "t.csv", f"data.{part}": "long.csv"})
