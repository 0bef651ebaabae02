"""Vector formats, against each format's own way of drawing."""

import base64
import contextlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from pycocotools import mask as rle

import core
from helpers import save, write

SHAPE = (120, 160)
LARGE, SMALL = [[10, 10], [150, 20], [120, 110], [15, 90]], [[50, 40], [100, 45], [70, 80]]
POLYGONS = {"field": LARGE, "no": SMALL}


def photo(path):
    return save(path, np.random.default_rng(0).integers(0, 256, (*SHAPE, 3), np.uint8))


def coco(annotations=None, name="set/_annotations.coco.json"):
    photo("set/a.jpg")
    if annotations is None:  # the small one first, so that file order would hide it
        annotations = [(7, [np.ravel(SMALL).tolist()]), (3, [np.ravel(LARGE).tolist()])]
    return write(
        name,
        {
            "images": [{"id": 1, "file_name": "C:\\photos\\a.jpg", "height": 120, "width": 160}],
            "categories": [{"id": 3, "name": "field"}, {"id": 7, "name": "no"}],
            "annotations": [
                {"image_id": 1, "category_id": key, "segmentation": area, "iscrowd": 0}
                for key, area in annotations
            ],
        },
    )


def labelme(shapes=None, **fields):
    photo("set/a.jpg")
    shapes = shapes or [{"label": name, "points": points} for name, points in POLYGONS.items()]
    return write(
        "set/a.json", {"shapes": shapes, "imagePath": "..\\old\\a.jpg", "imageData": None} | fields
    )


def mit(extra=""):
    photo("set/Images/street/a.jpg")
    objects = "".join(
        f"<object><name> {name} </name><deleted>{int(name == 'gone')}</deleted><polygon>"
        + "".join(f"<pt><x>{x}</x><y>{y}</y></pt>" for x, y in points)
        + "</polygon></object>"
        for name, points in (POLYGONS | {"gone": LARGE}).items()
    )
    header = "<filename>a.jpg</filename><folder>street</folder>"
    return write(
        "set/Annotations/street/a.xml", f"<annotation>{header}{objects}{extra}</annotation>"
    )


def yolo(lines=None):
    photo("set/train/images/a.jpg")
    write("set/data.yaml", "path: /home/else/where\ntrain: ../train/images\nnames: [field, no]\n")
    scaled = [np.divide(points, (160, 120)).ravel() for points in (SMALL, LARGE)]
    normalised = [" ".join(map(str, coordinates)) for coordinates in scaled]
    return write("set/train/labels/a.txt", lines or f"1 {normalised[0]}\n\n0 {normalised[1]}\n")


def masks():
    photo("set/images/a.jpg")
    write("set/classes.txt", "background\nfield\nno")
    mask = np.zeros(SHAPE, np.uint8)
    for value, points in enumerate(POLYGONS.values(), 1):
        cv2.fillPoly(mask, [np.int32(points)], value)
    return save("set/masks/a.png", mask)


FORMATS = {"coco": coco, "labelme": labelme, "mit": mit, "yolo": yolo, "folder": masks}


def check(name, **parameters):
    return core.check(
        core.create("dataset", name.replace("mit", "labelme"), root="set", **parameters)
    )


def named(checked):
    samples = checked.require_usable()
    return np.array([*(class_.name for class_ in samples.classes), "void"])[samples[0].truth]


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_counts(name):
    FORMATS[name]()
    labels = named(check(name))
    large, small = (cv2.contourArea(np.int32(points)) for points in (LARGE, SMALL))
    assert (labels == "no").sum() == pytest.approx(small, rel=0.09)
    assert (labels == "field").sum() == pytest.approx(large - small, rel=0.03)
    assert labels[0, 0] == ("void" if name == "mit" else "background")
    if name != "folder":
        for unpainted in ("void", "background"):
            assert named(check(name, unpainted=unpainted))[0, 0] == unpainted


@pytest.mark.parametrize("name", FORMATS)
def test_every_reader_conforms(name):
    FORMATS[name]()
    for rule in core.testing.CHECKS:
        core.testing.run_check(rule, "dataset", name.replace("mit", "labelme"), root="set")


@pytest.mark.parametrize("form", ["polygon", "string", "list"])
def test_coco_equals_pycocotools_whatever_iscrowd_says(form):
    encoded = rle.merge(rle.frPyObjects([np.ravel(LARGE).tolist()], *SHAPE))
    expected = rle.decode(encoded) > 0
    counts = np.diff([0, *np.flatnonzero(np.diff(expected.ravel("F"))) + 1, expected.size]).tolist()
    forms = {
        "polygon": [np.ravel(LARGE).tolist()],
        "string": {"size": SHAPE, "counts": encoded["counts"].decode()},
        "list": {"size": SHAPE, "counts": counts},
    }
    coco([(3, forms[form])])
    assert np.array_equal(named(check("coco")) == "field", expected)
    assert [class_.id for class_ in check("coco").samples.classes] == [0, 3, 7]


def test_coco_skips_degenerate_polygons_and_refuses_boxes_and_short_counts():
    coco([(3, [[1, 1, 5, 5], [1, 1, 2, 2, 3, 3], np.ravel(LARGE).tolist()])])
    assert "2 skipped" in " ".join(map(str, check("coco").problems))
    coco([(3, [])])
    assert "only boxes" in str(check("coco").errors[0])
    coco([(3, {"size": SHAPE, "counts": [5, 5]})])
    assert "counts" in str(check("coco").errors[0])


