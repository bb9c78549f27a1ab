import gzip
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import dlx
from dlx.config.sections import Augment
from dlx.data.readers.images import decode, usual_size
from dlx.training.augment import Augmenter, color_axes, resample
from tests.helpers import image_folder, load_file

PIXELS = np.random.default_rng(0).integers(256, size=(30, 14, 20, 3), dtype=np.uint8)


def decoded(name, size=(4, 6)):
    return decode([name], size, 3)[0].astype(int)


def test_images_are_read_as_a_viewer_shows_them():
    picture = Image.fromarray(PIXELS[0, :4, :6])
    exif = Image.Exif()
    exif[0x0112] = 6
    picture.rotate(90, expand=True).save("turned.png", exif=exif)
    np.testing.assert_array_equal(decoded("turned.png"), picture)
    picture.quantize().save("palette.png")
    np.testing.assert_array_equal(decoded("palette.png"), picture)
    Image.new("RGBA", (6, 4), (0, 0, 0, 0)).save("clear.png")
    assert (decoded("clear.png") == 255).all()
    Image.fromarray(np.full((9, 9), 100 * 257, np.uint16)).save("deep.png")
    assert (decoded("deep.png") == 100).all()
    Image.new("RGB", (40, 30), (200, 30, 60)).convert("CMYK").save("print.JPG", quality=99)
    np.testing.assert_allclose(decoded("print.JPG")[0, 0], (200, 30, 60), atol=3)


def test_clutter_is_skipped_and_parts_share_one_class_map():
    root = image_folder("pets/train", ("ant", "bee", "cat"), 4).parent
    image_folder(root / "val", ("cat", "ant"), 2, side=30)
    image_folder(root / "train", (".ipynb_checkpoints", "__MACOSX"), 1)
    (root / "train/ant/.DS_Store").write_text("")
    (root / "train/ant/._0.png").write_text("")
    dataset = load_file(root)
    assert dataset.task.classes == ("ant", "bee", "cat") and dataset.y[dataset.own_rows :].tolist() == [0, 0, 2, 2]
    assert dataset.values.shape == (16, 12, 12, 3) and dataset.values.dtype == np.uint8


def test_a_truncated_image_is_named_before_training():
    root = image_folder("pets")
    Image.fromarray(PIXELS[0]).resize((200, 200)).save(path := root / "dot/cut.jpg")
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(dlx.InputError, match=r"cut\.jpg"):
        dlx.train({"data": {"path": root}})
    assert not Path("runs").exists()


def test_an_image_past_the_limit_is_refused():
    Image.new("1", (13_000, 13_000)).save("huge.png")
    with pytest.raises(dlx.InputError, match="limit of 150,000,000 pixels"):
        decoded("huge.png")


