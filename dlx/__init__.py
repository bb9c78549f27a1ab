"""dlx: train a neural network from a config, and learn why it is not better.

The verbs take what their commands take, return typed results, and never print. See docs/python.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .version import __version__ as __version__

if TYPE_CHECKING:
    from .api.compare import compare
    from .api.curve import curve
    from .api.diagnose import diagnose
    from .api.estimators import Classifier as Classifier
    from .api.estimators import Regressor as Regressor
    from .api.evaluate import evaluate
    from .api.explain import explain
    from .api.export import export
    from .api.forecast import forecast
    from .api.gradcheck import gradcheck
    from .api.init import init
    from .api.predict import load, predict
    from .api.resume import resume
    from .api.runs import runs
    from .api.sweep import sweep
    from .api.train import train
    from .api.tune import tune
    from .errors import DataChangedError, DivergedError, DlxError, InputError, Interrupted
    from .progress import Progress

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
    "explain",
    "export",
    "forecast",
    "gradcheck",
    "init",
    "load",
    "predict",
    "refit",
    "resume",
    "runs",
    "sweep",
    "train",
    "tune",
]
_ESTIMATORS = ("Classifier", "Regressor")  # not in __all__, or `from dlx import *` would need scikit-learn


def __getattr__(name: str) -> Any:
    """Each verb is imported on first use, so that `dlx --help` does not wait for NumPy."""
    if name in _ESTIMATORS:
        return getattr(import_module(".api.estimators", __name__), name)
    if name not in __all__:
        raise AttributeError(f"module 'dlx' has no attribute {name!r}")
    elsewhere = {"load": ".api.predict", "Progress": ".progress"}
    module = ".errors" if name.endswith(("Error", "Interrupted")) else elsewhere.get(name, f".api.{name}")
    return getattr(import_module(module, __name__), name)


def __dir__() -> list[str]:
    return [*__all__, *_ESTIMATORS, "__version__"]
