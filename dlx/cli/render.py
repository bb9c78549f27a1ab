"""Each result, for a person to read."""

from typing import TYPE_CHECKING, Any

from ..config.writing import as_overrides
from ..config.yaml12 import flow
from ..errors import listing
from ..scoring.metrics import METRICS
from ..shell import command
from ..store.run import PLOTS, REPORT
from .render_diagnosis import show_diagnosed
from .render_forecasts import RENDERERS
from .render_runs import show_evaluated, show_explained, show_trained
from .terminal import line, settings_table, suggest, table

if TYPE_CHECKING:
    from ..api.compare import Comparison
    from ..api.curve import Curved
    from ..api.export import Exported
    from ..api.gradcheck import GradientChecks
    from ..api.init import Initialised
    from ..api.predict import Predictions
    from ..api.runs import RunTable
    from ..api.sweep import Swept
    from ..api.tune import Tuned

_MOST_ROWS = 40


def render(result: Any, **options: Any) -> None:
    _RENDERERS[type(result).__name__](result, **options)


def _initialised(result: Initialised) -> None:
    shape = "images" if result.image else f"rows, {len(result.columns)} other column{'s' * (len(result.columns) > 1)}"
    line(f"{result.rows:,} {shape}. The task is {result.task} of {result.target!r}.", "bold")
    if result.classes:
        counts = (f"{name} ({count:,.10g})" for name, count in result.classes.items())
        line(f"{len(result.classes)} classes: {listing(counts)}")
    if shown := [column for index, column in enumerate(result.columns) if index < _MOST_ROWS or column.note]:
        rows = [(c.name, c.kind, f"{c.distinct:,}", f"{c.missing:,}", "dropped: " * c.dropped + c.note) for c in shown]
        table(("column", "kind", "distinct", "missing", ""), rows, "<<>><", ["yellow" if c.note else "" for c in shown])
        line("Counts are of the training rows.", "dim")
    for fault in result.data_faults:
        line(fault.sentence, "yellow")
    for sentence in result.advice:
        line(sentence)
    line(f"Wrote {result.config}", wrap=False)
    suggest(command("train", result.config))


def _curved(result: Curved) -> None:
    metric = result.judged_by
    for curve in result.curves:
        line(f"{curve.name}: {metric.label} over {result.repeats} repeat{'s' * (result.repeats > 1)}", "bold")
        notes = [
            "diverged" if p.diverged else "best" if result.over and p.value == curve.best else "" for p in curve.points
        ]
        rows = [
            (
                flow(p.value) if result.over else f"{p.rows:,}",
                metric.show(p.train_score),
                metric.show(p.dev_score),
                metric.show_interval(p.interval),
                note,
            )
            for p, note in zip(
                [*curve.points, *curve.forecast], notes + ["extrapolated"] * len(curve.forecast), strict=True
            )
        ]
        table((result.over or "rows", "train", "dev", "90% interval", ""), rows, ">>>><")
        line(curve.sentence, "bold")
        line()
    line(result.held_fixed, "dim")
    line(f"Plot: {result.run / PLOTS / 'curve.png'}", wrap=False)


def _swept(result: Swept) -> None:
    metric, shown = result.judged_by, result.trials[:15]
    rows = []
    for rank, entry in enumerate(shown, 1):
        figures = [
            metric.show(entry.dev_score),
            metric.show_interval(entry.interval),
            metric.show(entry.train_score),
        ]
        status = "" if entry.status == "finished" else entry.status
        rows.append(
            [
                rank,
                *(flow(entry.change.get(key)) for key in result.keys),
                *([""] * 3 if status == "diverged" else figures),
                status,
            ]
        )
    names = [key.rpartition(".")[2] for key in result.keys]
    table(["", *names, "dev", "90% interval", "train", ""], rows, ">" * (len(names) + 4) + "<")
    counts = {
        status: sum(entry.status == status for entry in result.trials) for status in ("finished", "dropped", "diverged")
    }
    line(f"On {result.method}: {', '.join(f'{count} {status}' for status, count in counts.items() if count)}.", "dim")
    line(f"Best: {as_overrides(result.best.change)}", "bold")
    seen, corrected = metric.show(result.best.dev_score), metric.show(result.corrected_score)
    line(f"Its dev {metric.label} is {seen}, or {corrected} when corrected for having been picked.")
    line(f"Report: {result.run / REPORT}", wrap=False)
    suggest(command("train", result.best_config))


