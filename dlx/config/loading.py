"""From a YAML file or a dict, plus overrides, to a valid Config with absolute paths."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from .. import limits
from ..errors import InputError
from ..shell import command
from . import yaml12
from .config import BUILTIN, Config, is_path, keys_with, setting_keys
from .dotted import dotted, set_dotted, without
from .messages import explain
from .tags import Stage, Trait

ConfigSource = str | os.PathLike[str] | Mapping[str, Any] | Config
Overrides = Iterable[str] | Mapping[str, Any]


def load_config(source: ConfigSource, overrides: Overrides = ()) -> Config:
    """Paths in a file are relative to that file; those in overrides and dicts, to the working directory."""
    changes = parse_overrides(overrides)
    if isinstance(source, str) and source.startswith(BUILTIN):
        source = {"data": {"path": source}}
    if isinstance(source, Config | Mapping):
        file = None
        document = yaml12.Document(source.model_dump() if isinstance(source, Config) else dict(source))
    else:
        file = Path(source)
        document = _read(file)
    settings = _without_empty_sections(document.value)
    _anchor_paths(settings, file.parent if file else Path())
    for key, value in changes.items():
        set_dotted(settings, key, value)
    _anchor_paths(settings, Path())
    if "model.variants" not in changes:
        _hold_for_every_member(settings, changes)

    def place(key: str) -> str:
        if any(f"{key}.".startswith(f"{changed}.") or changed.startswith(f"{key}.") for changed in changes):
            return "override"
        while key and key not in document.lines:
            key = key.rpartition(".")[0]
        return f"{file}, line {document.lines[key]}" if key else str(file or "config")

    config = _validate(settings, place)
    return config if config.name else config.changed({"name": stem(file or config.data.path)})


def varied(config: Config, change: Mapping[str, Any]) -> Config:
    """The config with a change that leaves the split as it is: errors on other rows could not be compared."""
    changed = load_config(config, change)
    for key in keys_with(Stage.SPLIT):
        if key in change or changed.get(key) != config.get(key):
            raise InputError(
                f"{key} cannot be varied: it would change the split, and test rows would train. Give it one value."
            )
    for key in keys_with(Trait.JUDGING):
        if changed.get(key) != config.get(key):
            raise InputError(f"{key} cannot be varied: the scores would mean different things. Give it one value.")
    # Under metric.name: auto, balanced class weights would bring another metric with them.
    was, now = (each.training.class_weight == "balanced" for each in (config, changed))
    if config.metric.name == "auto" and was != now:
        return changed.changed({"metric.name": "balanced_error" if was else "error"})
    return changed


def parse_overrides(overrides: Overrides) -> dict[str, Any]:
    if isinstance(overrides, Mapping):
        return dict(overrides)
    pairs = map(split_assignment, [overrides] if isinstance(overrides, str) else overrides)
    return {key: yaml12.parse(text, f"override {key}").value for key, text in pairs}


def split_assignment(assignment: str) -> tuple[str, str]:
    key, equals, text = assignment.partition("=")
    if not equals or not key.strip():
        raise InputError(f"{assignment!r} is not a setting. Write KEY=VALUE, such as regularizer.l2=0.7")
    return key.strip(), text


def stem(path: str | Path) -> str:
    """A file's name without folder, type or compression."""
    return Path(Path(str(path).removeprefix(BUILTIN)).name.removesuffix(".gz")).stem or "run"


def _read(file: Path) -> yaml12.Document:
    if not file.is_file():
        hint = f" Did you mean {file / 'config.yaml'}?" if (file / "config.yaml").is_file() else ""
        raise InputError(f"{file}: no such config file.{hint}")
    for_data = f"If this is data, write a config for it: {command('init', file)}"
    limits.require_at_most(file.stat().st_size, limits.CONFIG_BYTES, f"{file}: bytes in a config", for_data)
    try:
        document = yaml12.parse(file.read_text(encoding="utf-8-sig"), str(file))
    except UnicodeDecodeError as error:
        raise InputError(f"{file}: a config must be YAML saved as UTF-8. {for_data}") from error
    if not isinstance(document.value, dict):
        raise InputError(f"{file}: a config is a YAML mapping, with at least data.path. {for_data}")
    return document


def _without_empty_sections(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A section whose keys are all commented out reads as null, and means the defaults."""
    sections = {*Config.model_fields, "augment"} - {"seed"}
    return {
        key: _without_empty_sections(value) if key == "regularizer" and isinstance(value, Mapping) else value
        for key, value in settings.items()
        if value is not None or key not in sections
    }


def _hold_for_every_member(settings: dict[str, Any], changes: Mapping[str, Any]) -> None:
    """An override would otherwise do nothing wherever a variant has its own value."""
    model = settings.get("model")
    if changes and isinstance(model, Mapping) and isinstance(variants := model.get("variants"), list):
        set_dotted(settings, "model.variants", [without(variant, dotted(changes)) for variant in variants])


def _anchor_paths(settings: dict[str, Any], folder: Path) -> None:
    for key in (*keys_with(Trait.PATH), *keys_with(Trait.MODEL)):
        section, name = key.split(".")
        path = settings[section].get(name) if isinstance(settings.get(section), Mapping) else None
        if path is not None and is_path(key, path):
            if "\0" in str(path):
                raise InputError(f"{key}: {path!r} is not a path.")
            anchored = folder.resolve() / os.path.expanduser(path)  # noqa: PTH111 (Path's version raises on ~nobody)
            set_dotted(settings, key, os.path.normpath(anchored))


def _validate(settings: dict[str, Any], place: Callable[[str], str]) -> Config:
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        problems = explain(error, setting_keys())
        raise InputError("\n".join(f"{place(key)}: {key} {problem}" for key, problem in problems.items())) from None
