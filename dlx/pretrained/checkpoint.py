"""A pretrained model as plain values: its config, its arrays and its tokenizer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ..errors import InputError

Kind = Literal["image", "text"]

_KINDS: dict[str, Kind] = {"dinov2": "image", "bert": "text"}
_SIZES = ("hidden_size", "num_hidden_layers", "num_attention_heads")
_SIZES_BY_KIND = {"image": ("patch_size",), "text": ("max_position_embeddings",)}
# The only choices that the forward pass implements. Each is also the default.
_FIXED = {"hidden_act": "gelu", "use_swiglu_ffn": False, "position_embedding_type": "absolute", "is_decoder": False}


def kind_of(config: Any) -> Kind:
    """What the model in this config.json reads. Refuses one that dlx cannot run."""
    model_type = config.get("model_type") if isinstance(config, dict) else None
    if not isinstance(model_type, str) or model_type not in _KINDS:
        raise InputError(
            f"Its model_type is {model_type!r}. dlx runs 'dinov2' for images, and 'bert' (such as MiniLM) for text."
        )
    kind = _KINDS[model_type]
    if config.get("use_swiglu_ffn"):
        raise InputError("It has SwiGLU layers, which dlx does not run. DINOv2's small, base and large have none.")
    for name, supported in _FIXED.items():
        if config.get(name, supported) != supported:
            raise InputError(f"Its {name} is {config[name]!r}, and dlx runs only {supported!r}.")
    for name in (*_SIZES, *_SIZES_BY_KIND[kind]):
        if not isinstance(config.get(name), int) or config[name] < 1:
            raise InputError(f"Its config needs a positive whole number for {name}.")
    if config["hidden_size"] % config["num_attention_heads"]:
        raise InputError("Its hidden_size is not a multiple of its num_attention_heads.")
    if not isinstance(config.get("layer_norm_eps"), float):
        raise InputError("Its config needs a small number for layer_norm_eps.")
    return kind


@dataclass(frozen=True, eq=False)
class Checkpoint:
    config: dict[str, Any]  # config.json
    arrays: Mapping[str, np.ndarray]  # by their names in model.safetensors
    tokenizer: str | None = None  # the text of tokenizer.json

    @property
    def kind(self) -> Kind:
        return kind_of(self.config)

    def array(self, name: str, *shape: int | None) -> np.ndarray:
        """As float32, checked against the shape, in which None stands for any size."""
        array = next((self.arrays[stored] for stored in self._spellings(name) if stored in self.arrays), None)
        if array is None:
            raise InputError(f"Its weights lack {name}.")
        if array.ndim != len(shape) or any(
            size not in (None, has) for size, has in zip(shape, array.shape, strict=True)
        ):
            raise InputError(f"Its {name} has the shape {array.shape}, which does not fit its config.")
        if array.dtype.kind in "iu":
            raise InputError(f"Its {name} is quantised, and dlx needs floating-point weights.")
        array = array.astype(np.float32, copy=False)
        if not np.isfinite(array).all():
            raise InputError(f"Its {name} has values that are not numbers.")
        return array

    def _spellings(self, name: str) -> list[str]:
        """The first BERTs say gamma and beta, and a model that was saved with a head has its type before each name."""
        older = name.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta")
        return [prefix + each for prefix in ("", f"{self.config['model_type']}.") for each in (name, older)]
