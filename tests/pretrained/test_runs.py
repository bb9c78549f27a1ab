"""Whole runs on a pretrained model's features."""

import importlib
import shutil
import subprocess
import sys
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps

import dlx
from dlx.config.loading import load_config
from dlx.pretrained import features, hub, weights
from tests.helpers import image_folder, read_json
from tests.pretrained.models import real_weights, tiny_dinov2

pytestmark = pytest.mark.usefixtures("no_plots")


def trained_on_images(model):
    image_folder("pets/train", side=30)
    image_folder("pets/test", count=5, side=30, seed=1)
    settings = {"data.pretrained": model, "data.pretrained_side": 28}
    return dlx.train(dlx.init("pets", overrides=settings))


def test_features_are_computed_once_and_serve_every_command(image_model, monkeypatch):
    run = trained_on_images(image_model)
    assert dlx.evaluate(run).error == 0
    assert read_json(run.run / "run.json")["pretrained_sha256"] == weights.locate(image_model, "image", False).digest
    monkeypatch.setattr(features, "_compute", None)
    monkeypatch.setattr(hub, "fetch", None)
    assert dlx.diagnose(run, jobs=1).remedies and dlx.curve(run, sizes=[8, 16], repeats=1, jobs=1).points
    assert list(dlx.predict(run, "pets/test").prediction) == ["bar"] * 5 + ["dot"] * 5
    assert str(image_model) not in (run.run / "report.html").read_text()


def test_the_numpy_export_carries_the_image_model(image_model, monkeypatch):
    run = trained_on_images(image_model)
    with pytest.raises(dlx.InputError, match="--format numpy"):
        dlx.export(run, "onnx", "m.onnx")
    dlx.export(run, "numpy", "sorter")
    monkeypatch.syspath_prepend(".")
    pixels = np.asarray(ImageOps.fit(Image.open("pets/test/dot/0.png"), (28, 28)))[None]
    expected = dlx.predict(run, "pets/test/dot/0.png").probabilities
    np.testing.assert_allclose(importlib.import_module("sorter").predict_proba(pixels), expected, atol=1e-5)


def test_other_weights_are_refused_and_moved_ones_are_found(image_model):
    run = trained_on_images(shutil.copytree(image_model, "model"))
    shutil.move("model", "moved")
    tiny_dinov2("model", seed=1)
    for use in (lambda: dlx.predict(run, "pets/test"), lambda: dlx.diagnose(run)):
        with pytest.raises(dlx.InputError, match="not those that the run was trained on"):
            use()
    assert dlx.evaluate(run, None, ["data.pretrained=moved"]).error == 0


def test_settings_for_pixels_are_refused(image_model):
    image_folder("pets")
    for setting in ("model.conv=[[4]]", "regularizer.augment.shift=0.1", "data.pretrained_side=30"):
        with pytest.raises(dlx.InputError, match=setting.partition("=")[0]):
            dlx.train({"data": {"path": "pets", "pretrained": image_model, "pretrained_side": 14}}, [setting])


def test_init_chooses_by_the_images_and_by_what_is_installed(monkeypatch):
    image_folder("small", side=32)
    image_folder("photos", side=100)
    Image.new("RGB", (300, 100)).save("photos/bar/0.png")
    assert load_config(dlx.init("small")).model.conv
    assert load_config(dlx.init("photos")).data.pretrained == "dinov2-small"
    monkeypatch.setattr(weights, "is_installed", lambda: False)
    without = dlx.init("photos", force=True)
    assert load_config(without).model.conv and load_config(without).data.image_fit == "crop"
    assert "pretrained extra" in without.advice[-1]


def test_a_text_model_serves_predictions_and_the_export(text_model):
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(["aa", "bb", "cc", "dd"], 4)) for _ in range(120)]
    frame = pd.DataFrame({"note": texts, "y": [text.count("aa") + 0.5 for text in texts]})
    frame.to_csv("t.csv", index=False)
    data = {"path": "t.csv", "target": "y", "task": "regression", "text": "note", "text_encoder": text_model}
    run = dlx.train({"data": data}, ["training.learning_rate=0.01"])
    assert run.dev.error < 0.6 * run.baselines.constant.error
    assert "tokenizers" in dlx.export(run, "numpy", "exported").warnings[0]
    printed = subprocess.check_output([sys.executable, "exported/predict.py", "t.csv"], text=True)
    np.testing.assert_allclose(
        pd.read_csv(StringIO(printed)).prediction, dlx.predict(run, "t.csv").prediction, atol=1e-4
    )


def test_minilm_knows_words_that_training_never_saw():
    real_weights("minilm", "text")
    kinds = {"animal": "dog cat horse cow sheep goat pig rabbit", "vehicle": "car bus train van tram bicycle ship taxi"}
    rows = [
        (f"{start} {word}", kind)
        for kind, words in kinds.items()
        for word in words.split()
        for start in ("a", "my", "the old", "that big")
    ]
    frame = pd.DataFrame(rows, columns=["note", "y"])
    run = dlx.train(
        None, ["data.target=y", "data.text=note", "data.text_encoder=minilm", "training.learning_rate=0.01"], data=frame
    )
    assert list(dlx.predict(run, {"note": ["one donkey", "one lorry"]}).prediction) == ["animal", "vehicle"]


def test_a_subject_at_the_end_of_a_wide_photograph_counts(image_model):
    rng = np.random.default_rng(0)
    for channel, name in enumerate(("red", "green")):
        Path("wide", name).mkdir(parents=True)
        for number in range(30):
            pixels = rng.integers(0, 80, (70, rng.integers(240, 320), 3), dtype=np.uint8)
            pixels[:, :60, channel] = 250
            Image.fromarray(pixels).save(f"wide/{name}/{number}.png")
    config = dlx.init("wide", overrides={"data.pretrained": image_model, "data.pretrained_side": 56})
    assert load_config(config).data.image_fit == "stretch" and dlx.evaluate(dlx.train(config)).error == 0


def test_a_run_keeps_its_revision_when_the_model_is_updated(image_model, monkeypatch):
    pinned = weights.REPOSITORIES["image"]["dinov2-small"]
    snapshots = Path("hub/models--facebook--dinov2-small/snapshots").resolve()
    shutil.copytree(image_model, snapshots / pinned.revision)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(snapshots.parents[1]))
    run = trained_on_images("dinov2-small")
    before = dlx.predict(run, "pets/test").probabilities
    assert read_json(run.run / "schema.json")["pretrained_revision"] == pinned.revision

    tiny_dinov2(snapshots / (newer := "f" * 40), seed=1)
    monkeypatch.setitem(weights.REPOSITORIES["image"], "dinov2-small", pinned._replace(revision=newer))
    np.testing.assert_array_equal(dlx.predict(run, "pets/test").probabilities, before)
    assert dlx.evaluate(run).error == 0 and dlx.curve(run, sizes=[8, 16], repeats=1, jobs=1).points
