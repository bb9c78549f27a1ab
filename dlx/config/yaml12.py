"""YAML as version 1.2 reads it, with line numbers and bounded size.

PyYAML follows 1.1, where `1e-3` is text, `3:1:1` is 10861, `no` is false and `010` is 8. So it only parses here,
and the values are built from its events.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from .. import limits
from ..errors import InputError

_PLAIN_SCALARS: list[tuple[re.Pattern[str], Any]] = [
    (re.compile(r"~|null|Null|NULL|"), lambda text: None),
    (re.compile(r"true|True|TRUE|false|False|FALSE"), lambda text: text.lower() == "true"),
    (re.compile(r"[-+]?[0-9]{1,100}"), int),
    (re.compile(r"0o[0-7]+|0x[0-9a-fA-F]+"), lambda text: int(text, 0)),
    (re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?"), float),
    (re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)"), lambda text: float(text.replace(".", ""))),
]
_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass
class Document:
    value: Any = None
    lines: dict[str, int] = field(default_factory=dict)  # dotted key → line number


def parse(text: str, source: str) -> Document:
    """Read one YAML document. `source` names it in errors."""
    try:
        return _Builder(yaml.parse(text, Loader=_Parser), source).document()
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: not valid YAML: {error.problem}. Check brackets and indents.") from error
    except (yaml.YAMLError, UnicodeError) as error:
        raise InputError(f"{source}: not valid YAML: {error}") from error


def scalar(text: str) -> Any:
    return next((convert(text) for pattern, convert in _PLAIN_SCALARS if pattern.fullmatch(text)), text)


def flow(value: Any) -> str:
    """A value as one line of YAML, which reads back the same under 1.1 and 1.2."""
    return yaml.dump([value], Dumper=_Dumper, default_flow_style=True, width=2**30, allow_unicode=True).strip()[1:-1]


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        needs_quotes = scalar(text) != text or not text.isprintable()
        return self.represent_scalar("tag:yaml.org,2002:str", text, style='"' if needs_quotes else None)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_text)


class _Builder:
    def __init__(self, events: Iterator[Any], source: str) -> None:
        self.events, self.source = events, source
        self.lines: dict[str, int] = {}
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.size = 0

    def document(self) -> Document:
        document = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                if document is not None:
                    raise self._error(event, "a second document starts here. Remove the --- line")
                document = Document(self._value(event, ()), self.lines)
        return document or Document()

    def _value(self, event: Any, path: tuple[str, ...]) -> Any:
        if len(path) > limits.CONFIG_DEPTH:
            raise self._error(event, f"nested past the limit of {limits.CONFIG_DEPTH} levels")
        size_before = self.size
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self._error(event, f"the alias *{event.anchor} has no complete anchor before it")
            value, size = self.anchors[event.anchor]
            self.size += size
        else:
            self.size += 1
            value = self._node(event, path)
            if event.anchor:
                self.anchors[event.anchor] = value, self.size - size_before
        if self.size > limits.CONFIG_VALUES:
            raise self._error(event, f"past the limit of {limits.CONFIG_VALUES:,} values, counting what aliases repeat")
        return value

    def _node(self, event: Any, path: tuple[str, ...]) -> Any:
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._error(event, f"the tag {event.tag} is not supported. Write a plain value")
        if isinstance(event, yaml.ScalarEvent):
            return event.value if event.style or event.tag else scalar(event.value)
        if isinstance(event, yaml.SequenceStartEvent):
            return [self._value(item, (*path, str(index))) for index, item in enumerate(self._children())]
        mapping = {}
        for key in self._children():
            if not isinstance(key, yaml.ScalarEvent):
                raise self._error(key, "a key must be plain text")
            dotted = ".".join((*path, key.value))
            if key.value in mapping:
                raise self._error(key, f"{dotted} is given twice, first on line {self.lines[dotted]}. Keep one")
            self.lines[dotted] = _line(key)
            mapping[key.value] = self._value(next(self.events), (*path, key.value))
        return mapping

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def _error(self, event: Any, problem: str) -> InputError:
        return InputError(f"{self.source}, line {_line(event)}: {problem}.")


def _line(event: Any) -> int:
    return event.start_mark.line + 1
