"""Settings under dotted keys, such as model.layers, and nested in their sections."""

from collections.abc import Mapping
from typing import Any


def dotted(value: Any) -> Any:
    """The settings under dotted keys, however they were nested."""
    if not isinstance(value, Mapping):
        return {} if value is None else value
    flat: dict[str, Any] = {}
    for key, entry in value.items():
        if isinstance(entry, Mapping):
            flat |= {f"{key}.{name}": inner for name, inner in dotted(entry).items()}
        else:
            flat[key] = entry
    return flat


def without(variant: Any, changes: Mapping[str, Any]) -> Any:
    """A variant that leaves these settings to the config. It cannot embed bins that are taken from it."""
    if not isinstance(variant, Mapping):
        return variant
    left = {key: value for key, value in dotted(variant).items() if key not in changes}
    if changes.get("data.bins") in (0, 1) and left.get("model.embedding") == "bins":
        del left["model.embedding"]
    return left


def set_dotted(settings: dict[str, Any], key: str, value: Any) -> None:
    *sections, name = key.split(".")
    for section in sections:
        inner = settings.get(section)
        settings[section] = dict(inner) if isinstance(inner, Mapping) else {}
        settings = settings[section]
    settings[name] = value
