"""GeoTIFFs, written and read back with rasterio, and TIFFs that are read by windows."""

import numpy as np
import pytest
import rasterio
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from rasterio.transform import Affine

import core
from helpers import demo, read_json, save, write

PLACE = {"crs": "EPSG:32640", "transform": Affine(0.5, 0, 300_000, 0, -0.5, 2_800_000)}
TURNED = {"crs": "+proj=laea +lat_0=52 +lon_0=11", "transform": Affine(1, 0.2, 10, 0.3, -1, 20)}
TILED = {"tiled": True, "blockxsize": 32, "blockysize": 32}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("geo") / "model"
    core.Pipeline(refiner="none").fit(demo()).save(path)
    return path


def write_geotiff(path, marking, **options):
    pixels = demo(4).samples()[0].photo.pixels.clip(1)
    missing = np.tri(*pixels.shape[:2], -30, bool)
    pixels[missing] = 0
    bands = np.dstack([pixels, 255 * ~missing]) if marking == "alpha" else pixels
    options |= {"nodata": {"nodata": 0}, "alpha": {"alpha": "yes"}}.get(marking, {})
    size = {"height": len(pixels), "width": pixels.shape[1], "count": bands.shape[2]}
    with rasterio.open(path, "w", "GTiff", dtype="uint8", **size, **options) as file:
        file.write(bands.transpose(2, 0, 1).astype(np.uint8))
        if marking == "mask":
            file.write_mask(~missing)
    return missing & (marking != "none")


@pytest.mark.parametrize(
    ("marking", "options"),
    [
        ("none", PLACE),
        ("nodata", PLACE),
        ("nodata", TURNED | TILED | {"compress": "lzw", "interleave": "band"}),
        ("alpha", PLACE | TILED),
        ("mask", PLACE | TILED | {"compress": "jpeg", "photometric": "ycbcr"}),
    ],
)
def test_a_geotiffs_mask_has_its_place_and_its_no_data(cli, model, marking, options):
    missing = write_geotiff("field.tif", marking, **options)
    status, text = cli("predict", f"model={model}", "input=field.tif", "out=out")
    assert status == 0, text
    with rasterio.open("field.tif") as photo, rasterio.open("out/predictions/field.tif") as mask:
        assert (mask.crs, mask.transform, mask.shape) == (photo.crs, photo.transform, photo.shape)
        ids = mask.read(1, masked=True)
    assert np.array_equal(np.ma.getmaskarray(ids), missing)
    assert np.array_equal(ids.data, Image.open("out/predictions/field.png"))
    assert np.array_equal(ids.data, core.load(model).predict("field.tif"))


def test_masks_in_both_formats_are_scored_once(cli, model, tmp_path):
    (tmp_path / "set/images").mkdir(parents=True)
    write_geotiff("set/images/field.tif", "none", **PLACE)
    cli("predict", f"model={model}", "input=set/images", "out=out")
    save("set/masks/field.png", np.asarray(Image.open("out/predictions/field.png")))
    write("set/classes.txt", "\n".join(kind["name"] for kind in read_json("out/classes.json")))
    status, text = cli("evaluate", "predictions=out", "dataset=folder", "dataset.root=set", "out=b")
    assert status == 0 and read_json("b/metrics.json")["refined"]["miou"] == 1, text


@pytest.mark.parametrize("planar", ["contig", "separate"])
@given(st.tuples(*[st.integers(0, 49)] * 4))
def test_a_window_of_a_tiled_tiff_is_that_part_of_the_whole(planar, corners):
    pixels = np.random.default_rng(0).integers(256, size=(100, 100, 3), dtype=np.uint8)
    stored = pixels if planar == "contig" else pixels.transpose(2, 0, 1)
    tifffile.imwrite("a.tif", stored, tile=(16, 32), photometric="rgb", planarconfig=planar)
    top, left, bottom, right = box = (*corners[:2], corners[2] + 51, corners[3] + 51)
    photo = core.Photo("a.tif")
    assert photo.has_windows
    assert np.array_equal(photo.window(box, 64).pixels, pixels[top:bottom, left:right])


def test_a_tiff_past_the_limit_is_labelled_by_windows_but_not_read_whole(cli, model, monkeypatch):
    pixels = np.tile(demo(4).samples()[0].photo.pixels, (3, 3, 1))
    tifffile.imwrite("tiled.tif", pixels, tile=(32, 32)), tifffile.imwrite("strips.tif", pixels)
    for module in ("core.io.tiff", "core.evaluation.predictor"):
        monkeypatch.setattr(f"{module}.MAX_PIXELS", 20_000)
    monkeypatch.setattr("core.evaluation.predictor._LARGE", 20_000)
    monkeypatch.setattr("core.evaluation.predictor._OVERLAY_SIDE", 100)
    monkeypatch.setattr("core.data.photo._AT_ONCE", 10_000)
    status, text = cli("predict", f"model={model}", "input=.", "view=96", "out=out")
    assert status == 1 and "strips.tif: larger than the limit" in text and "1 of 2" in text, text
    assert tifffile.imread("out/predictions/tiled.tif").shape == pixels.shape[:2]
    with pytest.raises(core.DataError, match="limit"):
        core.Photo("tiled.tif").pixels  # noqa: B018
