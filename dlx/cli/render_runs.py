"""The summaries of one model: after training, diagnosis and evaluation."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..config.writing import as_overrides
from ..diagnosis.diagnosis import Diagnosis, Remedy
from ..report.advice import next_step
from ..scoring.metric import Metric
from ..scoring.metrics import METRICS, error_metric
from ..shell import command
from ..store.run import REPORT
from .terminal import line, suggest, table

if TYPE_CHECKING:
    from ..api.diagnose import Diagnosed
    from ..api.evaluate import Evaluated
    from ..api.explain import Explained
    from ..api.train import Trained

_BAR = 28
_MOST_CLASSES, _MOST_COLUMNS = 12, 20


def show_trained(result: Trained, tuned: bool = False) -> None:
    metric = result.judged_by
    line(f"{result.run}: {result.training_summary}", "bold")
    rows = [
        (name, f"{score.rows:,}", metric.show(figure.score), metric.show_interval(figure.interval), note)
        for name, score, figure, note in result.summary_rows()
    ]
    heading = f"weighted {metric.label}" if result.weighted else metric.label
    table(("", "rows", heading, "90% interval", ""), rows, "<>>><", ["dim" * ("baseline" in row[0]) for row in rows])
    for sentence in result.summary_notes():
        line(sentence)
    if not tuned:
        line(f"First reading: {result.verdict}. {result.diagnosis.sentence}", "bold")
    _findings(result.diagnosis)
    line(f"Report: {result.run / REPORT}", wrap=False)
    suggest(command("evaluate", result.run) if tuned else next_step(result.run, result.diagnosis).command)


def show_diagnosed(result: Diagnosed) -> None:
    metric = result.judged_by
    also = f" (also {', '.join(result.also)})" if result.also else ""
    line(f"Run: {result.run}", "dim", wrap=False)
    line(f"{'Verdict' if result.tested else 'First reading'}: {result.verdict}{also}", "bold")
    line(result.sentence, "bold")
    line()
    _ladder(result, metric)
    if result.remedies:
        line()
        _remedies(result, metric)
    if result.untried:
        line(f"No time to try: {', '.join(result.untried)}.", "yellow")
    line()
    _findings(result)
    if parts := result.decomposition:
        terms = f"bias and noise {parts.bias_and_noise:.3g} + variance {parts.variance:.3g}"
        line(f"• At {parts.rows:,} rows a network, {parts.loss_name} {parts.loss:.3g} = {terms}.")
    if (loss := result.half_data_loss) is not None:
        change = f"{'rose' if loss > 0 else 'fell'} by {metric.show_gain(abs(loss))}"
        if metric.show_gain(abs(loss)) == metric.show_gain(0.0):
            change = "did not change"
        line(f"• With half the data and as many updates, dev {metric.label} {change}.")
    error = error_metric(result.task)
    for piece in result.slices[:3]:
        figure = f"{error.label} {error.show(piece.error)} on {piece.rows:,} dev rows"
        line(f"• Worse where {piece.column} {piece.condition}: {figure}.")
    for shift in result.shifts[:5]:
        line(f"• {shift.column} shifted from train to dev: {shift.description}.")
    if result.mislabelled:
        line(f"Labels worth a second look: {result.mislabelled}", wrap=False)
    line(f"Report: {result.run / REPORT}", wrap=False)
    suggest(next_step(result.run, result).command)


def show_evaluated(result: Evaluated) -> None:
    metric = result.judged_by
    interval, label = metric.show_interval(result.score_interval), "weighted " * result.weighted + metric.label
    line(f"Run: {result.run}", "dim", wrap=False)
    line(f"{result.data}: {label} {metric.show(result.score)} (90%: {interval}) on {result.rows:,} rows", "bold")
    others = {METRICS[name]: score for name, score in result.scores.items() if name != result.metric}
    line("  " + "   ".join(f"{other.label} {other.show(score)}" for other, score in others.items()))
    if result.positive:
        line(f"  Precision, recall, F1 and average precision are of {result.positive!r}.", "dim")
    if ranges := result.ranges:
        covered = f"{ranges.covered:.1%} of the rows (90%: {METRICS['error'].show_interval(ranges.interval)})"
        width = METRICS["rmse"].show(ranges.median_width)
        line(f"The {100 * ranges.level:g}% ranges cover {covered}, and are typically {width} wide.")
    if result.classes and result.recall:
        recall = {name: f"{share:.1%}" for name, share in result.recall.items()}
        if result.confusion and len(result.classes) <= _MOST_CLASSES:
            rows = [
                (name, *counts, recall.get(name, ""))
                for name, counts in zip(result.classes, result.confusion, strict=True)
            ]
            table(("true \\ predicted", *result.classes, "recall"), rows, "<" + ">" * (len(result.classes) + 1))
        else:
            worst = sorted(result.recall, key=result.recall.__getitem__)[:_MOST_CLASSES]
            table(("class", "recall"), [(name, recall[name]) for name in worst], "<>")
            more = "confusion matrix" if result.confusion else "commonest confusions"
            line(f"These are the worst classes. --json gives every recall, and the {more}.", "dim")
    for note in result.notes:
        line(f"• {note}", "yellow")


def show_explained(result: Explained) -> None:
    metric, shown = result.judged_by, result.columns[:_MOST_COLUMNS]
    line(f"Run: {result.run}", "dim", wrap=False)
    line(f"Dev {metric.label} is {metric.show(result.score)}. With one column shuffled, it is worse by:", "bold")
    longest = max(own.importance for own in shown)
    rows = [
        (
            own.name,
            metric.show_size(own.importance),
            " to ".join(map(metric.show_size, own.interval)),
            "█" * max(1, round(_BAR * own.importance / longest)) if own.interval[0] > 0 else "no clear effect",
        )
        for own in shown
    ]
    table(
        ("column", metric.gain_unit, "90% interval", ""),
        rows,
        "<>><",
        ["dim" * (own.interval[0] <= 0) for own in shown],
    )
    more = f" --json has the other {len(result.columns) - len(shown):,}." * (len(shown) < len(result.columns))
    line(f"On {result.rows:,} dev rows. Columns that say the same thing share their importance.{more}", "dim")
    for effect in result.effects:
        line(f"• {effect.sentence}")
    for note in result.notes:
        line(f"• {note}", "yellow")
    line(f"Report: {result.run / REPORT}", wrap=False)


def _findings(diagnosis: Diagnosis) -> None:
    for finding in diagnosis.findings:
        line(f"• {finding}")


def _ladder(diagnosis: Diagnosis, metric: Metric) -> None:
    """A bar is how far the score is from a perfect one."""
    shortfalls = [metric.shortfall(rung.score) for rung in diagnosis.ladder]
    rows, below = [], 0.0
    for rung, left, step in zip(diagnosis.ladder, shortfalls, diagnosis.steps(), strict=True):
        length, shared = (round(_BAR * own / (max(shortfalls) or 1)) for own in (left, min(below, left)))
        rows.append((rung.name, metric.show(rung.score), "░" * shared + "█" * (length - shared), step))
        below = max(below, left)
    table(("", "", "", ""), rows, "<><<")


def _remedies(diagnosis: Diagnosis, metric: Metric) -> None:
    def row(remedy: Remedy) -> tuple[str, ...]:
        low, high = map(metric.show_signed, remedy.interval)
        figures = ("", "diverged") if remedy.diverged else (metric.show_signed(remedy.gain), f"{low} to {high}")
        change = as_overrides(remedy.change)
        several = f"({len(remedy.change)} settings)" if len(remedy.change) > 2 and not remedy.helps else change
        return "✓" * remedy.helps, remedy.name, *figures, several

    styles = ["green" if remedy.helps else "" for remedy in diagnosis.remedies]
    table(("", "remedy", "gain", "90% interval", "change"), map(row, diagnosis.remedies), "<<>><", styles)
    unit = f"points of {metric.label}" if metric.is_rate else metric.label
    least = metric.show_gain(diagnosis.worthwhile)
    line(f"Gains are in {unit}, on {diagnosis.method}. ✓ is over {least} and beyond luck.", "dim")
    if best := diagnosis.next:
        _, _, gain, interval, change = row(best)
        line(f"next.yaml gains {gain} ({interval}) with {best.name}:", "bold")
        line(f"  {change}")
