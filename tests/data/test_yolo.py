"""YOLO's parts, background photos and pose sets."""

import numpy as np
import pytest

import core
from helpers import save, write

TRIANGLE = "0 0.1 0.1 0.8 0.2 0.4 0.9\n"


def make(photos, yaml="", unlabelled=(), line=TRIANGLE):
    for seed, name in enumerate([*photos, *unlabelled]):
        save(f"set/{name}.png", np.random.default_rng(seed).integers(0, 256, (30, 70, 3), np.uint8))
    for name in photos:
        write(f"set/{name.replace('images', 'labels')}.txt", line)
    if yaml is not None:
        write("set/data.yaml", f"names: [leaf]\n{yaml}")


def check(**parameters):
    return core.check(core.create("dataset", "yolo", root="set", **parameters))


def parts(**parameters):
    return {sample.photo.id[-1]: sample.part for sample in check(**parameters).require_usable()}


@pytest.mark.parametrize(
    "yaml",
    [
        "train: [images/may, images/june]\nval: images/july\ntest:",
        "train:\n- /data/x/images/may\n- /data/x/images/june/\nval: D:\\x\\Images\\July\n",
        "path: ../x/images\ntrain: [may, june]\nval: july\ntest: null",
        "train: /home/me/lists/fit.txt\nval: ./lists/held.txt",
        "train: [images/may, lists/fit.txt]\nval: images/july\ntest: ../test/images",
    ],
)
def test_the_yaml_gives_the_parts(yaml):
    make(["images/may/a", "images/june/b", "images/july/c"], yaml)
    write("set/lists/fit.txt", "/mnt/x/images/may/a.png\n\nC:\\x\\images\\june\\b.png\r\n")
    write("set/lists/held.txt", "./images/july/c.png")
    assert parts() == {"a": "train", "b": "train", "c": "val"}


def test_no_photo_joins_training_by_accident():
    make(["images/a", "images/b", "images/c"], "train: fit.txt\nval: held.txt")
    write("set/fit.txt", "images/a.png")
    assert "'held.txt'" in str(check().errors[0])
    write("set/held.txt", "images/z.png")
    assert "held.txt" in str(check().errors[0])
    write("set/held.txt", "images/b.png")
    assert "c.png" in str(check().errors[0])
    assert parts(parts={"rest": "skip"}) == {"a": "train", "b": "val"}


def test_a_list_holds_photos_out_of_a_folder_called_train():
    make(["images/train/a", "images/train/b"], "train: fit.txt\nval: held.txt")
    write("set/fit.txt", "images/train/a.png")
    write("set/held.txt", "images/train/b.png")
    assert parts() == {"a": "train", "b": "val"}
    assert "dataset=yolo" in str(core.check(core.create("dataset", "folder", root="set")).errors)


def test_one_folder_for_both_parts_divides_nothing():
    make(["images/a", "images/b"], "train: images\nval: images")
    assert parts() == {"a": None, "b": None}


def test_a_photo_without_a_label_file_is_background_unless_its_whole_part_is():
    yaml = "train: images/train\ntest: images/test"
    make(["images/train/a"], yaml, ["images/train/empty/b", "images/test/c", "runs/plot_d"])
    checked = check()
    assert [class_.name for class_ in checked.samples.classes] == ["leaf", "background"]
    assert [np.unique(sample.truth).tolist() for sample in checked.samples] == [[0, 1], [1]]
    assert "c.png" in str(checked.problems)
    assert set(parts(empty="skip")) == {"a"}


@pytest.mark.parametrize(
    ("yaml", "line"),
    [
        ("kpt_shape: [2, 2]", TRIANGLE),
        (None, "0 0.6 0.6 0.2 0.3 0.55 0.5 0.65 0.7 0 0"),
        (None, "0 0.6 0.6 0.2 0.3 0.55 0.5 1 0.65 0.7 1"),
        ("", "0 0.6 0.6 0.2 0.3 0.55 0.5 2 0.65 0.7 2"),
        ("", "0 0.6 0.6 0.2 0.3 0.55 0.5 1"),
    ],
)
def test_pose_sets_are_refused(yaml, line):
    make(["images/a", "images/b"], yaml, line=line)
    with pytest.raises(core.DataError, match="pose"):
        check().require_usable()


def test_small_rectangles_are_not_poses_and_keep_their_corners():
    corners = np.divide([[40, 16], [46, 16], [46, 19], [40, 19]], (70, 30)).ravel()
    make(["images/a", "images/b"], None, line="0 " + " ".join(f"{v:.6f}" for v in corners))
    places = np.argwhere(check().require_usable()[0].truth == 0)
    assert [*places.min(axis=0), *places.max(axis=0)] == [16, 40, 19, 46]


@pytest.mark.parametrize("key", ["70000", "9" * 30, "1e400", "nan"])
def test_a_huge_class_id_is_an_error(key):
    make(["images/a"], None, line=key + TRIANGLE[1:])
    assert "class id" in str(check().errors[0])
