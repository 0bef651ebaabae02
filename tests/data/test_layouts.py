"""Layouts of photos with masks, several masks of one photo, mask files, and parts."""

from pathlib import Path

import numpy as np
import pytest
import scipy.io
import tifffile
from PIL import Image, ImageFilter

import core
from core.pipeline.splits import make_split
from helpers import save, write
from regionwise_datasets import Cityscapes, Folder

IDS = np.zeros((40, 60), np.uint8)
IDS[:10], IDS[21:34, 13:43] = 1, 2
SKY, COW = (255 * (k == IDS).astype(np.uint8) for k in (1, 2))
COUNTS = [1410, 600, 390]
_rng = np.random.default_rng(0)


def photos(pattern, numbers=range(3)):
    for number in numbers:
        save(f"set/{pattern.format(number)}", _rng.integers(0, 256, (40, 60, 3), np.uint8))


def masks(pattern, mask=IDS, numbers=range(3), **options):
    for number in numbers:
        save(f"set/{pattern.format(number)}", mask, **options)


def pairs(folder="", numbers=range(3)):
    photos(f"{folder}images/p{{}}.png", numbers)
    masks(f"{folder}masks/p{{}}.png", IDS, numbers)


def check(reader=Folder, **settings):
    if "masks" in settings:
        settings["masks"] = Path(settings["masks"])
    return core.check(reader(root=Path("set"), **settings))


def counts(**settings):
    """Each class's pixels in an average photo."""
    checked = check(**settings)
    samples = checked.require_usable()
    found = zip(samples.classes, checked.class_pixels)
    return {class_.name: pixels / len(samples) for class_, pixels in found if pixels}


def parts(**settings):
    samples = check(**settings).require_usable()
    return [sample.part for sample in sorted(samples, key=lambda sample: sample.photo.id[-1])]


def refused(pattern, **settings):
    with pytest.raises(core.DataError, match=pattern):
        check(**settings).require_usable()


def notices():
    return {problem.kind for problem in check().problems}


@pytest.mark.parametrize(
    ("photo", "mask"),
    [
        ("images/top_{}_RGB.tif", "labels/top_{}_label.tif"),
        ("top_{}_RGB.tif", "top_{}_label.tif"),
        ("training/images/{}_training.tif", "training/1st_manual/{}_manual1.gif"),
        ("images/{}_pre_disaster.png", "targets/{}_pre_disaster_target.png"),
        ("images/{}_ortho.png", "masks/{}_classes.png"),
        ("images/{}_ortho.png", "masks/{}.png"),
        ("Train/Rural/images_png/{}.png", "Train/Rural/masks_png/{}.png"),
        ("images_256/{}.png", "masks_256/{}.png"),
        ("train_images_jpg/{}.jpg", "train_masks_png/{}.png"),
        ("imagesTr/case_{}_0000.png", "labelsTr/case_{}.png"),
        ("case{}/image.png", "case{}/mask.png"),
        ("img_{}.png", "mask_{}.png"),
        ("images/{}.png", "masks/train/{}.png"),
    ],
)
def test_layouts(photo, mask):
    photos(photo)
    masks(mask)
    assert list(counts().values()) == COUNTS
    assert len(check().samples) == 3


@pytest.mark.parametrize(
    "labels",
    [{"background": 0, "sky": [1], "ignore": 2}, {"0": "background", "1": "sky", "2": "void"}],
)
def test_nnunet(labels):
    photos("imagesTr/c{}_0000.png", [0, 1])
    masks("labelsTr/c{}.png", IDS, [0, 1])
    photos("imagesTs/c{}_0000.png", [2])
    masks("labelsTs/c{}.png", IDS, [2])
    write("set/dataset.json", {"labels": labels, "numTraining": 2})
    assert counts() == {"background": 1410, "sky": 600}
    assert parts() == ["train", "train", "test"]
    photos("imagesTr/c{}_0001.png", [0])
    refused("c0_0001.png.*channels")


@pytest.mark.parametrize(
    "pattern",
    [
        "masks/NAME/p{}.png",
        "NAME_masks/p{}.png",
        "masks_NAME/p{}.png",
        "masks/p{}_NAME.png",
        "masks/NAME/p{}_NAME.png",
        "masks/p{}/NAME.png",
        "images/p{}_mask_NAME.png",
        "images/p{}_NAME_mask.png",
    ],
)
def test_a_mask_for_each_class(pattern):
    photos("images/p{}.png")
    masks(pattern.replace("NAME", "sky"), SKY)
    masks(pattern.replace("NAME", "cow"), COW > 0)
    assert counts() == {"background": 1410, "sky": 600, "cow": 390}
    write("set/classes.txt", "5,Sky\n7,cow")
    assert [class_.id for class_ in check().samples.classes] == [0, 5, 7]


