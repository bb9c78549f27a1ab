"""Features of many items, and their cache."""

import stat
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from dlx.errors import InputError
from dlx.pretrained.features import image_features, text_features
from dlx.pretrained.resizing import Resizing
from dlx.pretrained.weights import Weights, locate
from dlx.progress import Progress
from tests.pretrained.models import TINY_WIDTH, tiny_minilm

TEXTS = [f"private text {n} " + "ab " * (n % 40) for n in range(600)]


@pytest.fixture
def weights(text_model):
    return locate(text_model, "text", False)


def picture(index):
    return Image.fromarray(np.random.default_rng(index).integers(0, 256, (30 + index, 50, 3), np.uint8))


def computed(weights, texts):
    """How many of them were not in the cache. The features must be right either way."""
    progress = Mock(Progress)
    assert_allclose(text_features(weights, texts, progress), weights.encoder.features(texts), atol=1e-6)
    return progress.update.call_args.args[0] if progress.start.called else 0


def test_each_text_is_computed_once(weights):
    assert computed(weights, TEXTS[:100] * 2) == 100
    assert computed(weights, TEXTS[::-1]) == 500
    assert computed(weights, TEXTS) == 0
    assert text_features(weights, []).shape == (0, TINY_WIDTH)


def test_other_weights_share_nothing(weights, tmp_path):
    text_features(weights, TEXTS[:5])
    assert computed(locate(tiny_minilm(tmp_path / "other", seed=1), "text", False), TEXTS[:5]) == 5


def test_cached_features_need_no_weights(weights, text_model, monkeypatch):
    first = text_features(weights, TEXTS)
    monkeypatch.delattr(Weights, "checkpoint")
    assert_array_equal(text_features(locate(text_model, "text", False), TEXTS), first)


def test_images_are_loaded_once_for_each_side_and_fit(image_model):
    weights, load = locate(image_model, "image", False), Mock(side_effect=picture)
    keys = [bytes([index % 10]) for index in range(13)]
    for side, fit, loads in ((28, "whole", 10), (28, "whole", 10), (42, "whole", 20), (42, "crop", 30)):
        resizing = Resizing(side, 14, fit)
        expected = weights.encoder.features([resizing.pixels(picture(key[0])) for key in keys])
        assert_array_equal(image_features(weights, keys, load, resizing), expected)
        assert len(load.call_args_list) == loads
    with pytest.raises(InputError, match="multiples of 14, such as 70"):
        image_features(weights, keys, load, Resizing(64, 14))


def test_an_unreadable_image_is_reported_as_it_is(image_model):
    load = Mock(side_effect=InputError("a.jpg is damaged"))
    with pytest.raises(InputError, match=r"^a\.jpg is damaged$"):
        image_features(locate(image_model, "image", False), [b"a"], load, Resizing(28, 14))


def test_threads_change_nothing_and_the_cache_can_be_off(weights, monkeypatch, cache_dir):
    monkeypatch.setattr("dlx.pretrained.features.usable_threads", Mock(side_effect=[1, 3]))
    assert_array_equal(text_features(weights, TEXTS, cached=False), text_features(weights, TEXTS, cached=False))
    assert not cache_dir.exists()


def test_an_interrupted_run_keeps_its_work(weights):
    progress = Mock(Progress, update=Mock(side_effect=[None, KeyboardInterrupt]))
    with pytest.raises(KeyboardInterrupt):
        text_features(weights, TEXTS, progress)
    assert computed(weights, TEXTS) == len(TEXTS) - progress.update.call_args.args[0]


def test_the_cache_is_one_private_file_without_the_texts(weights, cache_dir):
    text_features(weights, TEXTS)
    (file,) = (cache_dir / "features").iterdir()
    assert (stat.S_IMODE(file.parent.stat().st_mode), stat.S_IMODE(file.stat().st_mode)) == (0o700, 0o600)
    assert b"private" not in file.read_bytes()


@pytest.mark.parametrize("damage", ["header", "schema", "cut", "value"])
def test_a_damaged_cache_mends(weights, cache_dir, damage):
    features = text_features(weights, TEXTS)
    (file,) = (cache_dir / "features").iterdir()
    content = file.read_bytes()
    damaged = {
        "header": b"x" * 100 + content[100:],
        "schema": content.replace(b"CREATE TABLE", b"CREATE \xff\xffBLE"),
        "cut": content[: len(content) // 2],
        "value": content.replace(features[7].tobytes(), features[8].tobytes()),
    }
    file.write_bytes(damaged[damage])
    assert computed(weights, TEXTS) > 0
    assert computed(weights, TEXTS) == 0


def test_an_unwritable_cache_warns_once(weights, cache_dir, caplog):
    cache_dir.write_text("a file, where a folder should be")
    assert computed(weights, TEXTS) == len(TEXTS)
    (message,) = caplog.messages
    assert "DLX_CACHE_DIR" in message


def test_processes_share_the_cache_though_one_dies(weights, text_model):
    script = """
import os, sys
from dlx.pretrained.features import Progress, text_features
from dlx.pretrained.weights import locate

class Dying(Progress):
    def update(self, done, note=""):
        if done > int(sys.argv[3]):
            os._exit(9)

texts = [f"{sys.argv[2]} {n}" for n in range(500)]
text_features(locate(sys.argv[1], "text", False), texts, Dying())
"""
    jobs = [("a", "999"), ("a", "999"), ("b", "100")]
    processes = [subprocess.Popen([sys.executable, "-c", script, text_model, *job]) for job in jobs]
    assert [process.wait() for process in processes] == [0, 0, 9]
    assert computed(weights, [f"a {n}" for n in range(500)]) == 0
    assert 0 < computed(weights, [f"b {n}" for n in range(500)]) < 400
