"""A Python package that needs only NumPy: the model, and copies of the very modules that dlx predicts with."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from ..data.columns import Inputs
from ..errors import InputError
from ..forecasting.model.forecaster import Forecaster
from ..model.arrays import to_arrays
from ..model.model import Model
from ..model.standalone import ENCODER
from ..pretrained import portable
from ..pretrained.checkpoint import Checkpoint
from ..store import files
from ..store.run import MODEL

_SOURCE = Path(__file__).parent.parent
_SHIPPED = (
    "errors.py",
    "limits.py",
    "model/**/*.py",
    "tasks/*.py",
    *(f"data/{name}.py" for name in ("__init__", "columns", "dataset", "rules")),
    *(f"data/loading/{name}.py" for name in ("__init__", "cell_reader")),
    *(f"config/{name}.py" for name in ("__init__", "formulas")),
    *(f"data/deriving/{name}.py" for name in ("__init__", "arithmetic", "derivation", "pairs", "steps")),
    "data/parsing/*.py",
    *(f"data/readers/{name}.py" for name in ("__init__", "decoding", "table")),
    *(f"data/encoding/{name}.py" for name in ("__init__", "encoder", "level_effects", "passes", "ridge", "statistics")),
    "data/encoding/transforms/*.py",
    *portable.SHIPPED,
    *(f"engine/{name}.py" for name in ("__init__", "arrays", "convolution", "device", "layout", "network")),
    *(f"engine/{name}.py" for name in ("forest", "objectives", "predictor", "rewriting")),
    "engine/formulas/*.py",
    "engine/layers/*.py",
)
_PACKAGE = '''"""A model exported by dlx. See README.md."""

from pathlib import Path

from ._dlx.model.standalone import Standalone

_model = Standalone(Path(__file__).with_name("model.npz"))
classes, predict, predict_proba = _model.classes, _model.predict, _model.predict_proba
read_images = _model.read_images
'''
_SCRIPT = '''"""python predict.py DATA.csv > predictions.csv"""

from pathlib import Path

from _dlx.model.standalone import main

if __name__ == "__main__":
    main(Path(__file__).with_name("model.npz"))
'''
_README = """# A model exported by dlx

It needs Python 3.14 and NumPy 2, and {needs}. From the folder above this one:

    import {name}
    {name}.predict(rows)        # labels, or numbers in the target's units
    {name}.predict_proba(rows)  # calibrated, one column for each of {name}.classes

{rows}
"""
_TABLE_ROWS = """`rows` is a list of dicts, a dict of columns, a data frame, or a matrix with the
columns in order. Cells are raw, as in the training file.
For a comma-separated file: `python {name}/predict.py DATA.csv > predictions.csv`

Columns: {columns}"""
_IMAGE_ROWS = """`rows` holds the pixels of images. `read_images` gives them from files, turned and resized just as
`dlx predict` does it. That function alone needs `pip install pillow`.

    rows = {name}.read_images(["first.jpg", "second.png"])

{pixels}"""
_PIXELS = "Pixels that you have already must be raw values, in an array of shape (images, {0}, {1}, {2})."
_PHOTOGRAPHS = "Each image is an array of RGB bytes of shape (height, width, 3), with about {side} × {side} pixels."
_FORECASTING = (
    "forecasting/__init__.py",
    "forecasting/history/*.py",
    "forecasting/model/*.py",
    "data/loading/periods.py",
)
_FORECAST_PACKAGE = '''"""A forecast exported by dlx. See README.md."""

from pathlib import Path

from ._dlx.forecasting.model.standalone import Standalone

forecast = Standalone(Path(__file__).with_name("model.npz")).forecast
'''
_FORECAST_SCRIPT = '''"""python predict.py HISTORY.csv [--future FILE] [--range P] > forecasts.csv"""

from pathlib import Path

from _dlx.forecasting.model.standalone import main

if __name__ == "__main__":
    main(Path(__file__).with_name("model.npz"))
'''
_FORECAST_README = """# A forecast exported by dlx

It needs Python 3.14 and NumPy 2, and nothing else. From the folder above this one:

    import {name}
    {name}.forecast(history, future=None, range=0.9)  # a dict of columns, for the next {steps}

`history` is a list of dicts, a dict of columns or a data frame. Cells are raw, as in the training file.
For a comma-separated file: `python {name}/predict.py HISTORY.csv --range 0.9 > forecasts.csv`

Columns: {columns}

Those whose coming values `future` (or `--future FILE`) must give: {known}
"""


def write_folder(model: Model, folder: Path, force: bool, encoder: Checkpoint | None = None) -> None:
    inputs = model.inputs
    needs = "also `pip install tokenizers`, for its text encoder" if encoder and inputs.texts else "nothing else"
    readme = _README.format(name=folder.name, needs=needs, rows=_rows(inputs, folder.name))
    _write_package(folder, force, _SHIPPED, {"__init__.py": _PACKAGE, "predict.py": _SCRIPT, "README.md": readme})
    files.write_bundle(folder / MODEL, to_arrays(model))
    if encoder:
        portable.write_encoder(encoder, folder / ENCODER)


def write_forecast_folder(forecaster: Forecaster, folder: Path, force: bool) -> None:
    schema = forecaster.schema
    columns, known = (", ".join(repr(column.name) for column in each) for each in (schema.columns, schema.known))
    steps = schema.grid.counted(forecaster.plan.horizon)
    readme = _FORECAST_README.format(name=folder.name, steps=steps, columns=columns, known=known or "none")
    texts = {"__init__.py": _FORECAST_PACKAGE, "predict.py": _FORECAST_SCRIPT, "README.md": readme}
    _write_package(folder, force, _SHIPPED + _FORECASTING, texts)
    files.write_bundle(folder / MODEL, forecaster.arrays())


def _write_package(folder: Path, force: bool, shipped: Sequence[str], texts: dict[str, str]) -> None:
    if folder.exists() and not (folder.is_dir() and force):
        raise InputError(f"{folder} already exists. Choose another -o, or pass --force to export into it.")
    if (folder / "run.json").exists():
        raise InputError(f"{folder} is a run directory. Choose another -o.")
    shutil.rmtree(folder / "_dlx", ignore_errors=True)
    modules = [path for pattern in shipped for path in _SOURCE.glob(pattern)]
    copies = {f"_dlx/{path.relative_to(_SOURCE)}": path.read_text(encoding="utf-8") for path in modules}
    for name, text in (copies | {"_dlx/__init__.py": ""} | texts).items():
        files.write_text(folder / name, text)


def _rows(inputs: Inputs, name: str) -> str:
    if not inputs.image:
        columns = ", ".join(f"{column.name!r} ({column.kind})" for column in inputs.columns)
        return _TABLE_ROWS.format(name=name, columns=columns)
    pixels = _PHOTOGRAPHS.format(side=inputs.pretrained.side) if inputs.pretrained else _PIXELS.format(*inputs.image)
    return _IMAGE_ROWS.format(name=name, pixels=pixels)
