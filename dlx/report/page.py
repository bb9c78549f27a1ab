"""report.html: one file that works offline, with whatever the run holds so far."""

import base64
import io
from functools import cache
from typing import Any

import jinja2

from ..config.config import is_path
from ..config.writing import as_overrides, config_text
from ..curves.extrapolation import Curves
from ..diagnosis.diagnosis import Diagnosis, Tuning
from ..explaining.explanation import Explanation
from ..forecasting.scores import ForecastEvaluation, ForecastScores
from ..inspection.inspection import Inspection
from ..scoring.evaluation import Evaluation
from ..scoring.metrics import error_metric
from ..scoring.scores import Judged, Scores
from ..search.ranking import Ranking
from ..store import files
from ..store.run import PICTURES, PLOTS, REPORT, Run
from .advice import next_forecast_step, next_step
from .captions import learning_curves_caption
from .thresholds import choices
from .thumbnails import thumbnails

_RECORDS = {
    "scores": Scores,
    "diagnosis": Diagnosis,
    "inspection": Inspection,
    "curves": Curves,
    "evaluation": Evaluation,
    "explanation": Explanation,
    "ranking": Ranking,
    "tuning": Tuning,
}
_FORECAST_RECORDS = {
    "scores": ForecastScores,
    "diagnosis": Diagnosis,
    "evaluation": ForecastEvaluation,
    "explanation": Explanation,
}


def write_page(run: Run) -> None:
    files.write_text(run / REPORT, _forecast_page(run) if run.is_forecast else _page(run))


def _forecast_page(run: Run) -> str:
    records: dict[str, Any] = {name: run.read_if_present(kind) for name, kind in _FORECAST_RECORDS.items()}
    return template("forecast.html").render(
        records | _of_any_run(run),
        metric=records["scores"].judged_by,
        known=run.config().forecast.known,
        next_step=next_forecast_step(run.path, records["diagnosis"]),
    )


def _of_any_run(run: Run) -> dict[str, Any]:
    config, warnings = run.config(), run.record.warnings
    # The page is for sending on, so it says which files were used but not where they are kept.
    names = {
        key: path.replace("\\", "/").rpartition("/")[2] for key, path in config.flat().items() if is_path(key, path)
    }
    for key, name in names.items():
        warnings = [warning.replace(config.get(key), name) for warning in warnings]
    return {
        "name": run.path.resolve().name,
        "record": run.record,
        "warnings": warnings,
        "plots": {path.stem: _inline(path.read_bytes()) for path in sorted((run / PLOTS).glob("*.png"))},
        "config": config_text(config.changed(names), run.path),
    }


def _page(run: Run) -> str:
    records: dict[str, Any] = {name: run.read_if_present(kind) for name, kind in _RECORDS.items()}
    diagnosis, scores = records["diagnosis"], records["scores"]
    judged = next(record for record in records.values() if isinstance(record, Judged))
    pictures = files.read_bundle(run / PICTURES) if records["inspection"] else {}
    return template().render(
        records | _of_any_run(run),
        metric=judged.judged_by,
        error=error_metric(judged.task),
        thresholds=choices(scores, run.dev_model(), run.dev_predictions()) if scores and scores.dev_figures else [],
        curves_caption=learning_curves_caption(
            [epoch.figures for epoch in run.history()], scores.best_epoch, scores.round_name
        )
        if scores
        else "",
        next_step=next_step(run.path, diagnosis, bool(scores and scores.refit_of)) if diagnosis else None,
        thumbnails=[_inline(_png(image)) for image in thumbnails(pictures["mistakes"])]
        if "mistakes" in pictures
        else [],
        as_overrides=as_overrides,
    )


@cache
def template(name: str = "report.html") -> jinja2.Template:
    loader = jinja2.PackageLoader("dlx.report")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    return environment.get_template(name)


def _png(image: Any) -> bytes:
    image.save(buffer := io.BytesIO(), "png")
    return buffer.getvalue()


def _inline(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()
