"""An encoder in a folder that NumPy alone can read, for the export."""

import json
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ..errors import InputError
from .checkpoint import Checkpoint, kind_of
from .image_encoder import ImageEncoder
from .text_encoder import TextEncoder

# The modules that an export must copy to call `read_encoder`, besides dlx/errors.py.
SHIPPED = tuple(
    f"pretrained/{name}.py"
    for name in (
        "__init__",
        "checkpoint",
        "image_encoder",
        "pooling",
        "portable",
        "resizing",
        "text_encoder",
        "transformer",
    )
)
_CONFIG, _ARRAYS, _TOKENIZER = "config.json", "weights.npz", "tokenizer.json"


def build_encoder(checkpoint: Checkpoint) -> ImageEncoder | TextEncoder:
    return ImageEncoder(checkpoint) if checkpoint.kind == "image" else TextEncoder(checkpoint)


def write_encoder(checkpoint: Checkpoint, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _CONFIG).write_text(json.dumps(checkpoint.config, indent=2), encoding="utf-8")
    np.savez(folder / _ARRAYS, **checkpoint.arrays)  # type: ignore[arg-type]
    if checkpoint.tokenizer is not None:
        (folder / _TOKENIZER).write_text(checkpoint.tokenizer, encoding="utf-8")


def read_encoder(folder: Path) -> ImageEncoder | TextEncoder:
    try:
        config = json.loads((folder / _CONFIG).read_bytes())
        tokenizer = (folder / _TOKENIZER).read_text(encoding="utf-8") if kind_of(config) == "text" else None
        with (folder / _ARRAYS).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            checkpoint = Checkpoint(config, dict(arrays), tokenizer)
    except (OSError, ValueError, EOFError, BadZipFile) as error:
        raise InputError(f"The encoder in {folder} is damaged or incomplete ({error}). Export it again.") from error
    return build_encoder(checkpoint)
