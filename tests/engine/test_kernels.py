import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from dlx.engine.devices import processor
from dlx.engine.formulas.activations import Activation, linear_slope
from tests.helpers import ROOT, cli

TRAIN = ["train", "builtin:moons", "training.epochs=2"]


@pytest.mark.parametrize("real", [np.float32, np.float64])
@pytest.mark.parametrize("function", [np.exp, np.expm1, np.tanh])
def test_compiled_functions_agree_with_numpy_and_keep_nan_and_infinity(function, real):
    sizes = np.geomspace(1e-30, 80, 20_000)
    x = np.concatenate([sizes, -sizes, [0, np.nan, np.inf, -np.inf, 1e4, -1e4]]).astype(real)
    z = x.reshape(1, 1, -1).copy()
    processor().activate(Activation(function, linear_slope), z, np.zeros((1, len(x)), real))()
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(z[0, 0], function(x.astype(np.longdouble)).astype(real), rtol=4 * np.finfo(real).eps)


def copied_install(**variables):
    shutil.copytree(ROOT / "dlx", "site/dlx", ignore=shutil.ignore_patterns("__pycache__"))
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    return inherited | {"PYTHONPATH": str(Path("site").resolve())} | variables


def block_writing_beside_the_code():
    Path("site/dlx/engine/kernels/__pycache__").write_text("A file in the folder's place stops even root.")


def test_a_read_only_install_compiles_once_and_says_so():
    environment = copied_install(XDG_CACHE_HOME=str(Path("cache").resolve()))
    block_writing_beside_the_code()
    first, second = (cli(*TRAIN, env=environment) for _ in range(2))
    assert first.stderr.count("Compiling the engine") == 1 and "Compiling" not in second.stderr

    for stored in Path("cache").rglob("*differentiate*"):
        stored.write_bytes(b"damaged")
    assert "Compiling" in cli(*TRAIN, env=environment).stderr and "Compiling" not in cli(*TRAIN, env=environment).stderr


def test_with_nowhere_to_keep_the_kernels_it_still_trains():
    environment = copied_install(XDG_CACHE_HOME=os.devnull, HOME=os.devnull)
    block_writing_beside_the_code()
    assert "NUMBA_CACHE_DIR" in cli(*TRAIN, env=environment).stderr


def test_an_activation_and_a_metric_are_each_added_in_one_file():
    environment = copied_install()
    with Path("site/dlx/engine/formulas/activations.py").open("a") as file:
        file.write(
            "\ndef softsign(z):\n    return z / (1.0 + abs(z))\n"
            "ACTIVATIONS['softsign'] = Activation(softsign, lambda z, a: (1.0 - abs(a)) * (1.0 - abs(a)))\n"
        )
    with Path("site/dlx/scoring/metrics/__init__.py").open("a") as file:
        file.write(
            "\nclass Hits(MeanMetric):\n    name, label, task = 'hits', 'rows right', 'classification'\n"
            "    def row_errors(self, truth, predictions):\n        return 1.0 * (truth == predictions)\n"
            "METRICS['hits'] = Hits()\n"
        )
    cli(*TRAIN, "model.activation=softsign", env=environment)
    cli("gradcheck", "builtin:moons", "model.activation=softsign", "model.layers=[4]", env=environment)
    cli("export", "--format", "onnx", "-o", "m.onnx", env=environment)
    assert "rows right" in cli("evaluate", env=environment).stdout

    # An edited formula must not be served from the stored kernels.
    updates = Path("site/dlx/engine/formulas/updates.py")
    updates.write_text(updates.read_text().replace("w = soft_threshold(w, rate * l1_pull)", "pass"))
    cli("gradcheck", "builtin:moons", "regularizer.l1=5", "model.layers=[4]", env=environment, status=1)


def test_predicting_does_without_numba(churn_run):
    script = "import sys, dlx; dlx.predict(*sys.argv[1:]); assert 'numba' not in sys.modules"
    done = subprocess.run(
        [sys.executable, "-c", script, churn_run, churn_run.parent / "churn.csv"], capture_output=True
    )
    assert done.returncode == 0, done.stderr


def test_two_kinds_of_processor_keep_their_kernels_apart():
    script = """
import numpy as np
from dlx.engine.devices import processor
processor().differentiate(np.ones((1, 2, 2)), np.ones((1, 2, 2)), np.ones((1, 2)))()
"""
    for kind in ({}, {"NUMBA_CPU_NAME": "generic"}):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(Path("cache").resolve())} | kind
        subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    assert len(list(Path("cache").rglob("*differentiate*.nbc"))) == 2


def test_a_disabled_compiler_is_named():
    done = cli(*TRAIN, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, status=2)
    assert "NUMBA_DISABLE_JIT is set" in done.stderr and "Traceback" not in done.stderr