def test_the_smaller_class_lies_on_top_but_two_drawings_of_one_thing_stop():
    photos("images/p{}.png")
    masks("masks/cell/p{}.png", SKY | COW)
    masks("masks/nucleus/p{}.png", COW)
    assert counts() == {"background": 1410, "cell": 600, "nucleus": 390}
    assert "overlapping classes" in notices()
    masks("masks/cell/p{}.png", np.roll(COW, 2, axis=1))
    refused("each could be the truth")


def test_numbered_masks_throughout_need_a_setting():
    photos("images/p{}.png")
    masks("masks/p{}_mask_1.png", SKY)
    masks("masks/p{}_mask_2.png", COW)
    refused(r"dataset\.per_class")
    assert counts(per_class=True) == {"background": 1410, "1": 600, "2": 390}
    assert counts(per_class=False) == {"0": 1410, "255": 990}


@pytest.mark.parametrize("folder", ["", "masks/"])
@pytest.mark.parametrize("ending", ["_mask_1", "_mask2", "_mask (2)"])
def test_a_second_mask_is_merged_unless_it_redraws_the_first(folder, ending):
    photos("a ({}).png")
    masks(folder + "a ({})_mask.png", COW)
    masks(folder + f"a ({{}}){ending}.png", SKY > 0, [1])
    assert list(counts().values()) == [1810, 590]
    assert "merged masks" in notices()
    masks(folder + f"a ({{}}){ending}.png", COW, [1])
    refused("several masks")


@pytest.mark.parametrize("name", ["p1_old", "p1_1", "p1_mask - Copy"])
def test_any_other_second_mask_is_named(name):
    pairs()
    save(f"set/masks/{name}.png", SKY)
    refused(name)


@pytest.mark.parametrize("name", ["1st_manual", "vessels", "labels", "masks_v2"])
@pytest.mark.parametrize("above", [[""], ["training/", "test/"]])
def test_two_folders_that_could_be_the_truth(name, above):
    for part in above:
        photos(part + "images/{}_training.png")
        masks(part + "mask/{}_training_mask.gif", np.pad(np.full((30, 50), 255, np.uint8), 5))
        masks(part + name + "/{}_manual1.gif", COW)
    refused(f"dataset.masks={name}")
    assert list(counts(masks=name).values()) == [2010, 390]


def test_thumbnails_copies_and_predictions_are_no_rivals():
    pairs()
    masks("masks_color/p{}.png", np.dstack([SKY, COW, SKY]))
    masks("shown/p{}.png", IDS * 100)
    masks("predicted/p{}.png", COW)
    np.save("set/masks/p0.npy", IDS)
    photos("small/p{}.png")
    assert list(counts().values()) == COUNTS


@pytest.mark.parametrize(
    ("suffix", "writer"),
    [
        ("npy", lambda file: np.save(file, IDS.astype(np.int64))),
        ("npy", lambda file: np.save(file, IDS[None].astype(np.float16))),
        ("npy", lambda file: np.save(file, np.eye(3, dtype=bool)[IDS])),
        ("npz", lambda file: np.savez(file, mask=IDS, weights=SKY)),
        ("mat", lambda file: scipy.io.savemat(file, {"x": IDS.astype(float), "n": 3})),
        ("mat", lambda file: scipy.io.savemat(file, {"GT": {"Segmentation": IDS, "Edges": SKY}})),
        ("tif", lambda file: tifffile.imwrite(file, IDS.astype(np.int64), compression="zlib")),
        ("tif", lambda file: tifffile.imwrite(file, np.dstack([IDS.astype("u2") * 300] * 3))),
    ],
)
def test_masks_in_arrays(suffix, writer):
    photos("images/p{}.png", [0])
    writer(write(f"set/masks/p0.{suffix}", b""))
    assert list(counts().values()) == COUNTS


def test_arrays_that_cannot_be_read_say_why():
    photos("images/p{}.png", [0])
    file = write("set/masks/p0.mat", b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(400))
    refused(r"p0\.mat.*v7\.3")
    scipy.io.savemat(file, {"first": IDS, "second": SKY})
    refused(r"first, second.*dataset\.variable")
    assert list(counts(variable="first").values()) == COUNTS
    file.unlink()
    file = write("set/masks/p0.npy", b"junk")
    refused(r"p0\.npy")
    for array, cause in [
        (IDS / 3, "whole"),
        (IDS.ravel(), "shape"),
        (IDS * np.int64(2**40), "large"),
    ]:
        np.save(file, array)
        refused(cause)


