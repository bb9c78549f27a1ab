"""Pretrained models for tests: tiny random ones saved to a folder, and the real ones where they can be had."""

import os
import string
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from dlx.errors import InputError
from dlx.pretrained.weights import Weights, is_installed, locate

TINY_WIDTH, TINY_PATCH = 24, 14
_SIZES = {"hidden_size": TINY_WIDTH, "num_hidden_layers": 2, "num_attention_heads": 3}


def tiny_dinov2(folder: Path, seed: int = 0, **config) -> Path:
    _, transformers = _oracle()
    config = _SIZES | {"image_size": 5 * TINY_PATCH, "patch_size": TINY_PATCH} | config
    return _save(transformers.Dinov2Model(transformers.Dinov2Config(**config)), folder, seed)


def tiny_minilm(folder: Path, seed: int = 0, **config) -> Path:
    """Its tokens are single letters and digits."""
    _, transformers = _oracle()
    from tokenizers import BertWordPieceTokenizer

    letters = string.ascii_lowercase + string.digits
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters)]
    config = _SIZES | {"vocab_size": len(words), "intermediate_size": 40} | config
    folder = _save(transformers.BertModel(transformers.BertConfig(**config)), folder, seed)
    tokenizer = BertWordPieceTokenizer({word: index for index, word in enumerate(words)})
    # MiniLM's own file has these, and dlx must overrule them.
    tokenizer.enable_truncation(128)
    tokenizer.enable_padding(length=128)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def real_weights(name: str, kind: str) -> Weights:
    """Skips the test if they cannot be had, unless DLX_TEST_REQUIRE_HUB is set."""
    found = _located(name, kind)
    if isinstance(found, str):
        (pytest.fail if os.environ.get("DLX_TEST_REQUIRE_HUB") else pytest.skip)(found)
    return found


def reference_image_features(folder: Path, images: np.ndarray) -> np.ndarray:
    torch, transformers = _oracle()
    pixels = (images / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.no_grad():
        model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32)
        return model(torch.tensor(pixels).float().permute(0, 3, 1, 2)).pooler_output.numpy()


def reference_text_features(
    folder: Path, texts: list[str], most_tokens: int = 256, pooling: str = "mean"
) -> np.ndarray:
    torch, transformers = _oracle()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"), pad_token="[PAD]")
    batch = tokenizer(texts, padding=True, truncation=True, max_length=most_tokens, return_tensors="pt")
    with torch.no_grad():
        tokens = transformers.AutoModel.from_pretrained(folder)(**batch).last_hidden_state
    mask = batch["attention_mask"][..., None]
    pooled = {
        "mean": (tokens * mask).sum(1) / mask.sum(1),
        "max": tokens.masked_fill(mask == 0, -torch.inf).amax(1),
        "cls": tokens[:, 0],
    }
    return torch.nn.functional.normalize(pooled[pooling]).numpy()


@cache
def _located(name: str, kind: str) -> Weights | str:
    """Or the reason why not, so that a missing network is waited for only once."""
    if not is_installed():
        return "The pretrained extra is not installed."
    try:
        return locate(name, kind, download=True)
    except InputError as error:
        return str(error)


def _oracle():
    return pytest.importorskip("torch"), pytest.importorskip("transformers")


def _save(model, folder: Path, seed: int) -> Path:
    """A new model's biases are 0 and its gains 1, which would hide a mistake in either. So all are drawn anew."""
    torch, _ = _oracle()
    generator = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            is_gain = "norm" in name.lower() and name.endswith("weight")
            parameter.normal_(float(is_gain), 0.03 if "projection" in name else 0.3, generator=generator)
    model.save_pretrained(folder)
    return Path(folder)
