"""dlx export: a model that runs without dlx."""

import os
from dataclasses import dataclass
from pathlib import Path

from ..data.loading.frozen import Access, Frozen
from ..errors import InputError
from ..exporters.numpy_folder import write_folder, write_forecast_folder
from ..exporters.onnx_file import write_onnx
from ..forecasting.recording import stored_forecaster
from ..store.directory import RunSource, open_finished, open_run, passed_over
from ..store.run import MODELS, Run


@dataclass(frozen=True)
class Exported:
    output: Path
    format: str
    inputs: list[str]
    classes: list[str]
    run: Path
    warnings: list[str]


def export(run: RunSource, format: str, output: str | os.PathLike[str], *, force: bool = False) -> Exported:
    """Write an `onnx` file or a `numpy` folder, with preprocessing, ensemble and calibration included."""
    if format not in ("onnx", "numpy"):
        raise InputError(f"--format must be onnx or numpy, not {format!r}.")
    if (opened := open_run(run, MODELS)).is_forecast:
        return _exported_forecast(open_finished(opened.path, MODELS), format, Path(output), force)
    model, warnings = opened.model(), passed_over(run, opened)
    if (status := opened.record.status) != "finished":
        warnings.append(f"{opened.path} is {status}: this is its best model until then.")
    if format == "onnx":
        write_onnx(model, Path(output), force)
    else:
        frozen = Frozen.behind(model.inputs, opened.config().data, Access(download=True))
        write_folder(model, Path(output), force, frozen.weights.checkpoint() if frozen else None)
        if frozen and model.inputs.texts:
            warnings.append("Beside NumPy, this export needs the tokenizers package, for its text encoder.")
    inputs = [column.name for column in model.inputs.columns] or ["pixels"]
    return Exported(Path(output), format, inputs, list(model.task.classes), opened.path, warnings)


def _exported_forecast(run: Run, format: str, output: Path, force: bool) -> Exported:
    if format == "onnx":
        raise InputError(
            f"{run.path} holds a forecast, which reads a whole history and so has no ONNX form. Use --format numpy."
        )
    write_forecast_folder(forecaster := stored_forecaster(run), output, force)
    return Exported(output, format, [column.name for column in forecaster.schema.columns], [], run.path, [])