def test_stacks_pair_by_page_and_can_be_split():
    stack = np.stack([np.roll(IDS, page, axis=0) for page in range(16)])
    tifffile.imwrite(write("set/images/v.tif", b""), _rng.integers(0, 256, stack.shape, np.uint8))
    tifffile.imwrite(write("set/masks/v.tif", b""), stack)
    samples = check().require_usable()
    assert [sample.photo.id for sample in samples] == [f"v_{page:03}" for page in range(16)]
    assert np.array_equal([sample.truth for sample in samples], stack)
    assert samples[0].group == samples[1].group != samples[2].group
    assert make_split(samples, "official", 0).test
    tifffile.imwrite("set/masks/v.tif", stack[:15])
    refused("15 pages.*has 16")


@pytest.mark.parametrize("frame", ["upright", "stored"])
def test_a_small_mask_shows_its_frame_on_a_rotated_float_tiff(frame):
    stored = np.zeros((120, 80, 3), np.float32)
    tifffile.imwrite(
        write("set/images/a.tif", b""), stored, extratags=[(274, 3, 1, 6)], photometric="rgb"
    )
    save("set/masks/a.png", core.turn_upright(IDS, 8 if frame == "stored" else 1))
    assert np.array_equal(Folder(root=Path("set")).samples()[0].truth, IDS)


@pytest.mark.parametrize("quality", [30, 70, 95])
def test_black_and_white_jpegs_are_cut_at_half(quality):
    photos("images/p{}.png")
    masks("masks/p{}.jpg", np.dstack([COW] * 3), quality=quality)
    masks("masks/p{}.jpg", 0 * COW, [2], quality=quality)
    assert counts() == {"0": 2140, "255": 260}
    assert "soft masks" in notices()
    with pytest.raises(core.DataError, match="JPEG"):
        core.read_mask(Path("set/masks/p0.jpg"))


@pytest.mark.parametrize("radius", [0.5, 2])
def test_soft_edges_are_cut_at_half(radius):
    photos("images/p{}.png")
    masks("masks/p{}.png", Image.fromarray(COW).filter(ImageFilter.GaussianBlur(radius)))
    write("set/classes.txt", "grass\ncow")
    assert counts() == pytest.approx({"grass": 2010, "cow": 390}, rel=0.05)


@pytest.mark.parametrize("values", [[0, 128, 255], [0, 1, 1], [0, 2, 255], [0, 40, 255]])
def test_other_jpegs_stay_an_error(values):
    photos("images/p{}.png")
    masks("masks/p{}.jpg", np.array(values, np.uint8)[IDS])
    refused("JPEG")


def test_thin_grey_classes_are_not_soft_edges():
    photos("images/p{}.png")
    mask = COW.copy()
    mask[2:4], mask[8:10] = 85, 170
    masks("masks/p{}.png", mask)
    assert list(counts()) == ["0", "85", "170", "255"]


@pytest.mark.parametrize("file", ["classes.txt", "classes.csv"])
@pytest.mark.parametrize("word", ["title", "label", "Name"])
@pytest.mark.parametrize("at", range(3))
def test_a_class_named_like_a_header(file, word, at):
    pairs()
    names = ["text", "figure"]
    names.insert(at, word)
    write(f"set/{file}", "\n".join(names))
    assert list(counts()) == names


def test_a_header_that_the_masks_cannot_decide():
    pairs()
    write("set/classes.txt", "name\na\nb\nc")
    assert list(counts()) == ["a", "b", "c"]
    write("set/classes.txt", "name\na\nb\nc\nd")
    refused("header or a class")
    write("set/classes.txt", "title\na\nb\nc")
    assert list(counts()) == ["title", "a", "b"]


@pytest.mark.parametrize(
    ("ending", "values", "hidden"),
    [("labelIds", [7, 23, 9], 1), ("labelTrainIds", [0, 10, 255], 255)],
)
def test_cityscapes(ending, values, hidden):
    for part in ("train", "val", "test"):
        stem = f"{part}/{part}town/{part}town_000004_00000{{}}"
        photos(f"leftImg8bit_trainvaltest/leftImg8bit/{stem}_leftImg8bit.png")
        mask = np.array([hidden] * 3 if part == "test" else values, np.uint8)[IDS]
        for name, image in [(ending, mask), ("color", SKY), ("instanceIds", SKY)]:
            masks(f"gtFine_trainvaltest/gtFine/{stem}_gtFine_{name}.png", image)
    assert counts(reader=Cityscapes) == {"road": 1410, "sky": 600}
    samples = check(Cityscapes).samples
    assert (len(samples.classes), samples.classes[10].id) == (19, values[1])
    found = {(sample.part, sample.group) for sample in samples}
    assert found == {("train", "traintown_000004"), ("val", "valtown_000004")}
    if ending == "labelIds":
        refused("dataset=cityscapes")


