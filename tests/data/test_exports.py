"""CVAT, VGG Image Annotator, Label Studio and Kaggle's CSV, against masks worked out here."""

import contextlib
import csv
import io
import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import core
from helpers import save, write

H, W = 50, 80
Y, X = np.indices((H, W)) + 0.5
BLOCK = (X > 8) & (X < 40) & (Y > 10) & (Y < 30)
CORNERS = [(8, 10), (40, 10), (40, 30), (8, 30)]
WEDGE = BLOCK & (X - 8 < 2 * (Y - 10))


def photo(name="a.png", shape=(H, W), **options):
    pixels = np.random.default_rng(list(name.encode())).integers(0, 256, (*shape, 3), np.uint8)
    return save(f"set/{name}", pixels, **options)


def check(reader, **parameters):
    return core.check(core.create("dataset", reader, root="set", **parameters))


def named(reader, **parameters):
    samples = check(reader, **parameters).require_usable()
    return np.array([*(class_.name for class_ in samples.classes), "void"])[samples[0].truth]


def refusal(reader, **parameters):
    with pytest.raises(core.DataError) as caught:
        check(reader, **parameters).require_usable()
    return str(caught.value)


def turned(x, y, degrees):
    """Pixel centres in axes that are turned clockwise about (x, y)."""
    along = (X - x + 1j * (Y - y)) * np.exp(-1j * np.radians(degrees))
    return along.real, along.imag


def ellipse(degrees):
    u, v = turned(40, 25, degrees)
    return (u / 24) ** 2 + (v / 10) ** 2 < 1


def close(found, expected):
    return (found != expected).sum() < 0.04 * expected.sum()


