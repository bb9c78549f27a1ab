"""The first reading of a run: what its curves and its ladder of errors show, before any retraining."""

import math
from collections.abc import Sequence

from ..scoring.scores import Score, Scores
from ..training.stopping import Figures
from .diagnosis import Diagnosis, Rung, Verdict

# Most separate dev sets have no mismatch, so it takes strong evidence, unless the columns already show a shift.
_Z_OTHERWISE, _Z_IF_SHIFTED = 2.33, 1.28
_SETTLE = "Only dlx diagnose can settle it"


def first_reading(scores: Scores, history: Sequence[Figures], bayes_error: float | None, diverged: bool) -> Diagnosis:
    """The Bayes error, if it is known, is the floor of a run that is judged by its error."""
    floor = bayes_error if scores.by_error else None
    signs = _signs(scores, history, floor, diverged)
    verdict, sentence = signs[0] if signs else _unsettled(scores, floor)
    return Diagnosis(
        scores.task,
        scores.metric,
        verdict,
        sentence,
        ladder(scores, floor),
        scores.judged_by.worthwhile(scores.dev.honest.score),
        also=[other for other in dict.fromkeys(other for other, _ in signs) if other != verdict],
        findings=[other for _, other in signs[1:]] + curve_findings(scores, history),
        bayes_error=floor,
    )


def ladder(scores: Scores, floor: float | None) -> list[Rung]:
    gaps = {"train": "" if floor is None else "avoidable bias", "train-dev": "variance"}
    gaps["dev"] = "mismatch" if scores.train_dev else "variance"
    parts = scores.parts().items()
    rungs = [Rung(name, part.honest.score, part.honest_error, part.honest.interval, gaps[name]) for name, part in parts]
    return rungs if floor is None else [Rung("floor", floor, floor), *rungs]


def mismatch(scores: Scores) -> tuple[float, str] | None:
    """How much worse dev is than unseen training rows, and a sentence, unless that is chance or negligible."""
    metric, kept = scores.judged_by, (scores.train_dev, scores.dev) if scores.train_dev else None
    z = _Z_IF_SHIFTED if scores.dev_shifted else _Z_OTHERWISE
    for pair in filter(None, [kept, scores.at_last_epoch]):
        unseen, dev = (score.honest for score in pair)
        gap = metric.gain(dev.score, unseen.score)
        if dev.worse_than(unseen, metric, z) and gap > metric.worthwhile(dev.score):
            sentence = (
                f"Dev differs from the training data: {metric.label} is {metric.show(unseen.score)} on unseen "
                f"training rows but {metric.show(dev.score)} on dev, so train on data more like dev."
            )
            why_they_differ = (
                f" Those figures are of the last epoch, {scores.epochs}. The others are of epoch {scores.best_epoch}, "
                "which was kept because learning more of the training data only made dev worse."
            )
            return gap, sentence if pair is kept else sentence + why_they_differ
    return None


def beats_constant(scores: Scores, score: Score) -> bool:
    """Clearly, by the run's metric."""
    gain = scores.judged_by.gain(scores.baselines.constant.score, score.honest.score)
    return gain > 2.5 * score.honest.standard_error


def no_better_than_constant(scores: Scores) -> bool:
    """How it ranks the rows counts too: with a rare class, a model can learn much and still predict the majority."""
    metric, dev, constant = scores.judged_by, scores.dev, scores.baselines.constant
    has_moved = not math.isclose(dev.loss, constant.loss, rel_tol=0.002)  # a stalled network's faint outputs rank too
    ranks_better = dev.loss < 0.97 * constant.loss if dev.signal is None else dev.beats_chance and has_moved
    room = metric.shortfall(constant.score) > 0
    return not beats_constant(scores, dev) and not ranks_better and room and not mismatch(scores)


def something_to_learn(scores: Scores) -> bool:
    """Whether the network or the linear model has shown that the inputs say anything."""
    linear = scores.baselines.linear
    return scores.dev.beats_chance or linear.beats_chance or beats_constant(scores, linear)


def memorised(scores: Scores) -> bool:
    """Whether there was something to learn, and the network learnt its own rows instead."""
    return something_to_learn(scores) and any(verdict == "high_variance" for _, verdict, _ in _gaps(scores, None))


def at_floor(scores: Scores, floor: float | None) -> bool:
    """At the known floor, or so near a perfect score that there is next to nothing left to gain."""
    score, metric = scores.dev.honest.score, scores.judged_by
    if floor is not None:
        return score - floor <= metric.worthwhile(score)
    left, most = metric.shortfall(score), 0.01 if metric.is_rate or metric.higher_is_better else math.inf
    most = 0.002 if metric.name == "auc" else most  # which is near 1 long before the mistakes are few
    return left <= min(0.05 * metric.shortfall(scores.baselines.constant.score), most)


