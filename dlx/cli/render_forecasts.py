"""What each verb says of a forecast."""

from typing import TYPE_CHECKING, Any

from ..config.writing import as_overrides
from ..report.advice import next_forecast_step
from ..shell import command
from ..store.run import REPORT
from .terminal import line, settings_table, suggest, table

if TYPE_CHECKING:
    from ..api.forecast import Forecasted
    from ..api.forecasts.compare import ForecastComparison
    from ..api.forecasts.diagnose import ForecastDiagnosed
    from ..api.forecasts.evaluate import ForecastEvaluated
    from ..api.forecasts.init import ForecastInitialised
    from ..api.forecasts.train import ForecastTrained
    from ..forecasting.scores import AgainstRules, ForecastScore

_STEPS_SHOWN = 4


def _initialised(result: ForecastInitialised) -> None:
    for number, sentence in enumerate(result.findings):
        line(sentence, "" if number else "bold")
    line(f"Wrote {result.config}", wrap=False)
    suggest(command("train", result.config))


def _trained(result: ForecastTrained) -> None:
    line(result.sentence, "bold yellow" if result.fallback else "bold")
    _scores(result, result.dev)
    line(f"On {result.method}. The saved model knows the history up to {result.trained_until}.", "dim")
    for finding in result.diagnosis.findings:
        line(f"• {finding}")
    line(result.headline, wrap=False)
    line(f"Report: {result.run / REPORT}", wrap=False)
    suggest(next_forecast_step(result.run, result.diagnosis).command)


def _evaluated(result: ForecastEvaluated) -> None:
    line(f"Run: {result.run}", "dim", wrap=False)
    line(result.sentence, "bold")
    _scores(result, result)
    line(f"The {100 * result.level:g}% ranges cover {result.coverage:.1%} of the {result.rows:,} values.")
    if len(result.origins) > 1:
        line(f"They were forecast from {len(result.origins):,} origins, a horizon apart, with no retraining.", "dim")
    for note in result.notes:
        line(f"• {note}", "yellow")


def _scores(result: AgainstRules, of_dlx: ForecastScore) -> None:
    metric, steps = result.judged_by, result.some_steps(_STEPS_SHOWN)
    forecasters = zip([("dlx", of_dlx), *result.rule_rows()], ("score", "last_value", "seasonal"), strict=False)
    rows = [
        (
            name,
            metric.show(overall.score),
            metric.show_interval(overall.score_interval),
            *(metric.show(getattr(step, key)) for step in steps),
        )
        for (name, overall), key in forecasters
    ]
    table(("", metric.label, "90% interval", *(f"step {step.step}" for step in steps)), rows, "<>>" + ">" * len(steps))


def _diagnosed(result: ForecastDiagnosed, everything: bool = False) -> None:
    metric = result.judged_by
    line(f"Run: {result.run}", "dim", wrap=False)
    line(f"{'Verdict' if result.tested else 'First reading'}: {result.verdict}", "bold")
    line(result.sentence, "bold")
    if result.reason:
        line(result.reason)
    if result.remedies:
        rows = [(remedy.name, *remedy.figures(metric), remedy.outcome) for remedy in result.remedies]
        styles = ["green" * remedy.helps for remedy in result.remedies]
        table(("remedy", f"backtest {metric.label}", "gain", "90% interval", ""), rows, "<>>><", styles)
        line(f"Measured on {result.method}.", "dim")
    if result.next:
        line(f"next.yaml sets {as_overrides(result.next.change)}")
    for sentence in result.untried_sentences:
        line(sentence, "yellow")
    for finding in result.findings:
        line(f"• {finding}")
    line(f"Report: {result.run / REPORT}", wrap=False)
    suggest(next_forecast_step(result.run, result).command)


def _compared(result: ForecastComparison) -> None:
    settings_table([str(run.run) for run in result.runs], result.settings)
    rows = [
        (run.run, run.judged_by.label, run.judged_by.show(run.dev_score), run.judged_by.show_interval(run.dev_interval))
        for run in result.runs
    ]
    table(("run", "metric", "backtests", "90% interval"), rows, "<<>>")
    for sentence in result.sentences:
        line(sentence, "bold")
    line(f"Plot: {result.plot}", wrap=False)


def _forecasted(result: Forecasted) -> None:
    if result.output:
        line(f"Wrote {result.output}: {result.summary()[0]}", wrap=False)


RENDERERS: dict[str, Any] = {
    "ForecastComparison": _compared,
    "ForecastDiagnosed": _diagnosed,
    "ForecastEvaluated": _evaluated,
    "ForecastInitialised": _initialised,
    "ForecastTrained": _trained,
    "Forecasted": _forecasted,
}
