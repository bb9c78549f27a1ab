"""How a sentence model makes one vector of a text's tokens."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..errors import InputError, listing

FILE = "1_Pooling/config.json"  # where sentence-transformers keeps the choice
USUAL = "mean"

# From tokens (tokens, width) and the place of each text's first, to (texts, width). Only the direction is kept.
POOLINGS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "mean": np.add.reduceat,
    "max": np.maximum.reduceat,
    "cls": lambda tokens, starts: tokens[starts],
}
_SWITCH = "pooling_mode_"
_OTHER_NAMES = {
    "cls_token": "cls",
    "max_tokens": "max",
    **dict.fromkeys(("mean_tokens", "mean_sqrt_len_tokens"), "mean"),
}


def read_pooling(path: Path) -> str:
    """The file either names the mode, or has a switch for each."""
    try:
        settings = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"Its {FILE} is damaged ({error}).") from error
    switched_on = [key.removeprefix(_SWITCH) for key, on in settings.items() if on and key.startswith(_SWITCH)]
    named = settings.get("pooling_mode") or switched_on or USUAL
    modes = [_OTHER_NAMES.get(name, name) for name in map(str, named if isinstance(named, list) else [named])]
    if len(modes) > 1 or modes[0] not in POOLINGS:
        raise InputError(f"Its {FILE} asks for {' and '.join(modes)} pooling, and dlx runs one of {listing(POOLINGS)}.")
    return modes[0]
