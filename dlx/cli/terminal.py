"""Lines and tables on standard output. All text is printed as it is, never as markup."""

import io
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from ..config.yaml12 import flow
from ..errors import printable


@cache
def _console() -> Console:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    return Console(highlight=False)


def line(text: str = "", style: str = "", wrap: bool = True) -> None:
    """Wrapped at the words in a terminal, and left whole in a pipe."""
    _console().print(Text(printable(text), style), soft_wrap=not (wrap and _console().is_terminal))


def suggest(command: str) -> None:
    line(f"Next: {command}", "cyan", wrap=False)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], align: str, styles: Sequence[str] = ()) -> None:
    """`align` has < or > for each column. Rich's own tables take a second to lay out a thousand rows."""
    cells = [[printable(str(cell)) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    text = Text()
    for row, style in zip(cells, ["bold", *(styles or [""] * len(cells))], strict=False):
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = (cell + gap if side == "<" else gap + cell for cell, gap, side in zip(row, gaps, align, strict=True))
        if any(row):
            text.append("  " + "  ".join(padded).rstrip() + "\n", style)
    _console().print(text, end="", soft_wrap=True)


def settings_table(runs: Sequence[str], settings: Mapping[str, Sequence[object]]) -> None:
    """Those that differ between the runs."""
    if settings:
        table(["setting", *runs], ([key, *map(flow, each)] for key, each in settings.items()), "<" + ">" * len(runs))
    else:
        line("The settings are the same.")
    line()