def table(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


# CVAT

POLYGON = '<polygon label="pond" points="8,10;40,10;40,30;8,30" z_order="0"/>'


def cvat(body=POLYGON, subsets=("default",)):
    images = ""
    for name, subset in zip("abc", subsets):
        photo(f"images/{subset}/{name}.png")
        images += (
            f'<image name="{name}.png" subset="{subset}" width="{W}" height="{H}">{body}</image>'
        )
    labels = (
        "<label><name>pond</name><color>#102030</color></label><label><name>duck</name></label>"
        "<label><name>night</name><type>tag</type></label>"
    )
    meta = f"<meta><job><labels>{labels}</labels></job></meta>"
    return write("set/annotations.xml", f"<annotations>{meta}{images}</annotations>")


def test_cvat_masks_cover_their_box_and_z_order_decides():
    inside = WEDGE[10:30, 8:40].ravel()
    counts = [0] * int(inside[0]) + [len(list(run)) for _, run in itertools.groupby(inside)]
    mask = f'<mask label="duck" rle="{str(counts)[1:-1]}" left="8" top="10" width="32" height="20"'
    cvat(f'{mask} z_order="2"/>{POLYGON}<tag label="night"/>')
    assert np.array_equal(named("cvat") == "duck", WEDGE)
    assert np.array_equal(named("cvat") == "pond", BLOCK & ~WEDGE)
    classes = check("cvat").samples.classes
    assert [class_.name for class_ in classes] == ["background", "pond", "duck"]
    assert classes[1].colour == (16, 32, 48)
    cvat(mask.replace('"32"', '"99999999"') + "/>")
    assert "annotations.xml" in refusal("cvat")


def test_cvat_turns_shapes_about_their_centres():
    cvat('<ellipse label="pond" cx="40" cy="25" rx="24" ry="10" rotation="30"/>')
    assert close(named("cvat") == "pond", ellipse(30))
    cvat('<box label="pond" xtl="10" ytl="15" xbr="70" ybr="35" rotation="70"/>')
    u, v = turned(40, 25, 70)
    assert close(named("cvat") == "pond", (abs(u) < 30) & (abs(v) < 10))


def test_a_class_with_only_lines_needs_a_width():
    cvat(POLYGON + '<polyline label="duck" points="50,20;69,20"/>')
    assert "dataset.line_width" in refusal("cvat")
    assert (named("cvat", line_width=3) == "duck").sum() == 60
    assert "duck" not in named("cvat", line_width=0)


def test_cvat_subsets_are_parts():
    for subsets, expected in [
        (["Train", "Validation", "Test"], ["train", "val", "test"]),
        (["default", "Test"], ["train", "test"]),
    ]:
        cvat(subsets=subsets)
        assert [sample.part for sample in check("cvat").require_usable()] == expected
    cvat(subsets=["Train", "winter"])
    assert "winter" in refusal("cvat")


def test_cvat_for_video_is_named():
    write("set/annotations.xml", '<annotations><track label="duck"/></annotations>')
    assert "CVAT for images" in refusal("cvat")


# VGG Image Annotator

RECT = {"name": "rect", "x": 8, "y": 10, "width": 32, "height": 20}


def via(regions=((RECT, {"kind": "pond"}),), form="export"):
    photo()
    found = [{"shape_attributes": shape, "region_attributes": row} for shape, row in regions]
    if form == "csv":
        header = ["#filename", "file_size", "region_shape_attributes", "region_attributes"]
        rows = [["a.png", 9, *map(json.dumps, region)] for region in regions]
        return write("set/via.csv", table([header, *rows]))
    found = dict(enumerate(found)) if form == "version 1" else found
    content = {"a.png9": {"filename": "a.png", "size": 9, "regions": found}}
    if form == "project":
        options = {"region": {"kind": {"options": {"4": "pond"}}}}
        content = {"_via_settings": {}, "_via_img_metadata": content, "_via_attributes": options}
    return write(f"set/{form}.json", content)


@pytest.mark.parametrize("form", ["export", "version 1", "project", "csv"])
@pytest.mark.parametrize("value", ["pond", " pond\n", {"pond": True, "duck": False}])
def test_via_forms(form, value):
    via([(RECT, {"kind": value, "note": ""})], form)
    assert np.array_equal(named("via") == "pond", BLOCK)


def test_via_shapes():
    across, down = zip(*CORNERS)
    for shape, expected in [
        ({"name": "polygon", "all_points_x": across, "all_points_y": down}, BLOCK),
        ({"name": "circle", "cx": 5, "cy": 25, "r": 20}, np.hypot(X - 5, Y - 25) < 20),
        ({"name": "ellipse", "cx": 40, "cy": 25, "rx": 24, "ry": 10, "theta": 0.524}, ellipse(30)),
    ]:
        via([(shape, {}), ({"name": "point", "cx": 70, "cy": 5}, {})])
        assert close(named("via") == "object", expected)


def test_via_asks_what_the_class_is():
    via([(RECT, {"kind": "4", "depth": "low"})], "project")
    assert "dataset.attribute" in refusal("via")
    assert "pond" in named("via", attribute="kind")
    via([(RECT, {"label": {"pond": True, "duck": True}, "depth": "low"})], "project")
    assert "duck+pond" in refusal("via")
    assert "pond" in named("via", rename={"duck+pond": "pond"})


def test_a_project_beside_its_export_must_agree_with_it():
    via(), via(form="project"), via(form="csv")
    assert len(check("via").require_usable()) == 1
    via([(RECT | {"x": 9}, {"kind": "pond"})])
    assert "dataset.annotations" in refusal("via")


def test_shapes_without_a_size_follow_the_frame():
    via()
    exif = Image.Exif()
    exif[274] = 6
    photo(exif=exif)
    assert np.array_equal(named("via", frame="stored") == "pond", np.rot90(BLOCK, -1))
    assert np.array_equal((named("via") == "pond")[:H], BLOCK[:, :H])


# Label Studio

OUTLINE = {"points": [[100 * x / W, 100 * y / H] for x, y in CORNERS]}
POND = OUTLINE | {"polygonlabels": ["pond"]}
SIZE = {"original_width": W, "original_height": H}


def annotation(*values, **fields):
    return {"result": [SIZE | {"id": "r", "value": value} for value in values]} | fields


def labelstudio(*annotations, address="/data/upload/3/0a1b2c3d-a.png", name="a.png"):
    photo(name)
    task = {"id": 1, "data": {"scan": address}, "predictions": [annotation(POND)]}
    return write("set/tasks.json", [task | {"annotations": annotations or [annotation(POND)]}])


def brush(mask):
    """The first five values are written one by one, and the rest as repeats."""
    values = np.dstack([np.full((H, W, 3), 9), np.where(mask, 255, 20)]).ravel().tolist()
    bits = f"{len(values):032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}"
    bits += f"000{4:03b}" + "".join(f"{value:08b}" for value in values[:5])
    for value, run in itertools.groupby(values[5:]):
        bits += f"111{len(list(run)) - 1:016b}{value:08b}"
    return np.packbits([int(bit) for bit in bits]).tolist()


def test_label_studio_shapes():
    u, v = turned(20, 5, 25)
    box = {"x": 25, "y": 10, "width": 50, "height": 40, "rotation": 25}
    oval = {"x": 50, "y": 50, "radiusX": 30, "radiusY": 20, "rotation": 30}
    for values, expected in [
        ([box | {"rectanglelabels": ["pond"]}], (u > 0) & (u < 40) & (v > 0) & (v < 20)),
        ([oval | {"ellipselabels": ["pond"]}], ellipse(30)),
        ([OUTLINE, OUTLINE | {"labels": ["pond"]}], BLOCK),
    ]:
        labelstudio(annotation(*values))
        assert close(named("labelstudio") == "pond", expected)
    labelstudio(annotation({"rle": brush(WEDGE), "brushlabels": ["pond"]}))
    assert np.array_equal(named("labelstudio") == "pond", WEDGE)
    labelstudio(annotation({"rle": brush(WEDGE)[:99], "brushlabels": ["pond"]}))
    assert "cut short" in refusal("labelstudio")


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("/data/upload/3/0a1b2c3d-a.png", "media/0a1b2c3d-a.png"),
        ("/data/upload/3/0a1b2c3d-my_pond_2.png", "my pond (2).png"),
        ("/data/local-files/?d=home/me/june%5Cmy%20a+b.png", "june/my a+b.png"),
        ("s3://bucket/june/a%20b.png?signature=1", "images/a b.png"),
    ],
)
def test_label_studio_addresses(address, name):
    labelstudio(address=address, name=name)
    assert np.array_equal(named("labelstudio") == "pond", BLOCK)


