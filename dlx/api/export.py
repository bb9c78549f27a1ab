"""dlx export: a model that runs without dlx."""

import os
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..exporters.numpy_folder import write_folder
from ..exporters.onnx_file import write_onnx
from ..store.directory import RunSource, open_run, passed_over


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
    writers = {"onnx": write_onnx, "numpy": write_folder}
    if format not in writers:
        raise InputError(f"--format must be onnx or numpy, not {format!r}.")
    opened = open_run(run)
    model, warnings = opened.model(), passed_over(run, opened)
    if (status := opened.record.status) != "finished":
        warnings.append(f"{opened.path} is {status}: this is its best model until then.")
    writers[format](model, Path(output), force)
    inputs = [column.name for column in model.inputs.columns] or ["pixels"]
    return Exported(Path(output), format, inputs, list(model.target.classes), opened.path, warnings)
