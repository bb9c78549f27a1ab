"""The summaries of one model: after training, evaluation and explanation."""

from typing import TYPE_CHECKING

from ..report.advice import next_step
from ..scoring.metrics import METRICS
from ..shell import command
from ..store.run import REPORT
from .terminal import line, suggest, table

if TYPE_CHECKING:
    from ..api.evaluate import Evaluated
    from ..api.explain import Explained
    from ..api.train import Trained

_BAR = 28
_MOST_CLASSES, _MOST_COLUMNS = 12, 20


def show_trained(result: Trained, tuned: bool = False) -> None:
    metric = result.judged_by
    line(result.headline, "bold")
    rows = [
        (name, f"{score.rows:,}", metric.show(figure.score), metric.show_interval(figure.interval), note)
        for name, score, figure, note in result.summary_rows()
    ]
    heading = f"weighted {metric.label}" if result.weighted else metric.label
    table(("", "rows", heading, "90% interval", ""), rows, "<>>><", ["dim" * ("baseline" in row[0]) for row in rows])
    for sentence in result.summary_notes():
        line(sentence)
    if not tuned and not result.refit_of:
        line(f"First reading: {result.verdict}. {result.diagnosis.sentence}", "bold")
    for finding in () if result.refit_of else result.diagnosis.findings:
        line(f"• {finding}")
    line(f"Report: {result.run / REPORT}", wrap=False)
    suggest(
        command("evaluate", result.run)
        if tuned
        else next_step(result.run, result.diagnosis, bool(result.refit_of)).command
    )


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
                (name, *(count if isinstance(count, int) else f"{count:.5g}" for count in counts), recall.get(name, ""))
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
    if result.looks:
        line("If this is the model to use, the last step is to train its recipe on every row, the test set included.")
        suggest(command("refit", result.run))


def show_explained(result: Explained) -> None:
    metric, shown = result.judged_by, result.columns[:_MOST_COLUMNS]
    line(f"Run: {result.run}", "dim", wrap=False)
    part, unit = ("backtest", "input") if result.of_forecast else ("dev", "column")
    score = f"{part.capitalize()} {metric.label} is {metric.show(result.score)}"
    line(f"{score}. With one {unit} shuffled, it is worse by:", "bold")
    longest = max(column.importance for column in shown)
    rows = [
        (
            column.name,
            metric.show_size(column.importance, result.score),
            " to ".join(metric.show_size(end, result.score) for end in column.interval),
            "█" * max(1, round(_BAR * column.importance / longest)) if column.interval[0] > 0 else column.remark,
        )
        for column in shown
    ]
    table(
        (unit, metric.gain_unit, "90% interval", ""),
        rows,
        "<>><",
        ["dim" * (not column.matters) for column in shown],
    )
    more = f" --json has the other {len(result.columns) - len(shown):,}." * (len(shown) < len(result.columns))
    sharing = f"{unit.capitalize()}s that say the same thing share their importance."
    line(f"On {result.rows:,} {part} rows. {sharing}{more}", "dim")
    for effect in result.effects:
        line(f"• {effect.sentence}")
    for note in result.notes:
        line(f"• {note}", "yellow")
    line(f"Report: {result.run / REPORT}", wrap=False)
