"""Data that needs no download: two real sets, and generated ones whose noise floor is known."""

import math
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from urllib.parse import parse_qsl

import numpy as np

from ...config.config import BUILTIN
from ...errors import InputError, suggest
from .arrays import Arrays
from .shops import weekly_sales

_FILES = {"digits": "digits.npz", "penguins": "penguins.csv"}
TARGETS = {"builtin:penguins": "species", "builtin:shops": "sales"}
_SHOPS, _SHOPS_OPTIONS = "shops", {"rows": 2496.0, "noise": 0.04, "seed": 0.0}
_MOST_CELLS = 100_000_000

Generated = tuple[np.ndarray, np.ndarray]


def _moons(rng: np.random.Generator, rows: int, noise: float) -> Generated:
    y, angle = rng.integers(2, size=rows), rng.uniform(0, np.pi, rows)
    arc = np.column_stack([np.cos(angle), np.sin(angle)])
    return _flipped(rng, np.where(y[:, None], [1, 0.5] - arc, arc), y, 0.15, noise)


def _circles(rng: np.random.Generator, rows: int, noise: float) -> Generated:
    y, angle = rng.integers(2, size=rows), rng.uniform(0, 2 * np.pi, rows)
    return _flipped(rng, _polar(1 - y / 2, angle), y, 0.2, noise)


def _spirals(rng: np.random.Generator, rows: int, noise: float) -> Generated:
    y, turn = rng.integers(2, size=rows), np.sqrt(rng.uniform(0.02, 1, rows))
    return _flipped(rng, _polar(turn, 3 * np.pi * turn + np.pi * y), y, 0.09, noise)


def _gaussians(rng: np.random.Generator, rows: int, noise: float) -> Generated:
    """Two unit Gaussians, just so far apart that they overlap by `noise`."""
    from statistics import NormalDist

    y = rng.integers(2, size=rows)
    distance = -NormalDist().inv_cdf(max(noise, 1e-12))
    return rng.standard_normal((rows, 2)) + (2 * y[:, None] - 1) * distance / math.sqrt(2), y


def _regression(rng: np.random.Generator, rows: int, noise: float) -> Generated:
    """Friedman's first function (1991), plus Gaussian noise."""
    x = rng.uniform(size=(rows, 5))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
    return x, y + noise * rng.standard_normal(rows)


def _polar(radius: np.ndarray, angle: np.ndarray) -> np.ndarray:
    return radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])


def _flipped(rng: np.random.Generator, x: np.ndarray, y: np.ndarray, spread: float, noise: float) -> Generated:
    """Spread the points too little for the classes to touch, and flip labels: the Bayes error is exactly `noise`."""
    x = x + _polar(spread * np.sqrt(rng.uniform(size=len(x))), rng.uniform(0, 2 * np.pi, len(x)))
    return x, y ^ (rng.permutation(len(y)) < noise * len(y))


_GENERATORS: dict[str, tuple[Callable[[np.random.Generator, int, float], Generated], float]] = {
    "moons": (_moons, 0.05),
    "circles": (_circles, 0.05),
    "spirals": (_spirals, 0.05),
    "gaussians": (_gaussians, 0.1),
    "regression": (_regression, 1.0),
}


def builtin_source(name: str) -> Path | Arrays | dict[str, np.ndarray]:
    """`builtin:NAME`, where a generated set may go on with `?rows=500&noise=0.1&extra=20&seed=1`."""
    kind, options = _parse(name)
    if kind in _FILES:
        return Path(str(resources.files("dlx.data") / "builtin_sets" / _FILES[kind]))
    rng, rows = np.random.default_rng(int(options["seed"])), int(options["rows"])
    if kind == _SHOPS:
        return weekly_sales(rng, rows, options["noise"])
    x, y = _GENERATORS[kind][0](rng, rows, options["noise"])
    return Arrays(name, np.hstack([x, rng.standard_normal((rows, int(options["extra"])))]), y)


def noise_floor(name: str) -> float | None:
    """The Bayes error of a generated set."""
    kind, options = _parse(name) if name.startswith(BUILTIN) else ("", {})
    return options["noise"] if kind in _GENERATORS else None


def _parse(name: str) -> tuple[str, dict[str, float]]:
    kind, _, query = name.removeprefix(BUILTIN).partition("?")
    if kind not in (kinds := [*_FILES, *_GENERATORS, _SHOPS]):
        raise InputError(f"data.path: there is no built-in set {kind!r}. {suggest(kind, kinds)}")
    options = {"rows": 3000.0, "noise": _GENERATORS[kind][1], "extra": 0.0, "seed": 0.0} if kind in _GENERATORS else {}
    options |= _SHOPS_OPTIONS if kind == _SHOPS else {}
    for key, value in parse_qsl(query, keep_blank_values=True):
        if key not in options or len(value) > 15 or not value.replace(".", "", 1).isdecimal():
            raise InputError(
                f"data.path: {key}={value} is not an option of {kind}. It takes: {', '.join(options) or 'none'}."
            )
        options[key] = float(value)
    if options and (
        options["rows"] * (5 + options.get("extra", 0)) > _MOST_CELLS
        or (kind != "regression" and options["noise"] > 0.5)
    ):
        raise InputError(f"data.path: {name} is past the limit of {_MOST_CELLS:,} cells, or of 0.5 for label noise.")
    return kind, options
