"""The NumPy export reads image files as `predict` does."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import dlx
from tests.helpers import image_folder
from tests.pretrained.models import tiny_dinov2

pytestmark = pytest.mark.usefixtures("no_plots")


def awkward_files():
    rng, exif = np.random.default_rng(0), Image.Exif()
    exif[0x0112] = 6
    Path("new").mkdir()
    colours = Image.fromarray(rng.integers(256, size=(5, 12, 4), dtype=np.uint8)).resize((480, 200))
    colours.convert("RGB").save("new/turned.jpg", exif=exif)
    colours.save("new/clear.png")
    Image.fromarray(rng.integers(2**16, size=(20, 31), dtype=np.uint16)).save("new/deep.png")
    return sorted(map(str, Path("new").iterdir()))


@pytest.mark.parametrize("kind", ["stretch", "crop", "grey", "deep", "pretrained"])
def test_the_readmes_example_gives_what_predict_gives(kind):
    root = image_folder("pets")
    settings = {"crop": {"image_fit": "crop"}, "grey": {"color": "grey"}}.get(kind, {})
    if kind == "pretrained":
        settings = {"pretrained": tiny_dinov2(Path("model")), "pretrained_side": 42}
    if kind == "deep":
        for path in root.glob("*/*"):
            with Image.open(path) as image:
                Image.fromarray(200 * np.asarray(image.convert("L"), np.uint16)).save(path)
    run, files = dlx.train({"data": {"path": root} | settings}, ["training.epochs=1"]), awkward_files()
    dlx.export(run, "numpy", "sorter")

    (example,) = re.findall(r"rows = sorter.*", Path("sorter/README.md").read_text(encoding="utf-8"))
    example = re.sub(r"\[.*\]", lambda _: repr(files), example)
    script = f"import numpy, sorter\n{example}\nnumpy.save('out.npy', sorter.predict_proba(rows))"
    subprocess.run([sys.executable, "-c", script], check=True)
    np.testing.assert_allclose(np.log(np.load("out.npy")), np.log(dlx.predict(run, "new").probabilities), atol=1e-3)