def test_0_is_void_in_ade20k():
    photos("images/training/ADE_train_0000000{}.jpg")
    masks("annotations/training/ADE_train_0000000{}.png")
    assert counts() == {"1": 600, "2": 390}
    assert "0" in counts(void="none")
    table = "Idx\tRatio\tTrain\tVal\tName\n1\t0.2\t9\t3\twall\n2\t0.1\t8\t2\thouse, home\n"
    write("set/objectInfo150.txt", table)
    assert counts() == {"wall": 600, "house, home": 390}


@pytest.mark.parametrize(
    "name", ["testA", "Test_2", "holdout", "held-out", "eval", "external_test"]
)
def test_other_names_for_a_test_folder(name):
    pairs("train/", [0, 1])
    pairs(f"{name}/", [2])
    assert parts() == ["train", "train", "test"]


@pytest.mark.parametrize(("folder", "key"), [("siteB/", "siteB"), ("", "rest")])
def test_photos_beside_train_need_a_part(folder, key):
    pairs("train/", [0, 1])
    pairs(folder, [2])
    refused(f"dataset.parts={{{key}:test}}")
    assert parts(parts={key: "val"}) == ["train", "train", "val"]
    assert parts(parts={key: "skip"}) == ["train", "train"]
    with pytest.raises(core.ConfigError, match="typo"):
        check(parts={"typo": "val"})


@pytest.mark.parametrize(
    "files",
    [
        {"train_list.txt": "p0\np1", "test_list.txt": "images/p2.png masks/p2.png"},
        {"splits/trainval.txt": "p0\np1", "splits/holdout.lst": "p2"},
        {"train.csv": "image,mask\np0.png,a\np1.png,b", "test.csv": "image,mask\np2.png,c"},
        {"splits.json": {"train": ["p0", "p1"], "test": ["p2"]}},
        {"split.csv": "id,split\np0,train\np1,train\np2,test"},
        {"train.txt": "p0\np1\ngone", "test.txt": "p2\nlost", "test_results.txt": "0.9"},
    ],
)
@pytest.mark.parametrize("folder", ["", "train/"])
def test_lists_of_parts(files, folder):
    pairs(folder)
    for name, content in files.items():
        write(f"set/{name}", content)
    assert parts() == ["train", "train", "test"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"train.txt": "p0\np1", "test.txt": "q2"}, r"test\.txt: 1 of its 1 lines"),
        ({"test_ids.txt": "q2"}, r"test_ids\.txt"),
        ({"test.txt": "p1\nq2"}, r"test\.txt: 1 of its 2 lines"),
        ({"train.txt": "p0\np1", "mine.txt": "p2"}, r"none of train\.txt.*p2"),
        ({"train_1.txt": "p0\np1", "val_1.txt": "p2", "train_2.txt": "p2"}, "is in both"),
    ],
)
def test_lists_that_would_let_a_photo_join_training(files, cause):
    pairs()
    for name, content in files.items():
        write(f"set/{name}", content)
    refused(cause)


def test_a_list_can_be_named_or_skipped():
    pairs()
    for name, content in {"train.txt": "p0\np1", "mine.txt": "p2", "test.txt": "q"}.items():
        write(f"set/{name}", content)
    assert parts(parts={"mine.txt": "val", "test.txt": "skip"}) == ["train", "train", "val"]


def test_roboflow_copies_share_a_group_across_parts():
    for stem in ("train/a_jpg.rf.1f", "train/a_jpg.rf.2e_jpg.rf.9c", "test/a_jpg.rf.3d"):
        photos(f"{stem}.jpg", [0])
        masks(f"{stem}_mask.png", IDS, [0])
    assert {sample.group for sample in check().samples} == {"a_jpg"}


def test_masks_that_are_all_255_hold_no_class_of_the_table():
    photos("images/p{}.png")
    masks("masks/p{}.png", np.full_like(IDS, 255))
    write("set/classes.txt", "grass\ncow")
    assert check().errors
