"""Judging a config whose members take turns on folds, as the average that it really is.

Out of fold, a row is scored by a lone member, and what helps one often does nothing for their average. So this judge
holds rows out from all the members of a smaller team.
"""

from ..config.config import Config
from ..data.splitting import splits
from .judge import Judge, automatic_folds
from .runner import Trials
from .trial import Trial

_PARTS, _MEMBERS = 4, 4
_ENOUGH_ROWS = 8000  # to judge on. With more, not every part need take its turn


class WholeModelJudge(Judge):
    def __init__(self, trials: Trials) -> None:
        self.trials, self.metric, experiment = trials, trials.experiment.metric, trials.experiment
        parts = splits.folds(experiment.dataset, experiment.split, _PARTS, experiment.config.split.seed)
        self.use(parts[: -(-_ENOUGH_ROWS // len(parts[0].dev))])
        members = min(_MEMBERS, experiment.config.members)
        self.method = f"{len(self.rows):,} rows, each predicted by a team of {members} that had trained on none of them"

    def config_on_split(self, config: Config, index: int) -> Config:
        return _smaller_team(config, index)

    def training_seconds(self, config: Config, epochs: float | None = None) -> float:
        return self.trials.seconds(Trial(config, self.trials.experiment.split), epochs)


def remedies_judge(trials: Trials) -> Judge:
    experiment = trials.experiment
    return Judge(trials, automatic_folds(experiment)) if experiment.split.fold is None else WholeModelJudge(trials)


def _smaller_team(config: Config, part: int) -> Config:
    """Each part gets the next few of the variants, so that all of them have a say."""
    size, variants = min(_MEMBERS, config.members), config.model.variants
    chosen = [variants[(part * size + place) % len(variants)] for place in range(size)] if variants else []
    return config.changed({"split.folds": 1, "model.ensemble": 1 if chosen else size, "model.variants": chosen})
