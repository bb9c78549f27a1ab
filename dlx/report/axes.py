"""Axes that carry dlx's look themselves. Matplotlib's settings are the whole process's, so they are never changed."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.text import Text

GREY = "#8a8f98"
INK = "#22262b"
_FONT_SIZE = 10.5


class StyledAxes(Axes):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.spines[["top", "right"]].set_visible(False)
        self.spines[:].set_edgecolor(GREY)
        self.grid(True, color="#e8eaed")
        self.set_axisbelow(True)
        self.tick_params(labelsize=_FONT_SIZE)
        self.ticklabel_format(useOffset=False)
        for axis in (self.xaxis, self.yaxis):
            axis.label.set_fontsize(_FONT_SIZE)

    def plot(self, *arguments: Any, **options: Any) -> Any:
        look: dict[str, Any] = {"linewidth": 1.8, "markersize": 5}
        return super().plot(*arguments, **look | options)

    def set_title(self, label: str, *arguments: Any, **options: Any) -> Text:
        look: dict[str, Any] = {"loc": "left", "y": 1.0, "fontsize": 11, "fontweight": "bold", "color": INK}
        return super().set_title(label, *arguments, **look | options)

    def text(self, *arguments: Any, **options: Any) -> Text:
        look: dict[str, Any] = {"fontsize": _FONT_SIZE, "color": INK}
        return super().text(*arguments, **look | options)

    def legend(self, *arguments: Any, **options: Any) -> Any:
        look = {"edgecolor": "white", "framealpha": 0.9, "fontsize": 9.5, "labelcolor": INK}
        return super().legend(*arguments, **look | options)

    def draw(self, renderer: Any) -> None:
        for text in self.findobj(Text):
            text.set(parse_math=False, usetex=False)  # a label such as $x$ is text
        super().draw(renderer)
