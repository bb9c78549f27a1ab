"""Python's cycle collector, in processes that are dlx's own."""

import atexit
import gc


def collect_rarely() -> None:
    """Importing Numba and Matplotlib makes half a million lasting objects, which it would scan over and over."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # and once more on the way out
