"""report.html: one file that works offline, with whatever the run holds so far."""

import base64
import io
from functools import cache
from typing import Any

import jinja2

from ..analysis.diagnosis import Diagnosis
from ..analysis.evaluation import Evaluation
from ..analysis.forecast import Curves
from ..analysis.inspection import Inspection
from ..analysis.measure import Measure
from ..analysis.metrics import Metrics
from ..analysis.ranking import Ranking, Tuning
from ..config.schema import PATH_KEYS
from ..config.writing import as_overrides, config_text
from ..store import files
from ..store.run import PICTURES, PLOTS, REPORT, Run
from .advice import next_step
from .thumbnails import thumbnails

_RECORDS = {
    "metrics": Metrics,
    "diagnosis": Diagnosis,
    "inspection": Inspection,
    "curves": Curves,
    "evaluation": Evaluation,
    "ranking": Ranking,
    "tuning": Tuning,
}


def write_page(run: Run) -> None:
    records: dict[str, Any] = {name: run.read_if_present(kind) for name, kind in _RECORDS.items()}
    config, diagnosis = run.config(), records["diagnosis"]
    # The page is for sending on, so it says which files were used but not where they are kept.
    names = {key: path.replace("\\", "/").rpartition("/")[2] for key in PATH_KEYS if (path := config.get(key))}
    pictures = files.read_bundle(run / PICTURES) if records["inspection"] else {}
    page = _template().render(
        records,
        name=run.path.resolve().name,
        record=run.record,
        measure=Measure(next(record.task for record in records.values() if hasattr(record, "task"))),
        next_step=next_step(run.path, diagnosis) if diagnosis else None,
        plots={path.stem: _inline(path.read_bytes()) for path in sorted((run / PLOTS).glob("*.png"))},
        thumbnails=[_inline(_png(image)) for image in thumbnails(pictures["mistakes"])]
        if "mistakes" in pictures
        else [],
        config=config_text(config.changed(names), run.path),
        as_overrides=as_overrides,
    )
    files.write_text(run / REPORT, page)


@cache
def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("dlx.report")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    return environment.get_template("report.html")


def _png(image: Any) -> bytes:
    image.save(buffer := io.BytesIO(), "png")
    return buffer.getvalue()


def _inline(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()