def test_idx_finds_its_labels_beside_it():
    Path("a-images-idx3-ubyte.gz").write_bytes(
        gzip.compress(struct.pack(">4I", 0x803, 30, 14, 20) + PIXELS[..., 0].tobytes())
    )
    Path("a-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 0x801, 30) + bytes([3, 1] * 15))
    dataset = load_file("a-images-idx3-ubyte.gz")
    np.testing.assert_array_equal(dataset.values, PIXELS[..., :1])
    assert dataset.task.classes == ("1", "3") and dataset.y[:2].tolist() == [1, 0]


def test_resampling_agrees_with_scipy():
    settings = Augment(flip="both", rotate=40, shear=15, shift=0.2, crop=0.2, zoom=0.2)
    affines, centre = Augmenter(settings).draw_affines(30, 14, 20, np.random.default_rng(1)), np.array([6.5, 9.5])
    for image, moved, affine in zip(PIXELS, resample(PIXELS, affines), affines, strict=True):
        matrix, shift = affine[::-1, 1::-1], affine[::-1, 2]  # SciPy counts rows first
        for channel in range(3):
            wanted = ndimage.affine_transform(
                1.0 * image[..., channel], matrix, centre + shift - matrix @ centre, order=1, mode="nearest"
            )
            np.testing.assert_allclose(moved[..., channel], wanted, atol=0.01)


def test_settings_are_in_degrees_and_shares_of_the_side():
    def drawn(**settings):
        return Augmenter(Augment(**settings)).draw_affines(3000, 10, 40, np.random.default_rng(0))

    assert np.degrees(np.arcsin(drawn(rotate=30)[:, 1, 0])).max() == pytest.approx(30, abs=0.1)
    assert np.degrees(np.arctan(drawn(shear=20)[:, 0, 1])).min() == pytest.approx(-20, abs=0.1)
    np.testing.assert_allclose(drawn(shift=0.1)[:, :, 2].max(axis=0), [4, 1], rtol=0.01)
    crops = drawn(crop=0.3)
    assert (crops[:, 0, 0] * 20 + np.abs(crops[:, 0, 2]) <= 20 + 1e-9).all() and crops[:, 0, 0].min() == pytest.approx(
        0.7, abs=0.01
    )


def test_flips_are_exact_and_distortion_is_bounded():
    flipped = Augmenter(Augment(flip="horizontal")).move(PIXELS, np.random.default_rng(0))
    mirrored = (flipped == PIXELS[:, :, ::-1]).all(axis=(1, 2, 3))
    assert 5 < mirrored.sum() < 25 and (flipped[~mirrored] == PIXELS[~mirrored]).all()
    ramp = np.broadcast_to(np.arange(20.0)[:, None], (200, 14, 20, 1))
    assert 1.5 < np.abs(Augmenter(Augment(distort=0.1)).move(ramp, np.random.default_rng(0)) - ramp).max() <= 2


def test_colour_shifts_follow_the_colours_own_covariance():
    rng = np.random.default_rng(0)
    colours = rng.standard_normal((9000, 3)) @ rng.standard_normal((3, 3))
    inputs = np.zeros((20_000, 6))
    Augmenter(Augment(pca_color=0.5), color_axes(colours, 3)).recolor(inputs, 3, rng)
    np.testing.assert_array_equal(inputs[:, :3], inputs[:, 3:])
    np.testing.assert_allclose(np.cov(inputs[:, :3].T), 0.25 * np.cov(colours.T), atol=0.03)


def test_class_folders_are_always_apart():
    assert load_file(image_folder("letters", ("B", "a", "A"), 3)).task.classes == ("A", "a", "B")


@pytest.mark.parametrize(
    "names", [("training_set", "test_set"), ("seg_train/seg_train", "seg_test"), ("Train", "TestData")]
)
def test_parts_are_recognised_by_their_usual_names(names):
    for name in names:
        image_folder(f"pets/{name}", ("cat", "dog"), 4)
    dataset = load_file("pets")
    assert dataset.task.classes == ("cat", "dog") and len(dataset.y) == 8


def test_an_unlabelled_test_folder_can_only_be_predicted(no_plots):
    image_folder("pets/train")
    image_folder("pets", ["test"], 3)
    run = dlx.train({"data": {"path": "pets"}}, ["training.epochs=1"])
    assert "can only be predicted" in run.warnings[0] and dlx.predict(run, "pets/test").rows == 3


def test_whatever_pillow_opens_is_read_and_the_rest_are_counted():
    root = image_folder("pets", count=2)
    for name in ("a.jpe", "b.tga", "c.PCX"):
        Image.fromarray(PIXELS[0]).save(root / "dot" / name)
    (root / "dot/d.heic").write_bytes(b"no decoder")
    dataset = load_file(root)
    assert len(dataset.y) == 7 and ".heic (1)" in dataset.warnings[0]


@pytest.mark.parametrize("dtype", [np.uint16, np.int32, np.float32])
def test_deep_images_keep_their_faint_differences(dtype, no_plots):
    rng = np.random.default_rng(0)
    for name, level in (("dim", 210), ("bright", 260)):
        Path("scans", name).mkdir(parents=True)
        for number in range(20):
            Image.fromarray(rng.normal(level, 8, (9, 9)).astype(dtype)).save(f"scans/{name}/{number}.tif")
    run = dlx.train({"data": {"path": "scans"}}, ["training.epochs=20"])
    assert list(dlx.predict(run, "scans").prediction) == ["bright"] * 20 + ["dim"] * 20


@pytest.mark.parametrize("options", [{}, {"compression": "tiff_lzw"}])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_tiff_with_a_rotation_tag_is_upright(mode, options):
    picture = Image.fromarray(PIXELS[0, :4, :6]).convert(mode)
    picture.rotate(90, expand=True).save("turned.tif", tiffinfo={0x0112: 6}, **options)
    np.testing.assert_array_equal(decoded("turned.tif"), picture.convert("RGB"))
    assert usual_size(["turned.tif"]) == (4, 6)


@pytest.mark.parametrize("name", ["odd.jpg", "odd.webp"])
@pytest.mark.parametrize("exif", [b"Exif\0\0nonsense", b"Exif\0\0II*\0\xff\xff\0\0", b"Exif\0\0MM"])
def test_odd_exif_does_not_spoil_good_pixels(name, exif):
    Image.new("RGB", (6, 4), (200, 30, 60)).save(name, exif=exif, quality=99)
    np.testing.assert_allclose(decoded(name)[0, 0], (200, 30, 60), atol=4)
    assert usual_size([name]) == (4, 6)


@pytest.mark.parametrize("suffix", ["avif", "png", "jpg", "webp", "gif", "tif", "bmp", "qoi", "jp2", "dds", "ico"])
def test_a_corrupt_image_of_any_format_is_read_or_named(suffix):
    path, rng = Path(f"broken.{suffix}"), np.random.default_rng(0)
    Image.fromarray(PIXELS[0]).resize((48, 48)).save(path)
    whole, complaints = path.read_bytes(), []
    for start in np.geomspace(4, len(whole) - 9, 20).astype(int):
        for content in (whole[:start], whole[:start] + rng.bytes(8) + whole[start + 8 :]):
            path.write_bytes(content)
            try:
                decoded(str(path))
            except dlx.InputError as error:
                complaints.append(str(error))
    assert complaints and all(complaint.startswith(path.name) for complaint in complaints)
