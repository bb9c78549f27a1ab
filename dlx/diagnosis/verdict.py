"""The verdict once remedies have been tried: the fault that the best of them mended."""

from dataclasses import replace

from ..scoring.intervals import Interval
from ..scoring.metric import Metric
from ..scoring.scores import Scores
from .diagnosis import NO_TIME, Diagnosis, Remedy, Verdict
from .first_reading import at_floor, beats_constant, good_fit_sentence, memorised, mismatch, something_to_learn
from .probing import Findings

_MEANINGS = {
    "undertrained": "Undertrained: training did not get the most out of this network.",
    "high_bias": "High bias: the model is too simple or too constrained.",
    "high_variance": "High variance: the model fits noise in its training rows.",
}
_POOR_INPUTS = "High bias: the inputs, as they stand, hide something that the model needs."


def tested_verdict(reading: Diagnosis, scores: Scores, found: Findings, rows: int) -> Diagnosis:
    """`rows` were scored."""
    reading = replace(reading, worthwhile=found.least or reading.worthwhile)
    metric, best, shifted = scores.judged_by, found.best, mismatch(scores)
    families: list[Verdict] = [remedy.family for remedy in (best, *found.remedies) if remedy and remedy.helps]
    verdict: Verdict
    reason = ""
    if shifted and shifted[0] > max((remedy.gain for remedy in found.remedies if remedy.helps), default=0):
        verdict, sentence = "data_mismatch", shifted[1]
    elif best and reading.verdict == "not_learning" and _only_stops_guessing(best, scores):
        verdict, constant = "not_learning", metric.show(scores.baselines.constant.score)
        sentence = f"The network is not learning: check that the labels belong to their rows. With {best.name}, "
        sentence += f"{describe_gain(best, metric)}, but a constant already scores {constant}."
    elif best:
        verdict, doubt = best.family, " That is unconfirmed: there was time only to screen it." * (not best.confirmed)
        of_inputs = verdict == "high_bias" and best.change.keys() & {"data.derived", "data.missing"}
        meaning = _POOR_INPUTS if of_inputs else _MEANINGS[verdict]
        sentence = f"{meaning} With {best.name}, {describe_gain(best, metric)}.{doubt}"
        reason = best.finding if of_inputs else f"{best.finding} {_reason(best, metric)}".lstrip()
        if chief := found.chief:
            reason += f" With {chief.name} alone, the gain is {metric.show_gain(chief.gain, chief.before)}."
    else:
        verdict, sentence = _without_a_remedy(reading, scores, found, rows)
    also = [other for other in dict.fromkeys(families + ["data_mismatch"] * bool(shifted)) if other != verdict]
    return replace(
        reading,
        verdict=verdict,
        sentence=sentence,
        reason=reason,
        also=also,
        tested=True,
        remedies=found.remedies,
        untried=list(found.untried),
        why_untried=found.untried,
        screening=found.screening,
        next=best,
    )


def some_learnt(found: Findings, scores: Scores) -> bool:
    return any(_beats_a_constant(remedy, scores) for remedy in found.remedies)


def describe_gain(remedy: Remedy, metric: Metric) -> str:
    assert remedy.before is not None and remedy.after is not None
    return f"dev {describe_change(metric, remedy.before, remedy.after, remedy.interval)}"


def describe_change(metric: Metric, before: float, after: float, interval: Interval) -> str:
    """`interval` is that of the gain. It is turned round for a loss, which is then told without a minus sign."""
    gain = metric.gain(before, after)
    low, high = (metric.show_size(end, before) for end in (interval if gain >= 0 else (-interval[1], -interval[0])))
    size = f"{'better' if gain >= 0 else 'worse'} by {metric.show_gain(abs(gain), before)} (90%: {low} to {high})"
    return f"{metric.label} went from {metric.show(before)} to {metric.show(after)}, {size}"


def _in_words(things: list[str]) -> str:
    return ", and ".join(filter(None, [", ".join(things[:-1]), things[-1]]))


