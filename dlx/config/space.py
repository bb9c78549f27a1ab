"""The values that a sweep tries: lists, ranges and log ranges, by dotted key."""

import itertools
import math
import random
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from .. import limits
from ..errors import InputError
from . import yaml12
from .loading import split_assignment

SpaceSource = Iterable[str] | Mapping[str, Any]
DEFAULT_SAMPLES = 20
_RANGE = re.compile(r"(log:)?\s*([-+.\de]*\d)\.\.([-+.\de]+)", re.IGNORECASE)


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool

    def draw(self, rng: random.Random) -> float:
        if self.log:
            value = math.exp(rng.uniform(math.log(self.low), math.log(self.high)))
        else:
            value = rng.uniform(self.low, self.high)
        return min(max(float(f"{value:.3g}"), self.low), self.high)


Space = dict[str, list[Any] | Range]


def parse_space(source: SpaceSource) -> Space:
    """From `KEY=A,B`, `KEY=LOW..HIGH` and `KEY=log:LOW..HIGH`, or a dict of lists and such texts."""
    if isinstance(source, Mapping):
        pairs = list(source.items())
    else:
        pairs = [split_assignment(text) for text in ([source] if isinstance(source, str) else source)]
    space: Space = {}
    for key, values in pairs:
        if key in space:
            raise InputError(f"{key} is given twice. Give all its values once: {key}=A,B")
        space[key] = _parse_values(key, values)
        if space[key] == []:
            raise InputError(f"{key} has no values. Write {key}=A,B or {key}=LOW..HIGH")
    return space


def points(space: Space, samples: int | None, seed: int, whole: Iterable[str] = ()) -> list[dict[str, Any]]:
    """The full grid, or distinct random draws if `samples` or a range asks for them. `whole` keys are integers."""
    lists = {key: values for key, values in space.items() if isinstance(values, list)}
    grid_size = math.prod(map(len, lists.values())) if len(lists) == len(space) else None
    count = samples or grid_size or DEFAULT_SAMPLES
    limits.require_at_most(count, limits.TRIALS, "Settings in a sweep", "Draw some at random with --samples.")
    if grid_size and grid_size <= count:
        return [dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values())]

    rng, whole = random.Random(seed), set(whole) - lists.keys()
    drawn: dict[str, dict[str, Any]] = {}
    for _ in range(20 * count):
        point = {key: v.draw(rng) if isinstance(v, Range) else rng.choice(v) for key, v in space.items()}
        point |= {key: round(point[key]) for key in whole}
        drawn.setdefault(repr(point), point)
        if len(drawn) == count:
            break
    return list(drawn.values())


def _parse_values(key: str, values: Any) -> list[Any] | Range:
    if not isinstance(values, str):
        values = values.tolist() if hasattr(values, "tolist") else values
        return list(values) if isinstance(values, list | tuple | range) else [values]
    if not (match := _RANGE.fullmatch(values.strip())):
        return yaml12.parse(f"[{values}]", f"the values of {key}").value
    log, low, high = bool(match[1]), yaml12.scalar(match[2]), yaml12.scalar(match[3])
    if isinstance(low, str) or isinstance(high, str) or not low < high < math.inf or (log and low <= 0):
        raise InputError(f"{key}={values}: a range is LOW..HIGH with LOW < HIGH, and a log range needs LOW above 0.")
    return Range(low, high, log)
