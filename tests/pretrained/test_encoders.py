"""The forward pass, against transformers."""

import math
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import dlx
from dlx.errors import InputError
from dlx.pretrained.portable import SHIPPED, read_encoder, write_encoder
from dlx.pretrained.resizing import Resizing
from dlx.pretrained.transformer import gelu_in_place
from dlx.pretrained.weights import locate
from tests.pretrained import models

TEXTS = ["A fine app.", "", "   ", "Ça ne marche pas 😞", "it crashes 12 times a day " * 80, "no"]


def noise(height, width):
    return np.random.default_rng(0).integers(0, 256, (2, height, width, 3), np.uint8)


def test_gelu_is_the_exact_one():
    x = np.concatenate([np.linspace(-12, 12, 20_001), [-1e30, -1e4, 1e4, 1e30]]).astype(np.float32)
    exact = [value * math.erfc(-value / math.sqrt(2)) / 2 for value in x.tolist()]
    gelu_in_place(x[:, None])
    assert_allclose(x, exact, atol=4e-6, rtol=0)


@pytest.mark.parametrize("size", [(70, 70), (14, 14), (28, 98), (266, 266)])
def test_images_agree_with_transformers(image_model, size):
    features = locate(image_model, "image", False).encoder.features(noise(*size))
    assert features.dtype == np.float32
    assert_allclose(features, models.reference_image_features(image_model, noise(*size)), atol=1e-4)


def test_sizes_and_biases_follow_the_config(tmp_path):
    folder = models.tiny_dinov2(tmp_path / "m", hidden_size=30, mlp_ratio=2, patch_size=7, qkv_bias=False)
    features = locate(folder, "image", False).encoder.features(noise(21, 35))
    assert_allclose(features, models.reference_image_features(folder, noise(21, 35)), atol=1e-4)


@pytest.mark.parametrize("places", [512, 20])
def test_texts_agree_with_transformers(tmp_path, places):
    folder = models.tiny_minilm(tmp_path / "m", max_position_embeddings=places)
    features = locate(folder, "text", False).encoder.features(TEXTS * 3)
    assert features.dtype == np.float32
    assert_allclose(features, models.reference_text_features(folder, TEXTS * 3, min(places, 256)), atol=1e-5)


def test_a_text_does_not_depend_on_its_companions(text_model):
    encoder = locate(text_model, "text", False).encoder
    texts = [*TEXTS, "a lone \ud800 surrogate, and a \0"]
    assert_allclose(encoder.features(texts), [encoder.features([text])[0] for text in texts], atol=1e-6)


@pytest.mark.parametrize("images", [noise(28, 30), noise(28, 28) / 255, noise(28, 28)[0], noise(28, 28)[..., :1]])
def test_unsuitable_images_are_refused(image_model, images):
    with pytest.raises(InputError, match=r"multiples of 14|must be uint8"):
        locate(image_model, "image", False).encoder.features(images)


@pytest.mark.parametrize(
    ("size", "seen"),
    [((500, 500), (224, 224)), ((100, 400), (112, 448)), ((900, 100), (714, 70)), ((1, 9000), (14, 3584))],
)
def test_a_whole_picture_keeps_its_ends_in_as_many_patches_as_a_square(size, seen):
    picture = np.zeros(size, np.uint8)
    picture[: 1 + size[0] // 20, : size[1] // 20] = 255
    pixels = Resizing(224, 14).pixels(Image.fromarray(picture))
    assert pixels.shape == (*seen, 3) and pixels[0, 0, 0] == 255


def test_a_cropped_picture_keeps_its_proportions():
    wide = np.zeros((100, 300), np.uint8)
    wide[25:75, 125:175] = wide[:, :80] = 255
    expected = np.zeros((28, 28), bool)
    expected[7:21, 7:21] = True
    for picture in (wide, wide.T):
        assert_array_equal(Resizing(28, 14, "crop").pixels(Image.fromarray(picture)).min(axis=2) > 127, expected)


@pytest.mark.parametrize("size", [(224, 224), (112, 168)])
def test_the_real_dinov2_agrees_with_transformers(size):
    weights = models.real_weights("dinov2-small", "image")
    expected = models.reference_image_features(weights.files["config.json"].parent, noise(*size))
    assert_allclose(weights.encoder.features(noise(*size)), expected, atol=1e-3, rtol=0)


def test_the_real_minilm_agrees_with_transformers():
    weights = models.real_weights("minilm", "text")
    expected = models.reference_text_features(weights.files["config.json"].parent, TEXTS)
    assert_allclose(weights.encoder.features(TEXTS), expected, atol=1e-5)


def test_the_real_models_find_like_things_alike():
    """This needs no PyTorch, so it also runs on the oldest libraries."""
    encoder = models.real_weights("minilm", "text").encoder
    cat, kitten, tax, long, longer = encoder.features(["A cat.", "A kitten.", "Tax is due.", "a " * 254, "a " * 999])
    assert cat @ kitten > cat @ tax + 0.3
    assert_allclose(long, longer, atol=1e-6)
    encoder = models.real_weights("dinov2-small", "image").encoder
    one, other, blank = encoder.features(np.concatenate([noise(56, 56), np.zeros((1, 56, 56, 3), np.uint8)]))
    assert one @ other > one @ blank


@pytest.mark.parametrize("kind", ["image", "text"])
def test_an_exported_encoder_needs_no_other_library(kind, request):
    weights = locate(request.getfixturevalue(f"{kind}_model"), kind, False)
    write_encoder(weights.checkpoint(), Path("encoder"))
    Path("copy_of_dlx/pretrained").mkdir(parents=True)
    for name in ("errors.py", *SHIPPED):
        shutil.copy(Path(dlx.__file__).parent / name, Path("copy_of_dlx", name))
    inputs = noise(28, 28) if kind == "image" else np.array(TEXTS)
    np.save("inputs.npy", inputs)
    absent = ["dlx", "PIL", "huggingface_hub", "safetensors", "scipy", "torch", *["tokenizers"] * (kind == "image")]
    script = f"""
import sys, pathlib, numpy
sys.modules.update(dict.fromkeys({absent}))
from copy_of_dlx.pretrained.portable import read_encoder
numpy.save("features.npy", read_encoder(pathlib.Path("encoder")).features(numpy.load("inputs.npy")))
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert_allclose(np.load("features.npy"), weights.encoder.features(inputs), atol=1e-6)


def test_an_exported_encoder_says_what_it_lacks(text_model, monkeypatch):
    write_encoder(locate(text_model, "text", False).checkpoint(), Path("encoder"))
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(InputError, match="pip install tokenizers"):
        read_encoder(Path("encoder"))
    Path("encoder/weights.npz").write_bytes(Path("encoder/weights.npz").read_bytes()[:999])
    with pytest.raises(InputError, match="Export it again"):
        read_encoder(Path("encoder"))