def good_fit_sentence(scores: Scores, floor: float | None) -> str:
    metric = scores.judged_by
    level = "nearly perfect" if floor is None else f"at the floor of {metric.show(floor)}"
    return f"A good fit: dev {metric.label} is {metric.show(scores.dev.honest.score)}, {level}."


def _signs(
    scores: Scores, history: Sequence[Figures], floor: float | None, diverged: bool
) -> list[tuple[Verdict, str]]:
    """Each verdict that the run shows, most pressing first."""
    metric = scores.judged_by
    if diverged:
        return [("not_learning", f"Training diverged: the loss exploded by epoch {scores.epochs}.")]
    if no_better_than_constant(scores) and not memorised(scores):
        constant = metric.show(scores.baselines.constant.score)
        return [("not_learning", f"The network is not learning: on dev it is no better than a constant ({constant}).")]
    if at_floor(scores, floor):
        return [("good_fit", good_fit_sentence(scores, floor))]

    gaps = sorted(_gaps(scores, floor), reverse=True)
    signs: list[tuple[Verdict, str]] = [(verdict, sentence) for _, verdict, sentence in gaps]
    if _still_falling(scores, history):
        left = metric.shortfall(scores.dev.honest.score)
        mostly_variance = bool(gaps) and gaps[0][1] == "high_variance" and gaps[0][0] > left / 2
        signs.insert(mostly_variance, ("undertrained", "Training ended too soon: the dev loss was still falling."))
    return [("data_mismatch", shifted[1]), *signs] if (shifted := mismatch(scores)) else signs


def _gaps(scores: Scores, floor: float | None) -> list[tuple[float, Verdict, str]]:
    """The steps of the ladder that are larger than chance and worth closing."""
    metric, train, unseen = scores.judged_by, scores.train.honest, (scores.train_dev or scores.dev).honest
    show, shortfall, least = metric.show, metric.shortfall, metric.worthwhile(scores.dev.honest.score)
    gaps: list[tuple[float, Verdict, str]] = []
    # With no known floor, all that is certain is that it is better than any dev score seen.
    linear = scores.baselines.linear.honest
    known = max(map(shortfall, linear.interval)) if floor is None else floor
    bias = shortfall(train.score) - known
    if bias > least and min(map(shortfall, train.interval)) > known:
        better = f"a linear model's {show(linear.score)} on dev" if floor is None else f"the floor of {show(floor)}"
        gaps.append(
            (bias, "high_bias", f"High bias: train {metric.label} is {show(train.score)}, worse than {better}.")
        )
    # A network that fits the noise has the floor inside its gap, and no remedy closes that part.
    variance = shortfall(unseen.score) - max(shortfall(train.score), floor or 0)
    large = variance > max(least, shortfall(unseen.score) / 5 if floor is None else unseen.score - unseen.interval[0])
    if large and unseen.worse_than(train, metric):
        figures = f"{metric.label} is {show(train.score)} on train but {show(unseen.score)} on unseen rows"
        doubt = f" Some of that gap may be noise. {_SETTLE}." if floor is None else ""
        gaps.append((variance, "high_variance", f"High variance: {figures}.{doubt}"))
    return gaps


def _unsettled(scores: Scores, floor: float | None) -> tuple[Verdict, str]:
    show = scores.judged_by.show
    figures = f"Train {scores.judged_by.label} is {show(scores.train.score)} and dev {show(scores.dev.honest.score)}"
    if floor is None:
        return "inconclusive", f"{figures}: that may be high bias, or the best possible. {_SETTLE}."
    return "inconclusive", f"{figures}: too few rows to tell either from the floor of {show(floor)}. {_SETTLE}."


def _still_falling(scores: Scores, history: Sequence[Figures]) -> bool:
    if not scores.has_networks:  # the trees' rounds are not the user's to set
        return False
    if scores.stopped_early or scores.best_epoch < 0.9 * scores.epochs or len(history) < 2:
        return False
    earlier = history[min(len(history) - 2, int(0.75 * len(history)))]
    return history[-1].dev_loss < 0.97 * earlier.dev_loss


def curve_findings(scores: Scores, history: Sequence[Figures]) -> list[str]:
    best, last = min(history, key=lambda figures: figures.dev_loss), history[-1]
    if not (last.dev_loss > 1.1 * best.dev_loss and last.train_loss < best.train_loss):
        return []
    rise = f"Dev loss rose from {best.dev_loss:.3g} at epoch {best.epoch} to {last.dev_loss:.3g} while train loss fell"
    kept = "The last weights were kept: early stopping would keep the best." if scores.best_epoch == last.epoch else ""
    return [f"{rise}: the network began to memorise. {kept}".strip()]
