"""dlx: train a neural network from a config, and learn why it is not better.

The verbs take what their commands take, return typed results, and never print. See docs/python.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from .errors import DataChangedError, DivergedError, DlxError, InputError, Interrupted
    from .workflows.compare import compare
    from .workflows.curve import curve
    from .workflows.diagnose import diagnose
    from .workflows.evaluate import evaluate
    from .workflows.export import export
    from .workflows.gradcheck import gradcheck
    from .workflows.init import init
    from .workflows.predict import load, predict
    from .workflows.progress import Progress
    from .workflows.resume import resume
    from .workflows.runs import runs
    from .workflows.sweep import sweep
    from .workflows.train import train
    from .workflows.tune import tune

__all__ = [
    "DataChangedError",
    "DivergedError",
    "DlxError",
    "InputError",
    "Interrupted",
    "Progress",
    "compare",
    "curve",
    "diagnose",
    "evaluate",
    "export",
    "gradcheck",
    "init",
    "load",
    "predict",
    "resume",
    "runs",
    "sweep",
    "train",
    "tune",
]


def __getattr__(name: str) -> Any:
    """Each verb is imported on first use, so that `dlx --help` does not wait for NumPy."""
    if name not in __all__:
        raise AttributeError(f"module 'dlx' has no attribute {name!r}")
    verb = "predict" if name == "load" else name.lower()
    return getattr(
        import_module(".errors" if name.endswith(("Error", "Interrupted")) else f".workflows.{verb}", __name__), name
    )


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
