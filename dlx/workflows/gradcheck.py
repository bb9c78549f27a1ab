"""dlx gradcheck: backprop against finite differences."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..config.loading import ConfigSource, Overrides, load_config, parse_overrides
from ..config.schema import Config
from ..data.columns import Column, Inputs
from ..data.dataset import Dataset, sample
from ..data.splits import Split, split_rows
from ..data.target import Target
from ..engine.activations import ACTIVATIONS
from ..engine.gradcheck import GradientCheck, check_gradients
from .configuring import configured
from .experiment import prepare
from .trials.members import Builder, Material

_PRECISE = {"training.dtype": "float64", "training.device": "cpu", "model.ensemble": 1}
_FITTING_ROWS = 2000  # plenty for inputs on the scale that training sees
_REGULARIZERS: dict[str, dict[str, Any]] = {
    "L2": {"regularizer.l2": 2.0},
    "L1": {"regularizer.l1": 2.0},
    "dropout": {"regularizer.keep_prob": [0.7, 0.5]},
    "input scaling": {"model.input_scaling": 3.0},
    "label smoothing": {"regularizer.label_smoothing": 0.2},
    "class weights": {"training.class_weight": {"0": 3}},
}


@dataclass(frozen=True)
class GradientChecks:
    passed: bool
    checks: list[GradientCheck]


def gradcheck(config: ConfigSource | None = None, overrides: Overrides = (), *, data: Any = None) -> GradientChecks:
    """Check a config's network at its starting weights. With none, check every activation, loss and regularizer."""
    if config is None and data is None:
        checks = _check_everything(parse_overrides(overrides))
    else:
        with configured(config, overrides, data) as settings:
            experiment = prepare(settings.changed(_PRECISE))
        checks = [_check(str(settings.name), experiment.config, experiment.material, experiment.split)]
    return GradientChecks(all(check.passed for check in checks), checks)


def _check(name: str, config: Config, material: Material, split: Split) -> GradientCheck:
    member = Builder(material).ensemble(config, replace(split, train=sample(split.train, _FITTING_ROWS))).members[0]
    # The penalties are divided by the real m, and only the first batch is ever drawn.
    share = len(member.train_rows) / len(split.train)
    settings = replace(member.settings, l1=member.settings.l1 * share, l2=member.settings.l2 * share)
    return check_gradients(name, replace(member, settings=settings), np.random.default_rng(config.seed))


def _check_everything(overrides: dict[str, Any]) -> list[GradientCheck]:
    cases: list[tuple[str, int, dict[str, Any]]] = [(name, 3, {"model.activation": name}) for name in ACTIVATIONS]
    for classes, outputs in ((2, "sigmoid"), (3, "softmax")):
        cases += [(f"{outputs} + {loss}", classes, {"model.loss": loss}) for loss in ("cross_entropy", "squared_error")]
    cases += [("regression + squared_error", 0, {}), ("no hidden layer", 3, {"model.layers": []})]
    cases += [(name, 3, change) for name, change in _REGULARIZERS.items()]

    checks = []
    for name, classes, change in cases:
        config = load_config({"data": {"path": name}, "model": {"layers": [6, 5]}}, change | overrides | _PRECISE)
        rng = np.random.default_rng(config.seed)
        rows = 30
        columns = tuple(Column(f"x{i}", "number") for i in range(4))
        y = np.arange(rows) % classes if classes else rng.standard_normal(rows)
        target = Target("y", tuple(map(str, range(classes))))
        dataset = Dataset(Inputs(columns), target, rng.standard_normal((rows, 4)), y, rows, np.zeros(4))
        checks.append(_check(name, config, Material(dataset), split_rows(dataset, config.split, [])))
    return checks