def _tuned(result: Tuned) -> None:
    metric = result.judged_by
    for number, step in enumerate(result.steps, 1):
        line(
            f"Step {number}, for {step.family.replace('_', ' ')}: {step.name}, gaining {metric.show_gain(step.gain)}",
            "bold",
        )
        line(f"  {as_overrides(step.change)}")
    line(f"{result.stopped} Wrote {result.best_config}", wrap=False)
    line()
    show_trained(result.trained, tuned=True)


def _compared(result: Comparison) -> None:
    names = [str(run.run) for run in result.runs]
    settings_table(names, result.settings)
    rows = [
        (
            name,
            (m := run.judged_by).label,
            m.show(run.train_score),
            m.show(run.dev_score),
            m.show_interval(run.dev_interval),
            "out-of-fold" * run.out_of_fold,
        )
        for name, run in zip(names, result.runs, strict=True)
    ]
    table(("run", "metric", "train", "expected dev", "90% interval", ""), rows, "<<>>><")
    for sentence in result.sentences:
        line(sentence, "bold")
    line(f"Plot: {result.plot}", wrap=False)


def _run_table(result: RunTable) -> None:
    rows = []
    for run in result.runs:
        figures = [""] * 6
        if run.metric and run.score_interval:
            metric, scores = METRICS[run.metric], (run.train_score, run.dev_score, run.expected_score)
            name, shown = (
                run.metric + " (out-of-fold)" * run.out_of_fold,
                ["" if score is None else metric.show(score) for score in scores],
            )
            epochs = "" if run.epochs is None else f"{run.best_epoch}/{run.epochs}"
            figures = [name, *shown, metric.show_interval(run.score_interval), epochs]
        status = f"refit; figures of {run.refit_of}" if run.refit_of else run.status
        status += " forecast" * (run.kind == "forecast")
        rows.append([run.run, status, *figures, run.test_looks or "", (run.created or "")[:16].replace("T", " ")])
    headings = "run", "status", "metric", "train", "dev", "expected", "90% interval", "kept epoch", "test looks"
    if rows:
        table((*headings, "created (UTC)"), rows, "<<<>>>>>><")
    else:
        line("There are no runs here yet.")


def _gradient_checks(result: GradientChecks) -> None:
    words = {"ok": "ok", "failed": "FAILED", "too_small": "too small to check"}
    if len(result.checks) > 1:
        rows = [(check.name, f"{check.difference:.1e}", "ok" if check.passed else "FAILED") for check in result.checks]
        table(("check", "difference", ""), rows, "<><", ["" if check.passed else "red" for check in result.checks])
    for check in result.checks:
        if len(result.checks) == 1 or not check.passed:
            line(f"{check.name}: overall difference {check.difference:.1e}", "bold")
            tensors = [
                (t.name, f"{t.size:,}", t.checked, t.skipped, f"{t.difference:.1e}", words[t.status])
                for t in check.tensors
            ]
            styles = ["red" if tensor.status == "failed" else "" for tensor in check.tensors]
            table(("tensor", "size", "checked", "at a kink", "difference", ""), tensors, "<>>>><", styles)
        if not check.passed:
            line(f"Backprop is wrong in layer {check.failed_layer}, the first that fails on the way back.", "bold red")
    if result.planted:
        found = "found it" if not result.passed else "missed it, since that gradient is too small to check"
        line(f"The gradient of {result.planted} was made 10% too large on purpose, and the check {found}.", "bold")
    elif result.passed:
        line("Passed: backprop agrees with finite differences.", "bold green")
    if result.skipped:
        line(result.skipped)


def _predicted(result: Predictions) -> None:
    if result.output:
        line(f"Wrote {result.rows:,} predictions to {result.output}", wrap=False)


def _exported(result: Exported) -> None:
    line(f"Wrote {result.output} from {result.run}", wrap=False)
    line(f"Inputs: {listing(result.inputs)}")


_RENDERERS: dict[str, Any] = RENDERERS | {
    "Comparison": _compared,
    "Curved": _curved,
    "Diagnosed": show_diagnosed,
    "Evaluated": show_evaluated,
    "Explained": show_explained,
    "Exported": _exported,
    "GradientChecks": _gradient_checks,
    "Initialised": _initialised,
    "Predictions": _predicted,
    "RunTable": _run_table,
    "Swept": _swept,
    "Trained": show_trained,
    "Tuned": _tuned,
}
