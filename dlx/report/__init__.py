"""Plots and the HTML page, drawn from a stored run."""

import threading
from functools import cache
from importlib import import_module

from ..store.run import Run

_loading = threading.Lock()


@cache
def preload() -> None:
    """Get ready to draw in the background, for a process that is about to wait for its workers anyway."""

    def load() -> None:
        with _loading:
            import_module(".style", __name__)
            import_module(".page", __name__).template()

    threading.Thread(target=load).start()


def refresh(run: Run, *subjects: str) -> None:
    """Redraw the plots of some subjects (training, diagnosis, explanation, curves, sweep), and then the page."""
    with _loading:  # waits for a preload, if one is under way
        from .page import write_page

    for subject in subjects:
        import_module(f".{subject}_plots", __name__).draw(run)  # Matplotlib is slow to import, and not always needed
    write_page(run)
