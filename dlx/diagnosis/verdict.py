"""The verdict once remedies have been tried: the family of the one that gained the most."""

from collections.abc import Sequence
from dataclasses import replace

from ..scoring.intervals import Interval
from ..scoring.metric import Metric
from ..scoring.scores import Scores
from .diagnosis import Diagnosis, Remedy, Verdict
from .reading import at_floor, good_fit_sentence, mismatch

_MEANINGS = {
    "undertrained": "The network is undertrained",
    "high_bias": "High bias: the model is too simple or too constrained",
    "high_variance": "High variance: the model fits noise in its training rows",
}


def tested_verdict(
    reading: Diagnosis, scores: Scores, remedies: Sequence[Remedy], best: Remedy | None, rows: int, complete: bool
) -> Diagnosis:
    """`best` is the checked choice for next.yaml, `rows` were scored, and `complete` says every remedy was tried."""
    metric, least, floor = scores.judged_by, reading.worthwhile, reading.bayes_error
    winners = sorted((remedy for remedy in remedies if remedy.helps), key=lambda remedy: -remedy.gain)
    if not winners and best and best.helps:
        winners = [best]  # no change helps alone, but together they do
    families: list[Verdict] = list(dict.fromkeys(remedy.family for remedy in winners))
    shifted = mismatch(scores)

    verdict: Verdict
    if shifted and shifted[0] > max((remedy.gain for remedy in winners), default=0):
        verdict, sentence = "data_mismatch", shifted[1]
    elif winners:
        verdict = winners[0].family
        sentence = f'{_MEANINGS[verdict]}, and "{winners[0].name}" {describe_gain(winners[0], metric)}.'
    elif reading.verdict == "not_learning":
        verdict = "not_learning"
        tried = "no remedy changed that: check that the labels belong to their rows" if complete else "time ran out"
        sentence = f"The network is not learning: it is no better than a constant, and {tried}."
    elif at_floor(scores, floor) or (floor is not None and scores.dev.interval[0] <= floor):
        verdict, sentence = "good_fit", good_fit_sentence(scores, floor)
    elif not complete:
        verdict = "inconclusive"
        sentence = "The budget ran out before a remedy that helps was found. Raise --budget."
    elif all(remedy.corrected_gain < least for remedy in remedies):
        possible = metric.show_gain(max([0, *(remedy.interval[1] for remedy in remedies)]))
        verdict = "plateau"
        sentence = f"A plateau: no remedy helps, and a gain of more than {possible} from any is unlikely."
    else:
        lead = max(remedies, key=lambda remedy: remedy.gain)
        needed = rows * max(2, ((lead.gain - lead.simultaneous_interval[0]) * 1.3 / lead.gain) ** 2)
        verdict = "inconclusive"
        sentence = (
            f'Inconclusive: "{lead.name}" {describe_gain(lead, metric)}, which could be the luck of trying many; '
            f"about {float(f'{needed:.2g}'):,.0f} dev rows would settle it."
        )

    if shifted:
        families.append("data_mismatch")
    also = [other for other in families if other != verdict]
    return replace(
        reading, verdict=verdict, sentence=sentence, also=also, tested=True, remedies=list(remedies), next=best
    )


def describe_gain(remedy: Remedy, metric: Metric) -> str:
    low, high = map(metric.show_signed, remedy.interval)
    return f"improved dev {metric.label} by {metric.show_gain(remedy.gain)} (90%: {low} to {high})"


def describe_change(metric: Metric, before: float, after: float, interval: Interval) -> str:
    """`interval` is that of the gain. It is turned round for a loss, which is then told without a minus sign."""
    gain = metric.gain(before, after)
    low, high = map(metric.show_size, interval if gain >= 0 else (-interval[1], -interval[0]))
    size = f"{'better' if gain >= 0 else 'worse'} by {metric.show_gain(abs(gain))} (90%: {low} to {high})"
    return f"{metric.label} went from {metric.show(before)} to {metric.show(after)}, {size}"


def choose_next(candidates: Sequence[Remedy], least: float) -> Remedy | None:
    """The simplest change that gains about as much as any: remedies piled up can be close to failing altogether."""
    helping = [remedy for remedy in candidates if remedy.helps]
    most = max((remedy.gain for remedy in helping), default=0)
    near = [remedy for remedy in helping if remedy.gain >= most - least / 3]
    return min(near, key=lambda remedy: (len(remedy.change), -remedy.gain), default=None)