def test_label_studio_takes_only_what_a_person_submitted():
    duck = OUTLINE | {"polygonlabels": ["duck"]}
    labelstudio(annotation(duck, was_cancelled=True))
    assert "Predictions" in refusal("labelstudio")
    labelstudio(annotation(POND), annotation(duck, was_cancelled=True))
    assert "pond" in named("labelstudio")
    labelstudio(annotation(POND, ground_truth=True), annotation(duck))
    assert "pond" in named("labelstudio")
    labelstudio(annotation(POND, updated_at="2024-02"), annotation(duck, updated_at="2024-01"))
    assert "dataset.several" in refusal("labelstudio")
    assert "pond" in named("labelstudio", several="newest")
    assert "duck" in named("labelstudio", several="oldest")


def test_label_studio_json_min():
    photo(), photo("b.png"), photo("c.png")
    rows = [
        {"id": 1, "image": "a.png", "annotation_id": 5, "tag": [POND | SIZE]},
        {"id": 2, "image": "b.png", "annotation_id": 6},
        {"id": 3, "image": "c.png", "annotation_id": ""},
    ]
    write("set/min.json", rows)
    assert np.array_equal(named("labelstudio") == "pond", BLOCK)
    assert [sample.photo.id for sample in check("labelstudio").samples] == ["a", "b"]
    assert len(check("labelstudio", empty="skip").samples) == 1


# Kaggle


def runs(mask, order="F", relative=False):
    edges = np.flatnonzero(np.diff(mask.ravel(order), prepend=False, append=False))
    numbers = np.diff(edges, prepend=0)
    if not relative:
        numbers[::2] = edges[::2] + 1
    return " ".join(map(str, numbers))


def rle(*rows, header="ImageId,ClassId,EncodedPixels"):
    photo("train_images/a.png")
    rows = rows or [("a.png", 1, runs(WEDGE))]
    return write("set/train.csv", table([header.split(","), *rows]))


