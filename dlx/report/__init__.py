"""Plots and the HTML page, drawn from a stored run."""

import threading
from importlib import import_module

from ..store.run import Run


def preload() -> None:
    """Import Matplotlib in the background, for a process that is about to wait for its workers anyway."""
    threading.Thread(target=import_module, args=(".style", __name__)).start()


def refresh(run: Run, *subjects: str) -> None:
    """Redraw the plots of some subjects (training, diagnosis, curves, sweep), and then the page."""
    if subjects:
        import_module(".style", __name__)  # waits for a preload, if one is under way
    from .page import write_page

    for subject in subjects:
        import_module(f".{subject}_plots", __name__).draw(run)  # Matplotlib is slow to import, and not always needed
    write_page(run)
