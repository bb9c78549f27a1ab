"""A diagnosis for a person: the verdict, why, the remedies that matter and the next command."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..config.writing import as_overrides
from ..diagnosis.diagnosis import Diagnosis, Remedy
from ..report.advice import next_step
from ..scoring.metrics import error_metric
from ..store.run import REPORT
from .terminal import line, suggest, table

if TYPE_CHECKING:
    from ..api.diagnose import Diagnosed

_BAR = 28
_FEW_REMEDIES, _FEW_SETTINGS = 3, 3


def show_diagnosed(result: Diagnosed, everything: bool = False) -> None:
    also = f" (also {', '.join(result.also)})" if result.also else ""
    line(f"Run: {result.run}", "dim", wrap=False)
    line(f"{'Verdict' if result.tested else 'First reading'}: {result.verdict}{also}", "bold")
    line(result.sentence, "bold")
    if result.reason:
        line(result.reason)
    if everything or not result.tested:
        line()
        _ladder(result)
    if result.remedies and (everything or result.verdict != "good_fit"):
        line()
        _remedies(result, everything)
    for sentence in result.untried_sentences if everything or len(result.untried) <= _FEW_REMEDIES else ():
        line(sentence, "yellow")
    if not everything and len(result.untried) > _FEW_REMEDIES:
        line(f"{len(result.untried)} remedies were not tried, mostly as {result.commonest_excuse}.", "yellow")
    line()
    for note in _notes(result, everything):
        line(f"• {note}")
    if result.mislabelled and everything:
        line(f"Labels worth a second look: {result.mislabelled}", wrap=False)
    if result.tested and not everything:
        line("The rest is in the report, and in dlx diagnose --all.", "dim")
    line(f"Report: {result.run / REPORT}", wrap=False)
    suggest(next_step(result.run, result).command)


def _notes(result: Diagnosis, everything: bool) -> list[str]:
    error, notes = error_metric(result.task), [*(fault.sentence for fault in result.data_faults), *result.findings]
    if everything or "data_mismatch" in (result.verdict, *result.also):
        notes += [f"{shift.column} differs between train and dev: {shift.description}." for shift in result.shifts[:5]]
    if everything or result.verdict == "plateau":
        notes += filter(None, [result.half_data_sentence])
    if everything and result.decomposition:
        notes.append(result.decomposition.sentence)
    for worst in result.slices[:3] if everything or not result.tested else ():
        figure = f"{error.label} {error.show(worst.error)} on {worst.rows:,} dev rows"
        notes.append(f"Worse where {worst.column} {worst.condition}: {figure}.")
    return notes


def _ladder(diagnosis: Diagnosis) -> None:
    """A bar is how far the score is from a perfect one."""
    metric = diagnosis.judged_by
    shortfalls = [metric.shortfall(rung.score) for rung in diagnosis.ladder]
    rows, below = [], 0.0
    for rung, left, step in zip(diagnosis.ladder, shortfalls, diagnosis.steps(), strict=True):
        length, shared = (round(_BAR * size / (max(shortfalls) or 1)) for size in (left, min(below, left)))
        rows.append((rung.name, metric.show(rung.score), "░" * shared + "█" * (length - shared), step))
        below = max(below, left)
    table(("this run", metric.label, "", ""), rows, "<><<")


def _remedies(diagnosis: Diagnosis, everything: bool) -> None:
    best, metric = diagnosis.next, diagnosis.judged_by
    ranked = [
        *([best] if best else []),
        *(remedy for remedy in diagnosis.remedies if not best or remedy.change != best.change),
    ]
    shown = ranked if everything else ([remedy for remedy in ranked if remedy.helps] or ranked)[:_FEW_REMEDIES]
    _remedy_table(diagnosis, shown, with_changes=everything)
    if any(remedy.confirmed for remedy in shown):
        line(f"Measured on {diagnosis.method}.", "dim")
    if not all(remedy.confirmed for remedy in shown):
        line(f"Unconfirmed ones were only screened, with {diagnosis.screening}.", "dim")
    if everything:
        line(f"A remedy helps if it gains {metric.show_gain(diagnosis.worthwhile)}, and more than luck could.", "dim")
    if best and (everything or len(best.change) <= _FEW_SETTINGS):
        line(f"next.yaml sets {as_overrides(best.change)}")


def _remedy_table(diagnosis: Diagnosis, remedies: Sequence[Remedy], with_changes: bool) -> None:
    metric = diagnosis.judged_by

    def row(remedy: Remedy) -> tuple[str, ...]:
        change = (
            as_overrides(remedy.change) if len(remedy.change) <= _FEW_SETTINGS else f"{len(remedy.change)} settings"
        )
        return remedy.name, *remedy.figures(metric), remedy.outcome, change * with_changes

    headings = "remedy", f"dev {metric.label}", "gain", "90% interval", "", "change" * with_changes
    table(headings, map(row, remedies), "<>>><<", ["green" * remedy.helps for remedy in remedies])
