"""Photos of more than 8 bits or 3 bands, and TIFF's ways to store them."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

import core
from helpers import REPOSITORY, demo, read_json, save

SCENES = demo(12).samples()
RGB = SCENES[0].photo.pixels
DEEP = RGB.astype(np.uint16) * 9 + 300
PLANAR = DEEP.transpose(2, 0, 1)


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (DEEP, {"photometric": "rgb", "tile": (16, 16), "compression": "lzw", "byteorder": ">"}),
        (DEEP, {"photometric": "minisblack", "planarconfig": "contig", "bigtiff": True}),
        (PLANAR, {"photometric": "minisblack", "planarconfig": "separate", "compression": "zlib"}),
        (PLANAR, {"imagej": True, "metadata": {"axes": "CYX"}}),
        (PLANAR, {"ome": True, "metadata": {"axes": "CYX"}, "photometric": "minisblack"}),
        (
            np.dstack([DEEP, DEEP[..., 0] | 65535]),
            {"photometric": "rgb", "extrasamples": ["unassalpha"]},
        ),
        (np.rot90(DEEP), {"photometric": "rgb", "extratags": [(274, "H", 1, 6)]}),
        (DEEP.astype(np.float64), {"photometric": "rgb"}),
    ],
)
def test_every_layout_of_a_tiff_gives_the_same_values(stored, options):
    tifffile.imwrite("a.tif", stored, **options)
    (photo,) = core.Photo("a.tif").pages()
    assert photo.shape == (72, 96) and np.array_equal(photo.values, DEEP)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "P", "CMYK", "1", "LA"])
def test_an_ordinary_tiff_looks_as_it_does_in_pillow(mode):
    file = save("a.tif", Image.fromarray(RGB).convert(mode), compression="tiff_lzw")
    assert np.array_equal(core.read_photo(file), Image.open(file).convert("RGB"))


def test_a_16_bit_colour_png_keeps_its_low_bits():
    cv2.imwrite("a.png", DEEP[..., ::-1])
    assert np.array_equal(core.Photo("a.png").values, DEEP)


def test_pages_are_photos_but_channels_and_thumbnails_are_not():
    stack = np.stack([PLANAR[:2], PLANAR[1:]])
    tifffile.imwrite("stack.tif", stack, imagej=True, metadata={"axes": "ZCYX"})
    first, second = core.Photo("stack.tif", "s").pages()
    assert second.id == "s_001" and np.array_equal(second.values[..., :2], DEEP[..., 1:])
    assert first.digest != second.digest
    with pytest.raises(core.DataError, match="stack of 2"):
        core.Photo("stack.tif").pixels  # noqa: B018
    with tifffile.TiffWriter("pyramid.tif") as file:
        file.write(RGB, metadata=None)
        file.write(RGB[::7, ::5], subfiletype=1, metadata=None)
    assert core.page_count(Path("pyramid.tif")) == 1


def with_hole(values, filler):
    values = values.copy()
    values[:20, :40] = filler
    return values


@pytest.mark.parametrize(
    "recode",
    [
        lambda rgb: rgb.astype(np.uint16) * 4 + 30_000,
        lambda rgb: rgb.astype(np.int16) * 3 - 1024,
        lambda rgb: rgb / [900, 1, 40],
        lambda rgb: with_hole(rgb / 900, np.nan),
        lambda rgb: with_hole(rgb.astype(np.int16), -9999),
        lambda rgb: with_hole(rgb.astype(np.float32), np.finfo(np.float32).min),
    ],
)
def test_one_mapping_keeps_the_contrast_and_the_differences_between_photos(recode):
    dimmed = [sample.photo.pixels // (1 + index % 2) for index, sample in enumerate(SCENES)]
    samples = [core.Sample(recode(rgb), sample.truth) for rgb, sample in zip(dimmed, SCENES)]
    checked = core.check(core.Samples(samples, SCENES.classes))
    assert "over 8 bits" in checked.samples.notes[-1] and not checked.errors
    pixels = np.stack([sample.photo.pixels for sample in checked.samples])[:, 20:]
    for band in range(3):
        pair = pixels[..., band].ravel(), np.stack(dimmed)[:, 20:, :, band].ravel()
        assert np.corrcoef(*pair)[0, 1] > 0.995 and np.ptp(pair[0]) > 200


def export(recode):
    for index, sample in enumerate(SCENES):
        part = Path("set", "test" if index > 8 else "train")
        save(part / f"masks/{index}.png", sample.truth.astype(np.uint8))
        (part / "images").mkdir(exist_ok=True)
        options = {"photometric": "minisblack", "planarconfig": "contig"}
        tifffile.imwrite(part / f"images/{index}.tif", recode(sample.photo.pixels), **options)
    return ["dataset=folder", "dataset.root=set"]


def test_the_model_keeps_its_bands_and_mapping_and_names_a_photo_far_outside(cli):
    def recode(rgb):
        return np.dstack([np.full((72, 96, 2), 7), rgb[..., ::-1]]).astype(np.uint16) * 5

    data = export(recode)
    status, text = cli("train", "preset=paper", *data)
    assert status == 1 and text.count("5 bands") == 1 and "dataset.bands" in text
    assert "1 to 5" in cli("check", *data, "dataset.bands=[0,1,2]")[1]
    assert cli("train", "preset=paper", *data, "dataset.bands=[5,4,3]", "out=run")[0] == 0
    trained = read_json("run/metrics.json")
    model = core.load("run/model.regionwise").model
    shown = model.as_trained(core.Photo(recode(RGB))).pixels
    assert np.corrcoef(shown.ravel(), RGB.ravel())[0, 1] > 0.9 and np.ptp(shown) > 200
    assert cli("evaluate", "model=run/model.regionwise", *data, "out=again")[0] == 0
    assert read_json("again/metrics.json")["refined"] == trained["refined"]

    options = {"photometric": "minisblack", "planarconfig": "contig"}
    tifffile.imwrite("set/test/images/far.tif", recode(RGB) + 9000, **options)
    text = cli("predict", "model=run/model.regionwise", "input=set/test/images", "out=labels")[1]
    assert text.count("warning") == 1 and "far.tif has values" in text
    for name in ("9", "10", "11"):
        masks = (Path(out, f"predictions/{name}.png").read_bytes() for out in ("run", "labels"))
        assert len(set(masks)) == 1
    with pytest.warns(UserWarning, match="far from"):
        core.load("run/model.regionwise").predict(recode(RGB) + 9000)


def test_test_photos_do_not_shape_the_mapping():
    def levels(factor):
        scaled = [DEEP, DEEP + 1, DEEP * factor]
        samples = map(core.Sample, scaled, [SCENES[0].truth] * 3, ["train", "train", "test"])
        return core.check(core.Samples(list(samples), SCENES.classes)).samples[2].photo.levels

    assert levels(1) == levels(20) != core.Levels()


def test_a_damaged_tiff_is_named():
    tifffile.imwrite("a.tif", DEEP, photometric="rgb", compression="zlib")
    whole = Path("a.tif").read_bytes()
    for length in (6, 40, len(whole) // 2):
        Path("a.tif").write_bytes(whole[:length])
        with pytest.raises(core.DataError, match=r"a\.tif"):
            core.Photo("a.tif").pixels  # noqa: B018


@pytest.mark.parametrize(("count", "photometric"), [(4, "rgb"), (5, "minisblack"), (13, None)])
def test_bands_that_a_writer_took_for_alpha_or_for_columns_can_be_picked(count, photometric):
    bands = np.dstack([DEEP[..., 0]] * (count - 3) + [DEEP])
    tifffile.imwrite("a.tif", bands, photometric=photometric)
    (photo,) = core.Photo("a.tif").pages()
    with pytest.raises(core.DataError, match=f"{count} bands"):
        photo.values  # noqa: B018
    picked = photo.with_levels(core.Levels((count - 2, count - 1, count)))
    assert picked.shape == (72, 96) and np.array_equal(picked.values, DEEP)


@pytest.mark.parametrize("mode", ["P", "CMYK", "LA", "HSV", "1"])
def test_a_pillow_image_looks_as_it_does_in_pillow(mode):
    image = Image.fromarray(RGB).convert(mode)
    assert np.array_equal(core.Photo(image).pixels, image.convert("RGB"))


def test_arrays_of_ordinary_photos_keep_their_brightness():
    assert np.array_equal(core.Photo(RGB.astype(np.int64)).pixels, RGB)
    assert np.array_equal(core.Photo(with_hole(RGB / 255, 1.02)).pixels, with_hole(RGB, 255))
    with pytest.raises(core.DataError, match="bands go last"):
        core.Photo(PLANAR).pixels  # noqa: B018


def test_scoring_a_model_prints_the_models_mapping(cli):
    pipeline = core.Pipeline(segmenter="slic", classifier="rf", refiner="none")
    pipeline.fit([DEEP, DEEP + 1], [SCENES[0].truth] * 2).save("model")
    data = export(lambda rgb: rgb.astype(np.uint16) * 8 + 400)
    assert f"0 to 255: {pipeline.model.levels}." in cli("evaluate", "model=model", *data)[1]


def test_pages_have_their_own_names_in_exports_and_attachments(cli):
    Path("photos").mkdir()
    tifffile.imwrite("photos/v.tif", np.stack([RGB, RGB[::-1]]), photometric="rgb")
    model = REPOSITORY / "tests/stored/format1_mpeg7_svm_ga.regionwise"
    predict = "predict", f"model={model}", "input=photos", "out=labels"
    assert cli(*predict, "coco=true")[0] == 0
    names = [image["file_name"] for image in read_json("labels/coco.json")["images"]]
    assert names == ["v_000.tif", "v_001.tif"]
    save("scores/v.png", RGB)
    assert "a file for each page" in cli(*predict, "attachments.scores=scores")[1]


def test_grey_pages_are_bands_where_bands_are_picked(cli):
    for index, sample in enumerate(SCENES[:4]):
        save(f"set/masks/{index}.png", sample.truth.astype(np.uint8))
        Path("set/images").mkdir(exist_ok=True)
        planes = sample.photo.pixels.transpose(2, 0, 1)[[0, 0, 0, 1, 2]]
        tifffile.imwrite(f"set/images/{index}.tif", planes)
    data = "dataset=folder", "dataset.root=set"
    status, text = cli("check", *data)
    assert status == 1 and "stack of 5" in text and "dataset.bands" in text
    dataset = core.create("dataset", "folder", root="set", bands=[3, 4, 5])
    assert np.array_equal(dataset.samples()[0].photo.pixels, RGB)
    core.Pipeline(segmenter="slic", classifier="rf", refiner="none").fit(dataset).save("model")
    assert "4 of 4" in cli("predict", "model=model", "input=set/images")[1]
    assert cli("evaluate", "model=model", *data)[0] == 0
