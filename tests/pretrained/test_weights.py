"""Finding, downloading and checking a model's files."""

import json
import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from dlx.errors import InputError
from dlx.pretrained.weights import is_installed, locate
from tests.pretrained.models import TINY_WIDTH, reference_text_features

safetensors = pytest.importorskip("safetensors.numpy")


@pytest.fixture
def folder(text_model):
    return Path(shutil.copytree(text_model, "model"))


@pytest.fixture
def hub(monkeypatch, image_model):
    """A client with an empty cache, whose hub has the tiny image model."""
    kept = {}
    client = Mock()
    client.try_to_load_from_cache = lambda _, name, revision: kept.get(name)
    client.get_hf_file_metadata.return_value = SimpleNamespace(size=44_000_000)
    client.hf_hub_download.side_effect = lambda _, name, revision: kept.setdefault(name, str(image_model / name))
    monkeypatch.setitem(sys.modules, "huggingface_hub", client)
    return client


def test_a_download_is_announced_and_happens_once(hub, caplog):
    caplog.set_level(logging.INFO, "dlx")
    weights = locate("dinov2-small", "image", download=True)
    assert weights.width == TINY_WIDTH
    hub.reset_mock()
    for download in (True, False):
        assert locate("dinov2-small", "image", download).digest == weights.digest
    assert not hub.mock_calls
    (message,) = caplog.messages
    assert "facebook/dinov2-small (88.0 MB)" in message


def test_nothing_is_asked_of_the_hub_unless_allowed(hub):
    with pytest.raises(InputError, match="does not download"):
        locate("dinov2-small", "image", download=False)
    assert not hub.mock_calls


@pytest.mark.parametrize("call", ["get_hf_file_metadata", "hf_hub_download"])
def test_a_failed_download_names_the_fix(hub, call):
    getattr(hub, call).side_effect = ConnectionError("no route\nmore")
    with pytest.raises(InputError, match=r"\(no route\)\. Try again with a network, or .* folder"):
        locate("dinov2-small", "image", download=True)


def test_the_real_client_offline_and_with_no_weights(tmp_path):
    script = """
from dlx.pretrained.weights import InputError, locate
try:
    locate("minilm", "text", download=True)
except InputError as error:
    print(error)
"""
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
    assert "could not be downloaded" in done.stdout


def test_the_extra_is_named_if_it_is_missing(monkeypatch):
    assert is_installed()
    monkeypatch.setitem(sys.modules, "safetensors", None)
    assert not is_installed()
    with pytest.raises(InputError, match=r"\[pretrained\]"):
        locate("minilm", "text", download=False)


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_the_digest_follows_each_file_but_not_the_folder(folder, text_model, name):
    digest = locate(text_model, "text", False).digest
    locate(folder, "text", False, expected_digest=digest)
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(content + b" " if name.endswith("json") else content[:-4] + bytes(4))
    with pytest.raises(InputError, match=f"not those that the run was trained on.*not {digest[:12]}\\."):
        locate(folder, "text", False, expected_digest=digest)


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_damaged_or_missing_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-50])
    with pytest.raises(InputError, match=f"{name} is damaged"):
        _ = locate(folder, "text", False).encoder
    (folder / name).unlink()
    with pytest.raises(InputError, match=f"lacks {name}"):
        locate(folder, "text", False)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"model_type": "mpnet"}, "model_type is 'mpnet'"),
        ({"model_type": "dinov2", "use_swiglu_ffn": True}, "SwiGLU"),
        ({"model_type": "dinov2", "patch_size": 14}, "is for image data"),
        ({"hidden_act": "relu"}, "hidden_act"),
        ({"position_embedding_type": "relative_key"}, "position_embedding_type"),
        ({"hidden_size": None}, "hidden_size"),
        ({"num_attention_heads": 5}, "not a multiple"),
        ({"hidden_size": 48}, "does not fit its config"),
        ({"num_hidden_layers": 3}, "lack encoder.layer.2"),
    ],
)
def test_another_architecture_is_refused(folder, change, complaint):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | change))
    with pytest.raises(InputError, match=f"model cannot be used.*{complaint}"):
        _ = locate(folder, "text", False).encoder


def test_half_precision_weights_saved_with_a_head_are_read(folder, text_model):
    arrays = safetensors.load_file(text_model / "model.safetensors")
    halves = {f"bert.{name}": array.astype(np.float16) for name, array in arrays.items()}
    safetensors.save_file(halves, folder / "model.safetensors")
    half, full = (locate(model, "text", False).encoder.features(["some words"]) for model in (folder, text_model))
    np.testing.assert_allclose(half, full, atol=0.01)


@pytest.mark.parametrize("name", ["dinov2", "minilm", "facebook/dinov2-base"])
def test_an_unknown_name_gets_the_choices(name):
    with pytest.raises(InputError, match="Give dinov2-small, or a folder"):
        locate(name, "image", download=False)


def test_layer_norms_may_be_called_gamma_and_beta(folder, text_model):
    renamed = {
        "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): array
        for name, array in safetensors.load_file(text_model / "model.safetensors").items()
    }
    safetensors.save_file(renamed, folder / "model.safetensors")
    features = locate(folder, "text", False).encoder.features(["some words"])
    np.testing.assert_allclose(features, reference_text_features(text_model, ["some words"]), atol=1e-5)


def pool_by(folder, settings):
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps(settings))


@pytest.mark.parametrize(
    ("settings", "pooling"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, "cls"),
        ({"pooling_mode": "cls"}, "cls"),
        ({"pooling_mode_max_tokens": True}, "max"),
        ({"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True}, "mean"),
    ],
)
def test_a_sentence_models_pooling_is_heeded(folder, text_model, settings, pooling):
    pool_by(folder, settings)
    texts, plain = ["some words", "a", "and a few more"], locate(text_model, "text", False)
    weights = locate(folder, "text", False)
    expected = reference_text_features(folder, texts, pooling=pooling)
    np.testing.assert_allclose(weights.encoder.features(texts), expected, atol=1e-5)
    assert (weights.digest == plain.digest) == (pooling == "mean")
    as_before = locate(folder, "text", False, plain.digest, heeds_pooling=False)
    np.testing.assert_array_equal(as_before.encoder.features(texts), plain.encoder.features(texts))


@pytest.mark.parametrize("settings", [{"pooling_mode": "lasttoken"}, {"pooling_mode": ["cls", "mean"]}, 3])
def test_pooling_that_dlx_does_not_run_is_refused(folder, settings):
    pool_by(folder, settings)
    with pytest.raises(InputError, match=r"cannot be used\. Its 1_Pooling"):
        locate(folder, "text", False)
