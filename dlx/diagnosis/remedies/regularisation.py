"""Remedies for a network that fits the noise in its training rows."""

from collections.abc import Iterator
from functools import partial

from .probe import Probe, Situation, rounded

_probe = partial(Probe, "high_variance")
# The penalties are divided by m, so their useful strengths grow with it: a key, its strength per row, and its prior.
_PENALTIES = (("l2", 1e-3, 1.5), ("l2", 1e-2, 2), ("l1", 2e-4, 1), ("l1", 2e-3, 2))


def probes(situation: Situation) -> Iterator[Probe]:
    config, regularizer = situation.config, situation.config.regularizer
    if not config.early_stopping.restore_best:
        yield _probe({"early_stopping.restore_best": True}, 4)
    for key, per_row, prior in _PENALTIES[:: 2 if regularizer.weight_decay else 1]:
        if per_row * situation.rows > 2 * getattr(regularizer, key):
            yield _penalty(key, per_row * situation.rows, prior)
    if regularizer.l2 > 5e-3 * situation.rows:
        yield _penalty("l2", 4 * regularizer.l2)
    if regularizer.weight_decay:
        yield _penalty("weight_decay", min(10 * regularizer.weight_decay, max(1.0, 4 * regularizer.weight_decay)))
    kept = min(config.member(0).keep_probs, default=regularizer.keep_prob if config.model.conv else 0)
    for keep_prob in (0.8, 0.5) if kept == 1 else (0.6,):
        if isinstance(kept, float) and keep_prob < kept:
            yield _probe({"regularizer.keep_prob": keep_prob}, 2)
    if config.model.layers and not (config.model.weights or config.model.conv):
        # Where the signal is weak, little more than a linear model can be learnt.
        yield _probe({"model.layers": []}, foreseen=situation.beaten_by_linear)
    if config.members == 1 and (config.model.layers or config.model.conv):
        yield _probe({"model.ensemble": 4}, 1.5)
    if not config.training.averaging and config.training.schedule == "constant":
        yield _probe({"training.averaging": max(1, round(situation.epochs_run / 10))}, 1.5)
    if not (situation.pixels or regularizer.augment.noise or config.data.normalize == "none"):
        yield _probe({"regularizer.augment.noise": 0.2}, 0.7)


def _penalty(key: str, strength: float, prior: float = 1.0) -> Probe:
    first, *others = ({f"regularizer.{key}": rounded(strength * factor)} for factor in (1, 3, 1 / 3))
    return _probe(first, prior, tuple(others))
