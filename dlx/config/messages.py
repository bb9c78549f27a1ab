"""Pydantic's validation errors, reworded to say what is allowed."""

import difflib
import reprlib
from typing import Any

from pydantic import ValidationError

from ..errors import listing

_MOST_PROBLEMS = 10


class ConflictError(ValueError):
    """Settings that are valid alone and not together. `key` is the one to change."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def explain(error: ValidationError, keys: list[str]) -> dict[str, str]:
    """What is wrong, by dotted key. `keys` are those of all the settings."""
    known = {*keys, *(key.rpartition(".")[0] for key in keys)} - {""}
    by_key: dict[str, list[Any]] = {}
    for detail in error.errors():
        cause = detail.get("ctx", {}).get("error")
        key = ".".join(map(str, detail["loc"]))
        if isinstance(cause, ConflictError):
            key = cause.key
        elif detail["type"] != "extra_forbidden":
            # A location goes on past the setting, into list positions and the branches of a union.
            while "." in key and key not in known:
                key = key.rpartition(".")[0]
        by_key.setdefault(key, []).append(detail)
    return {key: _problem(key, details, known) for key, details in list(by_key.items())[:_MOST_PROBLEMS]}


def _problem(key: str, details: list[Any], known: set[str]) -> str:
    first = details[0]
    if first["type"] == "extra_forbidden":
        return f"is not a setting. {_nearest(key, known)}"
    if first["type"] == "missing" and key in ("data", "data.path"):
        return "is required. Set data.path to a table, an image folder or builtin:digits."
    if first["type"] == "model_type":
        return f"must be a section of settings: {listing(_children(key, known), 20)}."
    if isinstance(cause := first.get("ctx", {}).get("error"), ConflictError):
        return str(cause) if "\n" in str(cause) else f"{cause}."  # a last line may point into the one above
    # Of a union's branches, those of the wrong type altogether say the least.
    telling = [detail for detail in details if not detail["type"].endswith("_type")] or details
    rules = dict.fromkeys(_rule(detail) for detail in telling)
    return f"must {', or '.join(rules)}. It is {reprlib.repr(telling[0]['input'])}."


def _rule(detail: Any) -> str:
    message = detail["msg"].removeprefix("Value error, ").split(", unable to parse")[0]
    if detail["type"] == "too_long":
        return f"stay within the limit of {detail['ctx']['max_length']:,} values"
    if detail["type"] == "missing":
        return "have two values"
    if detail["type"] == "less_than_equal":
        return f"stay within the limit of {detail['ctx']['le']:,g}"
    for opening in ("Input should ", "String should ", "must "):
        if message.startswith(opening):
            return message.removeprefix(opening)
    return f"be valid ({message})"


def _nearest(key: str, known: set[str]) -> str:
    section, _, name = key.rpartition(".")
    siblings = _children(section, known)
    elsewhere = sorted(other for other in known if other == name or other.endswith(f".{name}"))
    nearby = [f"{section}.{close}".lstrip(".") for close in difflib.get_close_matches(name.lower(), siblings)]
    if key in known:
        return "In a file, nest it under its section rather than write the dots."
    if guesses := elsewhere or nearby:
        return f"Did you mean {guesses[0]}?"
    return f"Choose from: {listing(siblings, 20)}."


def _children(section: str, known: set[str]) -> list[str]:
    return sorted(name for parent, _, name in (key.rpartition(".") for key in known) if parent == section)
