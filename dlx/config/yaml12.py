"""YAML as version 1.2 reads it, with line numbers and bounded size.

PyYAML alone follows 1.1, where `1e-3` is text, `3:1:1` is 10861, `no` is false and `010` is 8. yamlcore mends that.
"""

from dataclasses import dataclass, field
from typing import Any

import yaml
from yaml.composer import Composer
from yamlcore import CCoreLoader

from .. import limits
from ..errors import InputError

_TEXT = "tag:yaml.org,2002:str"


@dataclass
class Document:
    value: Any = None
    lines: dict[str, int] = field(default_factory=dict)  # dotted key → line number


def parse(text: str, source: str) -> Document:
    """Read one YAML document. `source` names it in errors."""
    try:
        loader = _Loader(text, source)
        return Document(loader.get_single_data(), loader.lines)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: not valid YAML: {error.problem}. Check brackets and indents.") from error
    except InputError:
        raise
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{source}: not valid YAML: {error}") from error


def scalar(text: str) -> Any:
    """What the text means where it stands without quotes."""
    loader = CCoreLoader("")
    return loader.construct_object(yaml.ScalarNode(loader.resolve(yaml.ScalarNode, text, (True, False)), text))


def flow(value: Any) -> str:
    """A value as one line of YAML, which reads back the same under 1.1 and 1.2."""
    return yaml.dump([value], Dumper=_Dumper, default_flow_style=True, width=2**30, allow_unicode=True).strip()[1:-1]


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        needs_quotes = not text.isprintable() or CCoreLoader("").resolve(yaml.ScalarNode, text, (True, False)) != _TEXT
        return self.represent_scalar(_TEXT, text, style='"' if needs_quotes else None)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_text)


class _Loader(Composer, CCoreLoader):
    """It looks at each node as it comes, so that a document past a limit is refused before it is built."""

    def __init__(self, text: str, source: str) -> None:
        CCoreLoader.__init__(self, text)
        Composer.__init__(self)
        self.source, self.path, self.lines = source, list[str](), dict[str, int]()
        self.size, self.anchored_sizes = 0, dict[str, int]()

    def compose_node(self, parent: Any, index: Any) -> Any:
        """`index` is a place in a list, the key of a value, or None for a key."""
        event = self.peek_event()
        if parent is not None and index is None:
            return self._key(event)
        if getattr(event, "tag", None) not in (None, _TEXT):
            raise self._error(event, f"the tag {event.tag} is not supported. Write a plain value")
        if len(self.path) > limits.CONFIG_DEPTH:
            raise self._error(event, f"nested past the limit of {limits.CONFIG_DEPTH} levels")
        is_alias, size_before = isinstance(event, yaml.AliasEvent), self.size
        if is_alias and event.anchor not in self.anchored_sizes:
            raise self._error(event, f"the alias *{event.anchor} has no complete anchor before it")
        self.size += self.anchored_sizes[event.anchor] if is_alias else 1
        if self.size > limits.CONFIG_VALUES:
            raise self._error(event, f"past the limit of {limits.CONFIG_VALUES:,} values, counting what aliases repeat")

        self.path.append(str(getattr(index, "value", index)))
        node = super().compose_node(parent, index)
        self.path.pop()
        if event.anchor:
            self.anchored_sizes[event.anchor] = self.size - size_before
        return node

    def _key(self, event: Any) -> yaml.ScalarNode:
        """Always text, since a class may be called 1 or true."""
        if not isinstance(self.get_event(), yaml.ScalarEvent):
            raise self._error(event, "a key must be plain text")
        if (dotted := ".".join([*self.path[1:], event.value])) in self.lines:
            raise self._error(event, f"{dotted} is given twice, first on line {self.lines[dotted]}. Keep one")
        self.lines[dotted] = event.start_mark.line + 1
        return yaml.ScalarNode(_TEXT, event.value)

    def _error(self, event: Any, problem: str) -> InputError:
        return InputError(f"{self.source}, line {event.start_mark.line + 1}: {problem}.")