def _only_stops_guessing(best: Remedy, scores: Scores) -> bool:
    """With nothing to learn, a regulariser still gains: it brings the network back to a constant."""
    return best.family == "high_variance" and not _beats_a_constant(best, scores) and not something_to_learn(scores)


def _may_help(remedy: Remedy, least: float) -> bool:
    """It would have passed if it had been the only one tried, or it gains enough even when its luck is taken off."""
    return (remedy.gain >= least and remedy.interval[0] > 0) or remedy.corrected_gain >= least


def _beats_a_constant(remedy: Remedy, scores: Scores) -> bool:
    assert remedy.after is not None
    constant, metric = scores.baselines.constant.honest, scores.judged_by
    luck = 3 * constant.standard_error
    return metric.gain(constant.score, remedy.after) > max(metric.worthwhile(constant.score), luck)


def _reason(best: Remedy, metric: Metric) -> str:
    assert best.train_before is not None and best.train_after is not None and best.train_gain is not None
    before, after = metric.show(best.train_before), metric.show(best.train_after)
    train = f"Train {metric.label} {f'stayed at {before}' if before == after else f'went from {before} to {after}'}"
    if best.family == "undertrained":
        return f"{train}: the same network could fit its own rows better."
    if best.family == "high_bias":
        return f"{train}: the model was not fitting even its own rows as well as it could."
    if best.train_gain < best.gain:
        return f"{train}, so the gap between train and dev narrowed."
    return f"{train}: early stopping had cut training short, as the network began to memorise."


def _without_a_remedy(reading: Diagnosis, scores: Scores, found: Findings, rows: int) -> tuple[Verdict, str]:
    metric, floor, hurried = scores.judged_by, reading.bayes_error, NO_TIME in found.untried.values()
    if not found.remedies and hurried:
        return reading.verdict, f"{reading.sentence} That is untested: the budget ended before any remedy was tried."
    if found.lead:
        return "inconclusive", (
            f"There was no time to confirm the best lead. In a much smaller trial with {found.lead.name}, "
            f"{describe_gain(found.lead, metric)}."
        )
    if memorised(scores) and not beats_constant(scores, scores.dev):
        return "high_variance", (
            f"{_MEANINGS['high_variance']} Its {metric.label} is {metric.show(scores.train.score)} there, but "
            f"{metric.show(scores.dev.honest.score)} on dev. No remedy was shown to close that gap."
        )
    if reading.verdict == "not_learning":
        if some_learnt(found, scores):
            return "not_learning", "This run learnt nothing, but some retrainings did. Train it with another seed."
        tried = "the budget ended" if hurried else "no remedy changed that: check that the labels belong to their rows"
        return "not_learning", f"The network is not learning: it is no better than a constant, and {tried}."
    if at_floor(scores, floor) or (floor is not None and scores.dev.honest.interval[0] <= floor):
        return "good_fit", good_fit_sentence(scores, floor)
    if hurried:
        return "inconclusive", f"None of {len(found.remedies)} remedies helped, but the budget ended before the rest."
    doubtful = [remedy for remedy in found.remedies if remedy.confirmed and _may_help(remedy, reading.worthwhile)]
    if not doubtful:
        screened = "" if any(remedy.confirmed for remedy in found.remedies) else " They were only screened."
        return "plateau", (
            f"A plateau: none of {len(found.remedies)} remedies made dev {metric.label} clearly better by "
            f"{metric.show_gain(reading.worthwhile)} or more.{screened} That rules out {_in_words(found.ruled_out)}. "
            "What is left is more rows, truer labels, or columns that say something new."
        )
    lead = max(doubtful, key=lambda remedy: remedy.gain)
    needed = rows * max(2, ((lead.gain - lead.simultaneous_interval[0]) * 1.3 / lead.gain) ** 2)
    return "inconclusive", (
        f"Too close to call. With {lead.name}, {describe_gain(lead, metric)}, but among so many remedies that could "
        f"be luck. About {float(f'{needed:.2g}'):,.0f} dev rows would settle it."
    )
