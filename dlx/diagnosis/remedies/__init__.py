"""The changes worth trying on a config. Each is bold, since a timid one cannot rescue a config that is far off.

To add one, yield a Probe from the file of its kind, and give its setting a phrase in naming.py.
"""

from collections.abc import Sequence

from ...config.config import Config
from ...recipes.suggestion import table_size
from ...recipes.tables import settings_of, table_recipe
from ...training.teams.trees import grow_alike
from ..diagnosis import Remedy
from . import capacity, derived, images, kinds, optimisation, regularisation, tables
from .probe import Change, Probe, Situation, effective, rounded

_KINDS = (optimisation, capacity, regularisation, tables, derived, kinds, images)


def probes(situation: Situation) -> list[Probe]:
    """Those that would change something, each with only the keys that it changes."""
    found = (effective(probe, situation.config) for kind in _KINDS for probe in kind.probes(situation))
    return list({probe.key: probe for probe in found if _matters(probe, situation.config)}.values())


def examined(situation: Situation, tried: Sequence[Remedy]) -> list[str]:
    """The kinds of change that a diagnosis has looked at, in words."""
    trees, found = situation.config.model.trees, []
    if trees != "only":
        found.append("the network's settings")
    if trees:
        found.append("the kind of model (it has trees already)")
    elif any("model.trees" in remedy.change for remedy in tried):
        found.append("boosted trees")
    if derived.can_screen(situation):
        found.append("derived inputs such as ratios and distances")
    return found


def _matters(probe: Probe, config: Config) -> bool:
    """Trees alone are deaf to a network's settings."""
    if config.model.trees == "only" and "model.trees" not in probe.change:
        return not grow_alike(config, config.changed(probe.change))
    return bool(probe.change)


def fresh_starts(situation: Situation) -> list[Probe]:
    """For a config with several faults at once, where mending any one of them shows nothing."""
    config, dataset = situation.config, situation.experiment.dataset
    if config.model.weights or config.model.variants or config.model.conv or config.data.pretrained:
        return []
    if config.model.trees == "only":
        return []
    plain = optimisation.sound_training(situation) | capacity.no_regularisation(config)
    plain |= {
        "model.layers": [128, 128],
        "model.activation": "relu",
        "model.initializer": "auto",
        "model.init_gain": 1.0,
    }
    plain["early_stopping.restore_best"] = True
    changes: dict[str, Change] = {"a fresh start with L1": plain | {"regularizer.l1": rounded(5e-4 * situation.rows)}}
    if dataset.inputs.image:
        changes["a fresh start with dropout"] = plain | {"regularizer.keep_prob": 0.9}
    else:
        size = table_size(situation.experiment)._replace(rows=situation.rows, may_fold=False)
        judged = config.changed({"metric.name": situation.experiment.metric.name})
        for_task = dataset.task.suggested_settings(judged, dataset.y[situation.experiment.split.train])
        for_task.pop("model.min_prediction", None)  # only the user knows whether new rows keep to it
        recipe = plain | settings_of(table_recipe(size) | for_task)
        recipe.pop("model.trees", None)  # a remedy of their own
        team = recipe.pop("model.variants")[:4]
        changes["a fresh start with one network of init's recipe"] = recipe
        if len(team) % config.split.folds == 0:
            changes["a fresh start with init's team of networks"] = recipe | {
                "model.variants": team,
                "model.ensemble": 1,
            }
    # They regularise as well, so they are read as regularisers are: by whether there was a gap to close.
    return [effective(Probe("high_variance", change, 2, name=name), config) for name, change in changes.items()]
