"""Checking backprop for a config's network, or for a small one of every kind."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..config.config import Config
from ..config.loading import load_config
from ..data.columns import Column, Inputs
from ..data.dataset import Dataset, sample
from ..data.splitting.splits import Split, split_rows
from ..engine.formulas.activations import ACTIVATIONS
from ..engine.gradcheck import GradientCheck, check_gradients
from ..tasks.classification import Classification
from ..tasks.regression import Regression
from .feeds import Feeds
from .fit import untrained_fit
from .starts import COLD, WarmStart

PRECISE = {
    "training.dtype": "float64",
    "training.device": "cpu",
    "model.ensemble": 1,
    "model.trees": False,
    "split.folds": 1,
}
_FITTING_ROWS = 2000  # plenty for inputs on the scale that training sees
_REGULARIZERS: dict[str, dict[str, Any]] = {
    "L2": {"regularizer.l2": 2.0},
    "L1": {"regularizer.l1": 2.0},
    "dropout": {"regularizer.keep_prob": [0.7, 0.5]},
    "input scaling": {"model.input_scaling": 3.0},
    "label smoothing": {"regularizer.label_smoothing": 0.2},
    "class weights": {"training.class_weight": {"0": 3}},
}
_LAYERS: dict[str, dict[str, Any]] = {
    "batch norm": {"model.batch_norm": True},
    "embedding by bins": {"model.embedding": "bins", "data.bins": 4, "model.input_scaling": 3.0},
    "embedding by cosines": {"model.embedding": "cosines", "model.input_scaling": 3.0},
    "convolution + max pool": {"model.conv": [[3, 2]]},
    "convolution + batch norm": {"model.conv": [[3], [4, 2]], "model.batch_norm": True, "regularizer.keep_prob": 0.7},
}
_IMAGE = (9, 8, 2)


def check_config(
    name: str,
    config: Config,
    dataset: Dataset,
    split: Split,
    start: WarmStart = COLD,
    plant: str | None = None,
    among: int = 1,
) -> GradientCheck:
    """The config must be PRECISE, and have one member."""
    built = untrained_fit(
        config, replace(split, train=sample(split.train, _FITTING_ROWS), fold=None), Feeds(dataset, start)
    )
    assert built.networks
    member = built.networks.learners[0]
    # The penalties are divided by the real m, and only the first batch is ever drawn.
    settings, share = member.hyperparameters, len(member.train_rows) / len(split.train)
    member.hyperparameters = replace(settings, l1=settings.l1 * share, l2=settings.l2 * share)
    return check_gradients(name, member, member.source.device, np.random.default_rng(config.seed), plant, among)


def check_everything(overrides: dict[str, Any], plant: str | None = None) -> list[GradientCheck]:
    """With a gradient to spoil, one plain network is enough."""
    cases: list[tuple[str, int, dict[str, Any]]] = [(name, 3, {"model.activation": name}) for name in ACTIVATIONS]
    for classes, outputs in ((2, "sigmoid"), (3, "softmax")):
        cases += [(f"{outputs} + {loss}", classes, {"model.loss": loss}) for loss in ("cross_entropy", "squared_error")]
    cases += [(f"regression + {loss}", 0, {"model.loss": loss}) for loss in ("squared_error", "absolute_error")]
    cases += [("no hidden layer", 3, {"model.layers": []})]
    cases += [(name, 3, change) for name, change in (_REGULARIZERS | _LAYERS).items()]

    checks = []
    for name, classes, change in cases[:1] if plant else cases:
        config = load_config({"data": {"path": name}, "model": {"layers": [6, 5]}}, change | overrides | PRECISE)
        rng = np.random.default_rng(config.seed)
        rows = 30
        columns = tuple(Column(f"x{i}", "number") for i in range(4))
        y = np.arange(rows) % classes if classes else rng.standard_normal(rows)
        task = Classification("y", tuple(map(str, range(classes)))) if classes else Regression("y")
        dataset = Dataset(Inputs(columns), task, rng.standard_normal((rows, 4)), y, rows, np.zeros(4))
        if config.model.conv:
            dataset = Dataset(Inputs((), _IMAGE), task, rng.standard_normal((rows, *_IMAGE)), y, rows, np.zeros(0))
        checks.append(check_config(name, config, dataset, split_rows(dataset, config.split, []), plant=plant))
    return checks
