"""A Config as YAML text, with paths that are valid from the file's own place."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ..errors import printable
from .config import Config, is_path
from .yaml12 import flow


def config_text(
    config: Config,
    folder: Path,
    heading: str = "",
    comments: Mapping[str, str] | None = None,
    only: Collection[str] | None = None,
) -> str:
    """The text of a config file that will lie in `folder`: all settings or `only` some, with comments by key."""
    lines = [_comment(line) for line in heading.splitlines()]
    open_sections: list[str] = []
    for key, value in config.flat().items():
        if only is not None and key not in only:
            continue
        *sections, name = key.split(".")
        for depth, section in enumerate(sections):
            if open_sections[: depth + 1] != sections[: depth + 1]:
                lines.append(f"{'  ' * depth}{section}:")
        open_sections = sections
        indent, items = "  " * len(sections), _lines_under(key, value)
        line = f"{indent}{name}:" + (
            "" if items else f" {flow(_path_from(folder, value) if is_path(key, value) else value)}"
        )
        lines.append(f"{line:<28} {_comment(comments[key])}" if comments and key in comments else line)
        lines += [f"{indent}  {item}" for item in items]
    return "\n".join(lines) + "\n"


def _lines_under(key: str, value: Any) -> list[str]:
    """For the settings that are easier to read with a line to each entry."""
    if key == "model.variants":
        return [f"- {flow(variant)}" for variant in value]
    if key in ("data.derived", "data.missing"):
        return [f"{flow(name)}: {flow(entry)}" for name, entry in value.items()]
    return []


def as_overrides(changes: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={flow(value).replace(', ', ',')}" for key, value in changes.items())


def _comment(text: str) -> str:
    # Column names end up in comments, where a line break would start a setting.
    return f"# {printable(text)}"


def _path_from(folder: Path, path: str) -> str:
    """Relative inside the folder or the project, so that either can move as a whole; absolute outside them."""
    folder, project = folder.resolve(), Path.cwd()
    together = Path(path).is_relative_to(folder) or (
        Path(path).is_relative_to(project) and folder.is_relative_to(project)
    )
    return Path(os.path.relpath(path, folder)).as_posix() if together else path
