"""Another model's output."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as rle

import core
from core.io.attachments import attach
from helpers import demo, export_demo, read_json, save, write

CLASSES = [core.Class(0, "sky"), core.Class(1, "cow"), core.Class(2, "grass")]
BANDS = np.repeat(np.arange(3), 8)[:, None].repeat(32, axis=1)
ROWS = np.array([[0.7, 0.2, 0.1], [0.1, 0.6, 0.3], [0.25, 0.25, 0.5]], np.float32)
HWC = ROWS[BANDS]


def photo(**attachments):
    return core.Photo(np.zeros((24, 32, 3), np.uint8), "a", attachments)


def features(scores, regions=BANDS, **parameters):
    attached = photo(scores=scores, regions=regions)
    given = core.create("features", "given", **parameters).fit([attached], CLASSES)
    return given.extract(attached, core.create("segmenter", "given").segment(attached))


@pytest.mark.parametrize(
    "scores",
    [
        HWC,
        HWC.transpose(2, 0, 1),
        HWC.transpose(2, 0, 1)[None],
        HWC.astype(np.float16),
        np.log(HWC) + 1,
        HWC[::2, ::2],
        ROWS,
    ],
)
@pytest.mark.parametrize("suffix", [None, "npy", "npz"])
def test_scores_in_every_shape(scores, suffix):
    if suffix:
        (np.save if suffix == "npy" else np.savez)(f"a.{suffix}", scores)
    assert features(f"a.{suffix}" if suffix else scores) == pytest.approx(ROWS, abs=0.03)


def test_independent_scores_are_not_taken_for_logits():
    assert features(HWC * 1.4) == pytest.approx(ROWS * 1.4, abs=1e-5)


def test_channels_can_be_named():
    extra = np.dstack([HWC[..., ::-1], np.zeros((24, 32))])
    assert features(extra, channels=["grass", "cow", "sky", "void"]) == pytest.approx(
        ROWS, abs=1e-5
    )


@pytest.mark.parametrize(
    ("scores", "cause"),
    [
        (HWC * np.nan, "NaN"),
        (HWC.transpose(1, 0, 2), "on its side"),
        (HWC[..., :2], "features.channels"),
        (HWC * 100, "features.kind"),
        (np.full((3, 3, 3), 1 / 3), "features.layout"),
        (BANDS + 5, "features.void"),
    ],
)
def test_doubtful_scores_are_refused(scores, cause):
    with pytest.raises(core.DataError, match=cause):
        features(scores)


@pytest.mark.parametrize(
    "table",
    [
        "region,sky,cow,grass\n10,.7,.2,.1\n20,.1,.6,.3\n30,.25,.25,.5",
        "patch,0,1,2,pixels,label\n30,.25,.25,.5,256,x\n10,.7,.2,.1,256,x\n20,.1,.6,.3,256,x",
        "sky,cow,grass\n.7,.2,.1\n.1,.6,.3\n.25,.25,.5",
        "\ufeffScores of "
        "May;;;\r\n;;;\r\nRegion;Grass;Cow;Sky\r\n30;0,5;0,25;0,25\r\n10;0,1;0,2;0,7\r\n20;30%;60%;10%\r\n;;;",
        "image\tregion\tsky\tcow\tgrass\nb.jpg\t10\t1\t0\t0\nA.jpg\t10\t.7\t.2\t.1\na\t20\t.1\t.6\t.3\na\t30\t.25\t.25\t5E-1".encode(
            "utf-16"
        ),
    ],
)
def test_score_tables_however_they_were_saved(table):
    assert features(write("a.csv", table), 10 * BANDS + 10) == pytest.approx(ROWS)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("region,sky,cow,grass\n0,1,0,0\n1,1,0,0", "no row for region 2"),
        ("sky,cow\n1,0\n1,0\n1,0", "grass"),
        ("sky,cow,grass\n1,0,0\n1,0,NaN\n1,0,0", "not a number: under 'grass'"),
        ("sky,cow,grass\n1,0,0\n1,,0\n1,0,0", "no value under 'cow'"),
        ("sky,cow,grass", "rows of scores"),
    ],
)
def test_an_incomplete_table_is_refused(table, cause):
    with pytest.raises(core.DataError, match=f"a.csv.*{cause}"):
        features(write("a.csv", table))


def test_hard_labels_are_softened_but_stay_the_visual_labels():
    one_hot = features(save("a.png", BANDS.astype(np.uint8)))
    assert np.array_equal(one_hot, np.eye(3))
    classifier = core.create("classifier", "given").fit(
        one_hot[[0] * 10 + [1] * 10], np.repeat([0, 2, 2], [8, 2, 10])
    )
    scores = classifier.scores(one_hot)
    assert scores[0] == pytest.approx([0.76, 0.03, 0.21], abs=0.01)
    assert scores.argmax(axis=1).tolist() == [0, 1, 2]


@pytest.mark.parametrize("form", ["stack", "list", "json", "folder"])
def test_segment_anything_masks_overlap_and_leave_gaps(form):
    stack = np.zeros((2, 24, 32), bool)
    stack[0, 4:8, 4:8] = stack[1, :12] = True
    source = [{"segmentation": mask} for mask in stack] if form == "list" else stack
    if form == "json":
        encoded = [rle.encode(np.asfortranarray(mask, np.uint8)) for mask in stack]
        source = write(
            "a.json",
            [{"segmentation": mask | {"counts": mask["counts"].decode()}} for mask in encoded],
        )
    if form == "folder":
        for index, mask in enumerate(stack):
            source = save(f"a/{index}.png", mask).parent
    regions = core.create("segmenter", "given").segment(photo(regions=source))
    assert regions.areas.tolist() == [16, 12 * 32 - 16, 12 * 32]
    assert features(ROWS[:2], source) == pytest.approx(np.vstack([ROWS[:2], [1 / 3] * 3]))


def test_attachments_match_by_the_end_of_the_path(tmp_path):
    photos = [core.Photo(tmp_path / f"{name}.jpg", name) for name in ("x/a", "y/a", "b.1", "c")]
    files = [write(tmp_path / "out" / name, "") for name in ("x/a.npy", "y/A.npy", "b.1.jpg.npz")]
    assert [
        photo.attachments.get("scores") for photo in attach(photos, {"scores": tmp_path / "out"})
    ] == [*files, None]
    with pytest.raises(core.DataError, match="matches both"):
        attach(photos, {"scores": files[0].parent.rename(tmp_path / "flat")})


@pytest.mark.parametrize("hard", [False, True])
def test_a_refiner_is_trained_saved_and_applied_on_output_from_elsewhere(cli, hard):
    rng = np.random.default_rng(0)
    for sample in export_demo("set", 20):
        logits = 3 * np.eye(9)[sample.truth[::4, ::4]] + 1.5 * rng.normal(size=(18, 24, 9))
        path = write(f"scores/{sample.photo.id}.npy", "")
        np.save(path, logits.argmax(axis=2) if hard else logits)
    common = ["attachments.scores=scores"]
    assert (
        cli(
            "train",
            "preset=given",
            "segmenter.cells=24",
            "dataset=folder",
            "dataset.root=set",
            "out=t",
            *common,
        )[0]
        == 0
    )
    assert read_json("t/metrics.json")["gain"] > 0.05
    assert cli("predict", "model=t/model.regionwise", "input=set/images", "out=p", *common)[0] == 0
    sample = demo(1).samples()[0]
    mask = core.load("t/model.regionwise").predict(
        core.Photo(sample.photo.pixels, attachments={"scores": "scores/scene_0000.npy"})
    )
    assert np.array_equal(core.read_mask(Path("p/predictions/scene_0000.png")).runs.decode(), mask)


def test_hard_labels_follow_channels_and_palette_colours():
    assert np.array_equal(features(2 - BANDS, channels=["grass", "cow", "sky"]), np.eye(3))
    mask = Image.fromarray(np.uint8(2 - BANDS))
    mask.putpalette(core.colour_table(CLASSES[::-1]).tobytes())
    assert np.array_equal(features(save("a.png", mask)), np.eye(3))


def test_a_binary_models_one_channel():
    attached = photo(scores=HWC[None, ..., 0])
    given = core.create("features", "given").fit([attached], CLASSES[:2])
    assert given.extract(attached, core.Regions(BANDS))[0] == pytest.approx([0.3, 0.7], abs=1e-5)


def test_probabilities_are_refused_by_a_model_fitted_to_logits():
    given = core.create("features", "given").fit([photo(scores=np.log(HWC))], CLASSES)
    with pytest.raises(core.DataError, match="not logits"):
        given.extract(photo(scores=HWC), core.Regions(BANDS))


def test_check_lists_missing_and_damaged_attachments(cli):
    export_demo("set", 3)
    for index, value in enumerate([1 / 9, np.nan]):
        np.save(write(f"scores/scene_000{index}.npy", ""), np.full((9, 72, 96), value))
    words = ["check", "dataset=folder", "dataset.root=set"]
    status, text = cli(*words, "attachments.scores=scores")
    assert status == 1 and "2 errors" in text and "NaN" in text and "finds no" in text
    assert "one file for 3 photos" in cli(*words, "attachments.scores=scores/scene_0000.npy")[1]
