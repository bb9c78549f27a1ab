"""Remedies in the kind of model."""

from collections.abc import Iterator

from ...recipes.suggestion import table_size
from ...training.boosting import why_no_lightgbm
from .probe import Probe, Situation

_TOO_SLOW = "trees would take too long on so many classes or inputs"
_TREES = "Trees split on thresholds where a network bends smoothly, so each makes up for some of the other's mistakes."


def probes(situation: Situation) -> Iterator[Probe]:
    trees, experiment = situation.config.model.trees, situation.experiment
    if trees == "only":
        yield Probe("high_bias", {"model.trees": True}, 4, whole_recipe=True)
    elif not trees and not experiment.dataset.inputs.image:
        lacking = why_no_lightgbm() if table_size(experiment).suits_trees else _TOO_SLOW
        yield Probe("high_bias", {"model.trees": True}, 4, lacking=lacking, whole_recipe=True, finding=_TREES)
