"""dlx gradcheck: backprop against finite differences."""

from dataclasses import dataclass
from typing import Any

from ..config.loading import ConfigSource, Overrides, parse_overrides
from ..cores import one_blas_thread
from ..engine.gradcheck import GradientCheck
from ..experiment.experiment import prepare
from ..experiment.snapshots import configured
from ..training.gradient_checks import PRECISE, check_config, check_everything


@dataclass(frozen=True)
class GradientChecks:
    passed: bool
    checks: list[GradientCheck]


@one_blas_thread()
def gradcheck(config: ConfigSource | None = None, overrides: Overrides = (), *, data: Any = None) -> GradientChecks:
    """Check a config's network at its starting weights. With none, check every activation, loss and regularizer."""
    if config is None and data is None:
        checks = check_everything(parse_overrides(overrides))
    else:
        with configured(config, overrides, data) as settings:
            experiment = prepare(settings.changed(PRECISE))
        checks = [
            check_config(str(settings.name), experiment.config, experiment.dataset, experiment.split, experiment.start)
        ]
    return GradientChecks(all(check.passed for check in checks), checks)
