import re
import tracemalloc

import numpy as np
import pytest
from PIL import Image, ImageFile, ImageOps

from biocap_core import read_samples
from biocap_core.app.options.commands import CapacityOptions, FusionOptions
from biocap_core.app.options.limits import Limits, usable_memory
from biocap_core.app.reading.samples import image_memory
from biocap_core.app.reading.samples.decoding import decode, decode_colour
from biocap_core.app.sample_inputs import read_and_encode
from biocap_core.errors import InputError
from biocap_core.resample import resize

LUMA = np.array([0.299, 0.587, 0.114])


def photo(path, size=(2000, 1200), orientation=1):
    """Write a smooth picture, and give its upright colours as Pillow reads them at full size."""
    coarse = np.random.default_rng(0).integers(40, 215, (6, 8, 3), dtype=np.uint8)
    exif = Image.Exif()
    exif[274] = orientation
    path.parent.mkdir(exist_ok=True)
    picture = Image.fromarray(coarse).resize(size, Image.Resampling.BILINEAR)
    picture.save(path, exif=exif, compress_level=0)
    with Image.open(path) as image:
        return np.asarray(ImageOps.exif_transpose(image))


def means(colours, side):
    height, width, _ = colours.shape
    return colours.reshape(height // side, side, width // side, side, 3).mean(axis=(1, 3))


@pytest.mark.parametrize(
    ("name", "size", "orientation", "tolerance"),
    [
        ("large.jpg", (2000, 1200), 1, 1.5),
        ("turned.jpg", (2000, 1200), 6, 1.5),
        ("small.jpg", (640, 480), 6, 1e-9),
        ("large.png", (2000, 1200), 8, 1e-9),
    ],
)
def test_only_a_large_jpeg_is_approximated(tmp_path, name, size, orientation, tolerance):
    colours = photo(tmp_path / name, size, orientation)
    expected = means(colours, 40)
    image = decode(tmp_path / name, expected.shape[:2])
    assert image.shape == colours.shape[:2]
    assert image.grey == pytest.approx(expected @ LUMA, abs=tolerance)
    found = decode_colour(tmp_path / name, expected.shape[:2])
    assert np.moveaxis(found, 0, 2) == pytest.approx(expected, abs=2 * tolerance)
    assert any("reduced" in change for change in image.changes) == (tolerance > 1)


@pytest.mark.parametrize(("name", "bytes_a_pixel"), [("a.jpg", 2), ("a.png", 8)])
@pytest.mark.parametrize("decoder", [decode, decode_colour])
def test_a_photograph_is_never_held_as_floats(tmp_path, name, bytes_a_pixel, decoder):
    photo(tmp_path / name)
    tracemalloc.start()
    try:
        decoder(tmp_path / name, (30, 50))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < bytes_a_pixel * 2000 * 1200


@pytest.mark.parametrize(("old", "new"), [(1001, 77), (700, 699), (300, 1000), (900, 1)])
def test_a_long_side_is_resized_by_area(old, new):
    row = np.random.default_rng(0).random(old)
    expected = row.repeat(new).reshape(new, old).mean(axis=1)
    assert resize(row[None], (1, new))[0] == pytest.approx(expected)
    assert resize(row[:, None], (new, 1))[:, 0] == pytest.approx(expected)


@pytest.fixture
def folder(tmp_path):
    photo(tmp_path / "a" / "0.jpg", (4000, 3000), orientation=6)
    for name in ("a/1.jpg", "b/0.jpg", "b/1.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes((tmp_path / "a" / "0.jpg").read_bytes())
    return tmp_path


@pytest.mark.parametrize(
    ("kind", "encoder"), [(CapacityOptions, "pixels"), (FusionOptions, "iris")]
)
def test_too_little_memory_is_met_before_decoding_with_a_size_that_works(
    monkeypatch, folder, kind, encoder
):
    monkeypatch.setattr(image_memory, "usable_memory", lambda: 1.5e9)
    with monkeypatch.context() as patch:
        patch.delattr(ImageFile.ImageFile, "load")
        with pytest.raises(InputError, match="has 1.5 GB; pass --resolution") as refusal:
            read_and_encode(folder, kind(encoder=encoder))
    (size,) = re.findall(r"--resolution (\w+)", str(refusal.value))
    (((_, encoding),),) = read_and_encode(folder, kind(encoder=encoder, resolution=size))
    assert encoding.image_shape == (500, 375)


def test_the_limit_on_values_names_a_size_too(folder):
    with pytest.raises(InputError, match="--resolution 125x94, or raise --max-cells"):
        read_samples(folder, limits=Limits(max_cells=50_000))


def test_a_raised_limit_is_trusted_over_the_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(image_memory, "usable_memory", lambda: 2e9)
    shapes = [(3000, 4000)] * 60
    image_memory.check_room(shapes, None, Limits(max_cells=3 * 10**9), "fitting", tmp_path)
    with pytest.raises(InputError, match="fewer or smaller files"):
        image_memory.check_room([(10_000, 10_000)], (9, 9), Limits(), "reading", tmp_path)


def test_a_cap_on_the_process_counts_as_its_memory(monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr(resource, "getrlimit", lambda kind: (10**6, resource.RLIM_INFINITY))
    assert usable_memory() == 10**6
