"""For two numeric inputs: the model's decision everywhere, under the training rows."""

from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap

from ..model.model import Model
from . import style
from .style import short


def draw_boundary(axes: Any, model: Model, pictures: dict[str, np.ndarray]) -> None:
    (x, y), points, labels = pictures["grid_axes"], pictures["points"], pictures["point_labels"]
    classes = model.task.classes
    colors = style.class_colors(len(classes))
    scale: dict[str, Any] = {"cmap": "viridis", "vmin": labels.min(), "vmax": labels.max()}
    if classes:
        scale = {"cmap": ListedColormap(colors), "vmin": -0.5, "vmax": len(classes) - 0.5}
    axes.imshow(pictures["grid"], extent=(x[0], x[-1], y[0], y[-1]), origin="lower", aspect="auto", alpha=0.25, **scale)
    if 0 < len(classes) <= len(style.MARKERS):
        marks = [
            axes.plot(*points[labels == i].T, style.MARKERS[i], color=color, markersize=3.5)[0]
            for i, color in enumerate(colors)
        ]
        axes.legend(marks, [f" {short(name, 14)}" for name in classes], loc="upper right", handletextpad=0)
    else:
        axes.scatter(*points.T, c=labels, s=12, **scale)
    names = [short(column.name, 40) for column in model.inputs.columns]
    axes.set(title="Decision boundary" if classes else "Fitted surface", xlabel=names[0], ylabel=names[1])
    axes.grid(False)
