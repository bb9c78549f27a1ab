"""How a result shows itself at a prompt and in a notebook: a few lines, and its plot."""

import base64
import html
from pathlib import Path

from ..errors import printable


class Shown:
    """A dataclass that derives from this must say `repr=False`."""

    def summary(self) -> list[str]:
        raise NotImplementedError

    def picture(self) -> Path | None:
        return None

    def __repr__(self) -> str:
        return "\n".join(map(printable, self.summary()))

    def _repr_html_(self) -> str:
        first, *others = map(html.escape, self.summary())
        page = "<br>".join([f"<b>{first}</b>", *others])
        if (picture := self.picture()) and picture.is_file():
            data = base64.b64encode(picture.read_bytes()).decode()
            page += f'<br><img src="data:image/png;base64,{data}" alt="{html.escape(picture.stem)}" width="540">'
        # The classes keep Jupyter from reading a user's $ signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{page}</div>'
