"""One look for every plot. The colours are Okabe and Ito's, and lines differ in dash as well."""

import math
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import ticker
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from ..errors import printable
from ..scoring.metric import Metric
from ..store import files
from .axes import GREY as GREY
from .axes import INK, StyledAxes

BLUE = "#0072B2"
ORANGE = "#D55E00"
GREEN = "#009E73"
PINK = "#CC79A7"
SKY = "#56B4E9"
YELLOW = "#E69F00"
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, YELLOW, INK)
MARKERS = "os^DvPX"
TRAIN: dict[str, Any] = {"color": BLUE, "linestyle": "--", "label": "train"}
DEV: dict[str, Any] = {"color": ORANGE, "label": "dev"}
WIDTH = 6.0  # inches: still legible when scaled to a phone

_drawing = threading.Lock()  # neither Matplotlib nor the warning filters are safe in threads


@contextmanager
def sheet(path: Path, width: float, height: float) -> Iterator[Figure]:
    """An empty figure, saved as a PNG at the end."""
    with _drawing, warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # about glyphs that the font lacks, and flat or empty ranges
        drawing = Figure((width, height), dpi=120)
        canvas = FigureCanvasAgg(drawing)
        yield drawing
        canvas.draw()
        with files.atomic(path) as file:
            Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").save(file, "png", compress_level=2)


@contextmanager
def figure(path: Path, height: float = 3.6, panels: int = 1, left: float = 0.85, bottom: float = 0.55) -> Iterator[Any]:
    """Axes, or a list of them one above the other. Margins are in inches."""
    # Fixed margins: working out a layout takes as long as drawing.
    margins = {
        "left": left / WIDTH,
        "right": 0.965,
        "bottom": bottom / height,
        "top": 1 - 0.35 / height,
        "hspace": 0.28,
    }
    with sheet(path, WIDTH, height) as drawing:
        yield drawing.subplots(panels, sharex=True, gridspec_kw=margins, subplot_kw={"axes_class": StyledAxes})


def log_scale(axes: Any, which: str, ticks: Sequence[float] = ()) -> None:
    """With plain tick labels, since Matplotlib's own are mathtext."""
    getattr(axes, f"set_{which}scale")("log")
    axis = getattr(axes, f"{which}axis")
    low, high = axis.get_data_interval()
    wide = not 0 < low < high < 100 * low
    axis.set_major_locator(
        ticker.FixedLocator(list(ticks))
        if ticks
        else ticker.LogLocator(subs=(1,) if wide else (1, 2, 5), numticks=6 if wide else 9)
    )
    axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter(lambda value, _: f"{value:,.0f}" if 1000 <= value < 1e7 else f"{value:.3g}")


def error_axis(axis: Any, metric: Metric) -> None:
    axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda value, _: f"{100 * value:.4g}%" if metric.is_rate else f"{value:,.6g}")


def whole_ticks(axis: Any) -> None:
    axis.set_major_locator(ticker.MaxNLocator(7, integer=True, min_n_ticks=1))


def setting_axis(axes: Any, values: Sequence[Any], names: Sequence[str]) -> list[float]:
    """Where each value of a setting lies on the x axis: at itself if there are many numbers, or else evenly."""
    distinct = list(dict.fromkeys(names))
    if all(type(value) in (int, float) for value in values):
        if len(distinct) > 8:
            if min(values) > 0 and math.log10(max(values) / min(values)) > 1.3:
                log_scale(axes, "x")
            return list(values)
        distinct.sort(key=float)
    crowded = sum(map(len, distinct)) > 45
    axes.set_xticks(
        range(len(distinct)), [short(name, 14) for name in distinct], rotation=20 * crowded, fontsize=10.5 - 2 * crowded
    )
    return [distinct.index(name) for name in names]


def class_colors(count: int) -> list[Any]:
    return list(PALETTE[:count]) if count <= len(PALETTE) else list(mpl.colormaps["viridis"](np.linspace(0, 1, count)))


def short(text: str, most: int = 24) -> str:
    text = printable(text)
    return text if len(text) <= most else text[: most - 1] + "…"
