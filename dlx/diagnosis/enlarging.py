"""What `tune` does with the time that is left once no gain can be confirmed: its best guess, and more members."""

from collections.abc import Sequence

from .. import limits
from ..config.config import Config
from .diagnosis import Remedy

_MOST_TIMES, _FULL_TEAM = 4, 8  # a larger model gains next to nothing, and is slow to predict with


def best_guess(remedies: Sequence[Remedy]) -> Remedy | None:
    """One that still gains once the luck of being picked is taken off. One that was only screened must gain clearly."""
    likely = [
        remedy
        for remedy in remedies
        if not remedy.diverged and remedy.corrected_gain > 0 and (remedy.confirmed or remedy.interval[0] > 0)
    ]
    return max(likely, key=lambda remedy: (remedy.confirmed, remedy.corrected_gain), default=None)


def with_more_members(config: Config, affordable: float) -> Config:
    """With up to `affordable` times as many. An average of more is seldom worse, so this needs no trial."""
    members, variants = config.members, config.model.variants
    times = int(min(affordable, max(_MOST_TIMES, _FULL_TEAM // members), limits.ENSEMBLE // members))
    if times < 2 or config.model.weights:
        return config
    if not variants:
        return config.changed({"model.ensemble": times * members})
    # Each time round, a fold gets another of the variants.
    repeated = [variants[(place + turn) % members] for turn in range(times) for place in range(members)]
    return config.changed({"model.variants": repeated, "model.ensemble": 1})
