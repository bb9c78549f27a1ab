"""dlx gradcheck: backprop against finite differences."""

from dataclasses import dataclass
from typing import Any

from ..config.loading import ConfigSource, Overrides, parse_overrides
from ..cores import one_blas_thread
from ..engine.gradcheck import GradientCheck
from ..errors import InputError
from ..experiment.experiment import prepare
from ..experiment.snapshots import configured
from ..training.gradient_checks import PRECISE, check_config, check_everything
from .shown import Shown


@dataclass(frozen=True, repr=False)
class GradientChecks(Shown):
    passed: bool
    checks: list[GradientCheck]
    planted: str | None = None
    skipped: str = ""  # what the config has that cannot be checked, as a sentence

    def summary(self) -> list[str]:
        failed = [f"{check.name}: wrong in layer {check.failed_layer}" for check in self.checks if not check.passed]
        return [
            f"{len(self.checks) - len(failed)} of {len(self.checks)} gradient checks passed",
            *failed,
            *filter(None, [self.skipped]),
        ]


@one_blas_thread()
def gradcheck(
    config: ConfigSource | None = None, overrides: Overrides = (), *, data: Any = None, plant: str | None = None
) -> GradientChecks:
    """Check a config's network at its starting weights. With none, check every activation, layer, loss and regularizer.

    `plant` names a tensor, such as W2, whose gradient is spoilt on purpose. The check should then fail there.
    """
    skipped = ""
    if config is None and data is None:
        checks = check_everything(parse_overrides(overrides), plant)
    else:
        with configured(config, overrides, data) as settings:
            if settings.model.trees == "only":
                raise InputError("There is nothing to check: model.trees is only, and trees have no backprop.")
            skipped = "The trees are skipped, since they have no backprop." if settings.model.trees else ""
            experiment = prepare(settings.changed(PRECISE))
        checks, count = [], 1 if plant else len(settings.model.variants) or 1
        for index in range(count):
            name = f"{settings.name}, variant {index + 1}" if settings.model.variants else str(settings.name)
            member, start = experiment.config.alone(index), experiment.start.of_member(index)
            checks.append(check_config(name, member, experiment.dataset, experiment.parts, start, plant, count))
    return GradientChecks(all(check.passed for check in checks), checks, plant, skipped)