@given(seed=st.integers(0, 999), share=st.floats(0, 1))
def test_a_string_of_counts_must_fill_its_mask(seed, share):
    mask = np.asfortranarray(np.random.default_rng(seed).random(SHAPE) < share**4)
    encoded = rle.encode(mask.view(np.uint8))
    assert np.array_equal(core.decode_segmentation(encoded, SHAPE), mask)
    with pytest.raises(ValueError, match="add up"):
        core.decode_segmentation(encoded | {"size": (121, 160)}, (121, 160))


def test_coco_reads_only_instances_from_the_official_download():
    coco(name="set/annotations/instances_val2017.json")
    coco([(3, [])], "set/annotations/person_keypoints_val2017.json")
    write("set/annotations/captions_val2017.json", {"images": [], "annotations": [{"caption": ""}]})
    assert [sample.part for sample in check("coco").require_usable()] == ["val"]


def test_coco_panoptic_is_named():
    panoptic = {"images": [], "categories": [], "annotations": [{"segments_info": []}]}
    for name in ("panoptic_val2017.json", "mine.json"):
        file = write(f"set/annotations/{name}", panoptic)
        assert "COCO panoptic" in str(check("coco").errors[0])
        assert "COCO panoptic" in str(check("coco", annotations=file).errors[0])
        file.unlink()


def test_a_runs_coco_file_is_truth_only_when_chosen():
    own = coco([(7, [np.ravel(LARGE).tolist()])], "set/copied/labels.json")
    write(own, {"info": {"description": "model-labelled"}} | core.read_json(own))
    assert "output of a run" in str(check("coco").errors[0])
    coco()
    assert "field" in named(check("coco"))
    assert "field" not in named(check("coco", annotations=own))


def test_labelme_draws_every_shape_in_file_order_as_pillow_does():
    stamp = core.encoded(Image.fromarray(np.tri(10, dtype=np.uint8)), "PNG")
    shapes = [
        ("a", "polygon", SMALL),
        ("b", "rectangle", [[90, 70], [60, 50]]),
        ("c", "circle", [[30, 30], [33, 34]]),
        ("d", "oriented_rectangle", [[120, 10], [140, 30], [130, 40], [110, 20]]),
        ("e", "mask", [[5, 100], [14, 109]]),
        ("f", "line", [[0, 0], [50, 50]]),
        ("g", "linestrip", [[100, 100], [120, 70], [150, 110]]),
        ("h", "point", [[140, 60]]),
        ("__ignore__", "rectangle", [[0, 0], [3, 3]]),
    ]
    labelme(
        [
            {"label": n, "shape_type": k, "points": p, "mask": base64.b64encode(stamp).decode()}
            for n, k, p in shapes
        ]
    )
    expected = Image.new("L", SHAPE[::-1])
    draw = ImageDraw.Draw(expected)
    draw.polygon(np.ravel(SMALL).tolist(), 1, 1)
    draw.rectangle([60, 50, 90, 70], 2, 2)
    draw.ellipse([25, 25, 35, 35], 3, 3)
    draw.polygon(np.ravel(shapes[3][2]).tolist(), 4, 4)
    draw.line([0, 0, 50, 50], 6, 10)
    draw.line([100, 100, 120, 70, 150, 110], 7, 10)
    draw.ellipse([135, 55, 145, 65], 8, 8)
    expected = np.array(expected, int)
    expected[100:110, 5:15], expected[:4, :4] = 5 * np.tri(10), -1
    assert np.array_equal(check("labelme").samples[0].truth, expected)
    assert "3 skipped, each a line or point" in str(check("labelme", line_width=0).problems)


def test_labelme_reads_an_embedded_photo_and_keeps_frequent_classes():
    shapes = [{"label": name, "points": SMALL if name == "b" else LARGE} for name in "caabbb"]
    labelme(shapes, imageData=base64.b64encode(photo("b.png").read_bytes()).decode())
    Path("set/a.jpg").unlink()
    samples = check("labelme", keep=2, unpainted="void").require_usable()
    assert [class_.name for class_ in samples.classes] == ["a", "b"]
    assert samples[0].photo.shape == SHAPE


def test_mit_masks_are_painted():
    stamp = np.zeros((*SHAPE, 4), np.uint8)
    stamp[:5, :6] = 255, 0, 0, 200
    save("set/Masks/street/a_mask_1.png", stamp)
    mit("<object><name>plate</name><segm><mask>a_mask_1.png</mask></segm></object>")
    assert (named(check("mit")) == "plate").sum() == 30


def test_yolo_refuses_boxes_and_pixels():
    yolo("0 0.5 0.5 0.2 0.2")
    with pytest.raises(core.DataError, match="only boxes"):
        check("yolo")
    yolo("0 10 10 50 10 30 40")
    assert "line 1" in str(check("yolo").errors[0])


edits = st.lists(
    st.tuples(
        st.floats(0, 0.999),
        st.integers(0, 12),
        st.sampled_from([b"", b"-", b"9e99", b"\0", b"null", b"[", b'"', b"\xff", b"\n", b"99999"]),
    ),
    min_size=1,
    max_size=3,
)


@pytest.mark.parametrize("name", FORMATS)
@given(which=st.integers(0, 9), edits=edits)
def test_damaged_files_raise_only_our_own_errors(name, which, edits):
    FORMATS[name]()
    files = core.visible_files(Path("set"))
    data = bytearray(files[which % len(files)].read_bytes())
    for place, length, insert in edits:
        start = int(place * min(len(data), 700))
        data[start : start + length] = insert
    write(files[which % len(files)], bytes(data))
    with contextlib.suppress(core.DataError):  # a PluginError would be a stray exception
        checked = check(name)
        assert len(checked.samples) or checked.errors


def test_an_annotation_never_takes_another_folders_photo():
    photo("set/A/1.jpg")
    write("set/B/1.json", {"shapes": [{"label": "x", "points": LARGE}], "imagePath": "1.jpg"})
    assert not len(check("labelme").samples)
