"""`init` mirrors and crops images only where that does no harm."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

import dlx
from dlx.config.loading import load_config
from dlx.diagnosis.remedies import probes
from dlx.diagnosis.remedies.probe import Situation
from dlx.experiment.experiment import prepare

pytestmark = pytest.mark.usefixtures("no_plots")

OUTLINES = {
    "right": [(0, 0), (0, 12), (12, 6)],
    "left": [(12, 0), (12, 12), (0, 6)],
    "up": [(0, 12), (12, 12), (6, 0)],
    "down": [(0, 0), (12, 0), (6, 12)],
    "square": [(0, 0), (12, 0), (12, 12), (0, 12)],
    "bar": [(0, 5), (12, 5), (12, 7), (0, 7)],
}


def drawn(name, rng):
    picture = Image.fromarray(rng.integers(0, 90, (24, 24, 3), np.uint8))
    corners = np.array(OUTLINES[name]) + rng.integers(1, 11, 2)
    ImageDraw.Draw(picture).polygon(corners.ravel().tolist(), fill=tuple(rng.integers(140, 256, 3).tolist()))
    return picture


def folder_of(names, change=lambda picture, rng: picture):
    rng = np.random.default_rng(0)
    for name in names:
        Path("shapes", name).mkdir(parents=True)
        for number in range(70):
            change(drawn(name, rng), rng).save(f"shapes/{name}/{number}.png")
    return "shapes"


@pytest.mark.parametrize(
    ("names", "flip"),
    [
        (["left", "right"], None),
        (list(OUTLINES), None),
        (["up", "down"], "horizontal"),
        (["right", "square", "up"], "horizontal"),  # nothing points left, so a mirror confuses nothing
    ],
)
def test_a_flip_is_written_only_where_it_does_no_harm(names, flip):
    assert load_config(dlx.init(folder_of(names))).regularizer.augment.flip == flip


def test_grey_images_are_not_mirrored_unless_that_is_asked_for():
    folder = folder_of(["left", "right"], lambda picture, rng: ImageOps.grayscale(picture))
    assert load_config(dlx.init(folder)).regularizer.augment.flip is None
    asked = dlx.init(folder, overrides=["regularizer.augment.flip=both"], force=True)
    assert load_config(asked).regularizer.augment.flip == "both"


def test_diagnose_tries_doing_without_a_harmful_flip():
    config = load_config(dlx.init(folder_of(["left", "right"]), overrides=["regularizer.augment.flip=horizontal"]))
    remedies = probes(Situation(prepare(config), config, config.training.epochs, stopped_early=False))
    assert [probe.change for probe in remedies if probe.foreseen] == [{"regularizer.augment.flip": None}]


@pytest.mark.parametrize(("place", "fit"), [(0, "stretch"), (0.5, "crop")])
def test_a_crop_is_written_only_where_it_keeps_the_subject(place, fit):
    def framed(picture, rng):
        size = (24, 60) if rng.random() < 0.5 else (60, 24)
        return ImageOps.pad(picture, size, centering=(place, place))

    assert load_config(dlx.init(folder_of(["square", "bar"], framed))).data.image_fit == fit


@pytest.mark.parametrize("shape", [(1, 1, 3), (1, 40, 3), (5, 3, 3)])
def test_tiny_or_blank_images_are_measured_too(shape):
    for pixels in (np.zeros((30, *shape)), np.random.default_rng(0).random((30, *shape))):
        assert dlx.init((pixels, np.arange(30) % 2), force=True).image == shape