@pytest.mark.parametrize(
    ("header", "rows", "name"),
    [
        ("ImageId,ClassId,EncodedPixels", [("a.png", "3.0", "*"), ("a.png", 2, "")], "3"),
        ("ImageId_ClassId,EncodedPixels", [("a.png_1", "nan"), ("a.png_2", "*")], "2"),
        ("Image_Label,EncodedPixels", [("a.png_sea_ice", "*")], "sea_ice"),
        ("id,class,segmentation", [("a", "pond", "*")], "pond"),
        ("ImageId, EncodedPixels", [("a", " -1"), ("a", "*")], "object"),
        ("img,rle_mask,width,height", [("a.jpg", "*", W, H)], "object"),
    ],
)
def test_rle_spellings(header, rows, name):
    rle(*([runs(WEDGE) if cell == "*" else cell for cell in row] for row in rows), header=header)
    assert np.array_equal(named("rle") == name, WEDGE)


def test_rle_keeps_ids_and_puts_smaller_rows_on_top():
    rle(("a", 7, runs(WEDGE)), ("a", 3, runs(BLOCK)), ("a", 7, runs(X > 70)))
    assert np.array_equal(named("rle") == "7", WEDGE | (X > 70))
    assert [class_.id for class_ in check("rle").samples.classes] == [0, 3, 7]
    assert "duck" in named("rle", classes=write("names.txt", "3,pond\n7,duck"))


def test_rle_counted_another_way():
    rle(("a", 1, runs(WEDGE, relative=True)))
    assert np.array_equal(named("rle") == "1", WEDGE)
    rle(("a", 1, runs(WEDGE, "C")))
    assert "dataset.order" in refusal("rle")
    assert np.array_equal(named("rle", order="rows") == "1", WEDGE)
    for text, cause in [("0 4", "from 1"), ("3999 3", "past"), ("1 2 3", "pairs")]:
        rle(("a", 1, text))
        assert cause in refusal("rle")


def test_rle_asks_about_a_column_that_could_be_the_class():
    rle(*(("a", organ, "1 5") for organ in ("lung", "lung", "skin")), header="id,organ,rle")
    assert "dataset.column" in refusal("rle")
    assert "skin" in named("rle", column="organ")
    assert "object" in named("rle", column="none")


def test_rle_photos_without_a_row():
    photo("train_images/b.png"), photo("test_images/c.png"), photo("test_images/a.png")
    write("set/sample_submission.csv", "ImageId,EncodedPixels\nc.png,1 1")
    rle()
    assert [sample.truth.any() for sample in check("rle").require_usable()] == [True, False]
    photo("train_images/d.png")
    rle(("a", 1, "1 5"), ("d", 1, ""))
    assert [sample.photo.id for sample in check("rle").samples] == ["a", "d"]
    assert len(check("rle", empty="background").samples) == 3


def test_rle_fields_may_be_very_long():
    speckles = np.random.default_rng(0).random((300, 400)) < 0.5
    rle(("a", 1, runs(speckles)))
    photo("train_images/a.png", speckles.shape)
    assert np.array_equal(named("rle") == "1", speckles)


FORMATS = {"cvat": cvat, "via": via, "labelstudio": labelstudio, "rle": rle}


@pytest.mark.parametrize("name", FORMATS)
def test_every_reader_conforms(name):
    FORMATS[name]()
    for rule in core.testing.CHECKS:
        core.testing.run_check(rule, "dataset", name, root="set")


@pytest.mark.parametrize("name", FORMATS)
def test_the_wrong_reader_names_the_right_one(name):
    FORMATS[name]()
    for other in {*FORMATS, "coco", "labelme", "yolo"} - {name}:
        assert f"dataset={name}" in refusal(other)


@pytest.mark.parametrize("name", FORMATS)
def test_an_export_without_its_photos_says_so(name):
    FORMATS[name]()
    next(Path("set").rglob("a.png")).unlink()
    assert "dataset.images" in refusal(name)


inserts = st.sampled_from([b"", b"-", b"9e99", b"\0", b"null", b"[", b'"', b"\n", b"9" * 12])


@pytest.mark.parametrize("name", FORMATS)
@given(place=st.floats(0, 0.999), length=st.integers(0, 8), insert=inserts)
def test_damaged_files_raise_only_our_own_errors(name, place, length, insert):
    file = Path(FORMATS[name]())
    data = bytearray(file.read_bytes())
    start = int(place * len(data))
    data[start : start + length] = insert
    write(file, bytes(data))
    with contextlib.suppress(core.DataError):  # a PluginError would be a stray exception
        checked = check(name)
        assert len(checked.samples) or checked.errors
