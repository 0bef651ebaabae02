"""Reading folders of photos and masks in their many layouts and encodings."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import core
from helpers import save, write

LAYOUT = np.repeat(np.repeat(np.array([[0, 1, 1], [2, 2, 1]]), 10, axis=0), 10, axis=1)
COLOURS = np.array([[10, 20, 200], [200, 30, 30], [30, 200, 30]], np.uint8)
TABLE = "name,r,g,b\nsky,10,20,200\ncow,200,30,30\ngrass,30,200,30\n"
_seeds = itertools.count()


def photo(shape=LAYOUT.shape):
    return np.random.default_rng(next(_seeds)).integers(0, 256, (*shape, 3), np.uint8)


def ids(values, dtype=np.uint8):
    return np.array(values, dtype)[LAYOUT]


def palette(indices, colours):
    image, table = Image.fromarray(ids(indices)), np.zeros((256, 3), np.uint8)
    table[indices] = colours
    image.putpalette(table.tobytes())
    return image


def folder(*masks, suffix="png"):
    for index, mask in enumerate(masks):
        save(f"set/images/{index}.png", photo())
        save(f"set/masks/{index}.{suffix}", mask)


def check(reader="folder", **parameters):
    return core.check(core.create("dataset", reader, **{"root": "set"} | parameters))


def counts(checked=None, **parameters):
    checked = checked or check(**parameters)
    assert {problem.kind for problem in checked.errors} <= {"too few classes"}
    pixels = zip(checked.samples.classes, checked.class_pixels)
    found = {class_.name: int(count) for class_, count in pixels}
    return found | ({None: checked.void_pixels} if checked.void_pixels else {})


def problems(checked, severity):
    return " ".join(str(problem) for problem in checked.problems if problem.severity == severity)


def test_palette_indices_are_the_ids():
    folder(palette([0, 1, 3], COLOURS))
    assert counts() == {"0": 100, "1": 300, "3": 200}
    assert check().samples.classes[2] == core.Class(3, "3", (30, 200, 30))
    assert "No class table" in " ".join(check().samples.notes)


@pytest.mark.parametrize("other", [COLOURS[LAYOUT], palette([2, 0, 1], COLOURS)])
def test_colours_are_the_classes_where_palettes_disagree_or_mix_with_rgb(other):
    folder(palette([0, 1, 2], COLOURS), other)
    assert counts() == {"#0a14c8": 200, "#c81e1e": 600, "#1ec81e": 400}


def test_rgba_is_looked_up_exactly_and_transparent_is_void():
    folder(np.dstack([COLOURS[LAYOUT], ids([255, 255, 0])]))
    write("set/classes.csv", TABLE)
    assert counts() == {"sky": 100, "cow": 300, "grass": 0, None: 200}


def test_grey_stored_three_times_is_an_index_mask():
    folder(np.dstack([ids([0, 1, 3])] * 3), ids([0, 1, 3]))
    assert counts() == {"0": 200, "1": 600, "3": 400}


def test_ids_among_colours_are_ambiguous():
    folder(COLOURS[LAYOUT], ids([0, 1, 2]))
    with pytest.raises(core.DataError, match=r"1\.png.*dataset\.encoding"):
        check()


def test_unknown_colours_are_an_error_but_a_stray_pixel_is_a_notice():
    stray, wrong = COLOURS[LAYOUT], COLOURS[LAYOUT]
    stray[0, 0], wrong[:10, :10] = (1, 2, 3), (9, 9, 8)
    folder(stray, wrong)
    write("set/classes.csv", TABLE)
    assert "1.png: has 100 pixels of 1 unknown colours (9,9,8" in problems(check(), "error")
    assert "0.png: has 1 pixels" in problems(check(), "notice")


@pytest.mark.parametrize("kinds", [[np.uint8], [bool], [bool, np.uint8]])
def test_two_valued_masks_have_two_classes(kinds):
    folder(*(ids([0, 255, 255], kind) for kind in kinds))
    assert list(counts().values()) == [100 * len(kinds), 500 * len(kinds)]
    write("set/classes.txt", "background\ncrack")
    assert counts() == {"background": 100 * len(kinds), "crack": 500 * len(kinds)}


def test_255_is_a_class_among_even_greys_and_ambiguous_among_uneven_ones():
    folder(ids([0, 128, 255]))
    assert counts() == {"0": 100, "128": 300, "255": 200}
    folder(ids([0, 200, 255]))
    with pytest.raises(core.DataError, match=r"dataset\.void"):
        check()
    assert counts(void="none") == {"0": 100, "200": 300, "255": 200}


def test_a_jpeg_mask_is_named_as_the_cause():
    folder(COLOURS[LAYOUT], suffix="jpg")
    assert "JPEG" in problems(check(), "error")


@pytest.mark.parametrize("table", [TABLE, None])
@pytest.mark.parametrize("mask", [COLOURS[LAYOUT], ids([0, 255, 120])])
def test_an_anti_aliased_mask_makes_no_new_classes(mask, table):
    image = Image.fromarray(mask).rotate(17, Image.Resampling.BILINEAR)
    folder(image)
    if table:
        write("set/classes.csv", table if mask.ndim == 3 else "id,name\n0,a\n120,c\n255,b")
    assert "anti-aliased" in problems(check(), "error")
    assert len(check().samples.classes) <= 4


def test_16_bit_ids_with_gaps_are_kept():
    folder(ids([7, 300, 60000], np.uint16))
    assert counts() == {"7": 100, "300": 300, "60000": 200}


def test_16_bit_grey_stored_three_times_is_read_at_full_depth():
    import cv2

    folder(ids([0, 0, 0]))
    cv2.imwrite("set/masks/0.png", np.dstack([ids([7, 300, 301], np.uint16)] * 3))
    assert counts() == {"7": 100, "300": 300, "301": 200}


@pytest.mark.parametrize(
    ("mask", "table", "void"),
    [
        (ids([255, 0, 1]), None, None),
        (ids([0, 1, 2]), None, 0),
        (ids([0, 1, 2]), "1,a\n2,b", None),
        (ids([-1, 0, 1], np.int32), None, None),
        (ids([255, 0, 1]), "__ignore__\n_background_\ncow", None),
        (ids([2, 0, 1]), "a\nb\n__ignore__", None),
        (ids([2, 0, 1]), "a\nb\nother", "other"),
        (ids([[0, 0, 0], [9, 0, 0], [0, 9, 0]]), None, "black"),
        (ids([[0, 0, 0], [9, 0, 0], [0, 9, 0]]), None, [0, 0, 0]),
        (ids([[0, 0, 0], [9, 0, 0], [0, 9, 0]]), "9 0 0 a\n0 9 0 b", None),
    ],
)
def test_void_in_all_its_spellings(mask, table, void):
    folder(mask, suffix="tif" if mask.dtype == np.int32 else "png")
    if table:
        write("set/classes.txt", table)
    found = counts(void=void)
    assert found.pop(None) == 100
    assert sorted(found.values()) == [200, 300]


def test_cvat_uses_class_masks_and_not_instance_masks():
    save("set/JPEGImages/a.jpg", photo())
    save("set/SegmentationClass/a.png", ids([[0, 0, 0], [200, 30, 30], [30, 200, 30]]))
    save("set/SegmentationObject/a.png", ids([1, 2, 3]))
    write("set/ImageSets/Segmentation/default.txt", "a\n")
    write(
        "set/labelmap.txt",
        "# label:color_rgb:parts:actions\nbackground:0,0,0::\nbrown "
        "cow:200,30,30::\nno:30,200,30::\n",
    )
    assert counts(reader="voc") == counts() == {"background": 100, "brown cow": 300, "no": 200}


def test_several_masks_for_one_photo_stop_the_run():
    folder(ids([0, 1, 2]))
    save("set/masks/0_mask.png", ids([0, 1, 2]))
    assert "several masks" in problems(check(), "error")


@pytest.mark.parametrize("turn", range(2, 9))
@pytest.mark.parametrize("frame", ["upright", "stored"])
def test_a_rotated_photo_equals_its_upright_copy(turn, frame):
    upright, exif = photo(), Image.Exif()
    exif[0x0112] = turn
    undo = {6: 8, 8: 6}.get(turn, turn)
    stored = np.dstack([core.turn_upright(plane, undo) for plane in upright.transpose(2, 0, 1)])
    save("set/images/a.png", stored, exif=exif)
    save("set/masks/a.png", core.turn_upright(ids([0, 1, 2]), undo if frame == "stored" else 1))
    if turn < 5:  # sizes cannot tell
        assert "dataset.frame" in problems(check(), "error")
    (sample,) = check(frame=frame if turn < 5 else "auto").require_usable()
    assert np.array_equal(sample.photo.pixels, upright)
    assert np.array_equal(sample.truth, LAYOUT)


@pytest.mark.parametrize(
    "pattern",
    [
        ("images/{}.JPG", "masks/{}.PNG"),
        ("Images/{}.bmp", "GroundTruth/{}_GT.bmp"),
        ("images/x/{}.jpeg", "labels/x/{}_L.png"),
        ("site 1/images/{}.png", "site 1/annotations/{}.png"),
        ("train/{}.jpg", "train/{}_mask.png"),
        ("train/{}.jpg", "trainannot/{}.png"),
        ("val_images/{}.jpg", "val_masks/{}.jpg.png"),
        ("rgb_images/{}.jpg", "class_masks/{}.png"),
        ("images/test/{}.jpg", "masks/test/{}.png"),
        ("test/images/{}.jpg", "test/labels/{}.png"),
    ],
)
def test_pairing_is_by_path_and_stem(pattern):
    stems = ["a.1", "a.10", "b"]
    for value, stem in enumerate(stems):
        save(f"set/{pattern[0].format(stem)}", photo())
        save(f"set/{pattern[1].format(stem)}", ids([value] * 3))
    lone_photo = save(f"set/{pattern[0].format('0')}", photo())
    lone_mask = save(f"set/{pattern[1].format('zz')}", ids([0, 0, 0]))
    for litter in ("Thumbs.db", "._b.png", "notes.txt"):
        write(lone_mask.parent / litter, b"\0")
    checked = check()
    samples = checked.require_usable()
    found = [(Path(sample.photo.id).name, sample.truth.max()) for sample in samples]
    assert found == list(zip(stems, range(3)))
    expected = next((part for part in ("train", "val", "test") if part in pattern[0]), None)
    assert {sample.part for sample in samples} == {expected}
    assert str(lone_photo) in problems(checked, "notice")
    assert str(lone_mask) in problems(checked, "notice")


def test_equal_names_in_several_folders_stay_apart():
    for value, place in enumerate(["north", "south"]):
        save(f"set/{place}/images/a.png", photo())
        save(f"set/{place}/masks/a.png", ids([value] * 3))
    found = [(sample.photo.id, sample.truth.max()) for sample in check().samples]
    assert found == [("north/a", 0), ("south/a", 1)]


def test_folders_and_a_table_can_be_named():
    save("one/a.png", photo())
    save("two/a.png", COLOURS[LAYOUT])
    write("legend.csv", TABLE)
    assert counts(root=None, images="one", masks="two", classes="legend.csv")["cow"] == 300


def test_photos_of_any_mode_become_rgb():
    grey = np.tile(np.arange(0, 240, 8, dtype=np.uint8), (20, 1))
    images = {
        "grey.png": grey,
        "deep.png": grey.astype(np.uint16) * 257,
        "alpha.png": np.dstack([grey] * 3 + [np.full_like(grey, 255)]),
        "ink.tif": Image.fromarray(grey).convert("CMYK"),
        "indexed.gif": grey,
    }
    for name, image in images.items():
        assert np.array_equal(core.read_photo(save(name, image)), np.dstack([grey] * 3)), name


def test_every_problem_is_listed_at_once():
    folder(*[ids([0, 1, 2])] * 4)
    write("set/images/0.png", Path("set/images/0.png").read_bytes()[:200])
    write("set/masks/1.png", b"no image")
    save("set/masks/2.png", ids([0, 1, 2])[:10])
    checked = check()
    assert sorted(Path(error.file).name for error in checked.errors) == ["0.png", "1.png", "2.png"]
    assert all(problem.remedy for problem in checked.problems)
    assert "30x20, but its mask's is 30x10" in problems(checked, "error")
    assert "too rare" not in problems(checked, "notice")  # unreadable files would make it so


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("classes.txt", "clear sky\nno\nRäume\n"),
        ("classes.txt", "\ufeffclear sky \r\n\r\nno\r\nRäume"),
        ("classes.txt", "id name\n2 Räume\n0 clear sky\n1 no"),
        ("classes.txt", "Räume: 2\nclear sky: 0\nno: 1"),
        ("classes.csv", "My list;;\nClasses;;\nclear sky;;\nno;;\nRäume;;"),
        ("classes.csv", "code,name\n2,Räume\n0,clear sky\n1,no"),
        ("classes.csv", "label,description\n2,Räume\n0,clear sky\n1,no"),
        ("classes.txt", "0 clear sky\n1 no\n2 Räume"),
        ("classes.txt", "10 20 200\tclear sky\n200 30 30\tno\n30 200 30\tRäume"),
        ("_classes.csv", "Pixel Value, Class\n0, clear sky\n1, no\n2, Räume"),
        ("classes.csv", "2,Räume\n0,clear sky\n1,no\n"),
        ("classes.csv", "name\nclear sky\nno\nRäume\n"),
        ("classes.csv", "clear sky,10,20,200\nno,200,30,30\nRäume,30,200,30"),
        (
            "classes.csv",
            "sep=;\r\nID;NAME\r\n0;clear sky\r\n1;no\r\n2;Räume\r\n;\r\n".encode("cp1252"),
        ),
        ("classes.csv", 'My classes;;\n;;\n"Name";"Id";\n"clear sky";0,0;\nno;1,0;\nRäume;2,0;\n'),
        (
            "classes.csv",
            "id\tname\tcolour\n0\tclear sky\t#0a14c8\n1\tno\t#c81e1e\n2\tRäume\t#1ec81e".encode(
                "utf-16"
            ),
        ),
        ("classes.json", {"0": "clear sky", "1": "no", "2": "Räume"}),
        ("classes.json", {"Räume": 2, "clear sky": 0, "no": 1}),
        (
            "classes.json",
            [
                {"id": i, "name": name, "colour": [1, 2, i]}
                for i, name in enumerate(["clear sky", "no", "Räume"])
            ],
        ),
    ],
)
def test_class_tables_in_every_form(name, content):
    folder(ids([0, 1, 2]))
    write(f"set/{name}", content)
    assert counts() == {"clear sky": 100, "no": 300, "Räume": 200}


@pytest.mark.parametrize(
    "content", ["id,name\n0,a\n0,b", "id,name\n0,a\nx,b", "a,1,2\nb,3,4", "a,0,0,999", ""]
)
def test_a_doubtful_class_table_is_refused_by_name(content):
    folder(ids([0, 1, 2]))
    write("set/classes.csv", content)
    with pytest.raises(core.DataError, match=r"classes\.csv"):
        check()


def test_classes_that_differ_in_case_merge_only_on_request():
    folder(ids([0, 1, 2]))
    write("set/classes.txt", "background\nBackground\ncow")
    assert counts() == {"background": 100, "Background": 300, "cow": 200}
    assert "'background' (100 pixels) and 'Background' (300 pixels)" in problems(check(), "notice")
    merged = counts(rename={"Background": "background"}, ignore=["cow"])
    assert merged == {"background": 400, None: 200}
    with pytest.raises(core.ConfigError, match="cwo"):
        check(ignore=["cwo"])


@pytest.mark.parametrize(
    "names", [("zone 3", "zone 2", "zone 1"), ("class_0", "label1", "Class 2")]
)
def test_numbers_that_belong_to_names_stay_there(names):
    folder(ids([0, 1, 2]))
    write("set/classes.txt", "\n".join(names))
    write("set/labels.csv", "image,label\n0.jpg,cat")
    assert counts() == dict(zip(names, (100, 300, 200)))


def test_a_run_written_into_the_data_does_not_hide_its_table(cli):
    folder(ids([0, 1, 2]))
    write("set/classes.txt", "a\nb\nc")
    cli("check", "dataset=folder", "dataset.root=set", "out=set")
    assert list(counts()) == ["a", "b", "c"]


def test_a_stray_pixel_does_not_change_how_a_palette_is_read():
    mask = palette([2, 0, 1], COLOURS)
    mask.putpixel((0, 0), 9)
    mask.putpalette(bytes(mask.getpalette()[:27]) + b"\1\2\3")
    folder(mask)
    write("set/classes.csv", TABLE)
    assert counts() == {"sky": 99, "cow": 300, "grass": 200, None: 1}


def test_smoothly_resized_ids_make_no_new_classes():
    disc = 4 * (np.hypot(*np.mgrid[-20:20, -30:30]) < 15).astype(np.uint8)
    folder(Image.fromarray(disc).resize((30, 20), Image.Resampling.BILINEAR))
    assert "anti-aliased" in problems(check(), "error")


@pytest.mark.parametrize(
    ("others", "table"), [([], "crack"), ([], "a\nb\nc"), ([ids([0, 1, 1])], None)]
)
def test_a_foreground_of_255_never_turns_void_unasked(others, table):
    folder(ids([0, 255, 255]), *others)
    if table:
        write("set/classes.txt", table)
    with pytest.raises(core.DataError, match="void or a class"):
        check()
    assert counts(void=255)[None] == 500


def test_naming_a_void_value_keeps_255_void():
    folder(ids([0, 1, 255]))
    assert counts(void=0) == {"1": 300, None: 300}


@pytest.mark.parametrize(
    "names",
    [
        ("images/image_1.jpg", "masks/mask_1.png"),
        ("0_L.jpg", "0_L_mask.png"),
        ("images/Ko\u0308ln.jpg", "masks/Köln.png"),
    ],
)
def test_other_names_that_pair(names):
    save(f"set/{names[0]}", photo())
    save(f"set/{names[1]}", ids([0, 1, 2]))
    assert len(check().require_usable()) == 1
