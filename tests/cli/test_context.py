"""Rules and objects, as users meet them."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import core
from core.pipeline.ruled import RuledCanvas
from core.pipeline.tiles import Tiling
from core.rules.language import read_rules
from helpers import SMALL, demo, export_demo, read_csv, read_json, save, write

NAMES = ["background", "heart", "lung"]
CELLS = [
    "segmenter=grid",
    "segmenter.cells=32",
    "features=mpeg7",
    "classifier=mlp",
    "relations=local",
]


def two_hearts():
    """A sure heart, and a larger one that is nearly a lung."""
    logits = np.zeros((3, 60, 90), np.float32)
    logits[0] = 5
    logits[:, 10:30, 10:30] = np.reshape([0, 9, 0], (3, 1, 1))
    logits[:, 20:50, 50:80] = np.reshape([0, 5, 4.5], (3, 1, 1))
    return np.uint8(logits.argmax(axis=0) > 0)[..., None].repeat(3, 2) * 200, logits


def count(mask, kind):
    return ndimage.label(mask == kind, np.ones((3, 3)))[1]


def test_refine_keeps_the_surest_object_and_names_the_rule(cli):
    photo, logits = two_hearts()
    save("photos/scan.png", photo)
    Path("scores").mkdir()
    np.save("scores/scan.npy", logits)
    write("classes.txt", "\n".join(NAMES))
    write("rules.txt", "# anatomy\r\nAt most 1 Heart\r\n".encode("utf-16"))
    words = (
        "refine input=photos attachments.scores=scores classes=classes.txt rules=rules.txt out=run"
    )
    assert cli(*words.split())[0] == 0
    mask = np.asarray(Image.open("run/predictions/scan.png"))
    assert (mask[20, 20], mask[35, 65], count(mask, 1)) == (1, 2, 1)
    assert np.array_equal(mask, core.refine(photo, logits, NAMES, rules="at most 1 heart"))
    (row,) = read_csv("run/rule_changes.csv")
    assert list(row.values()) == [
        "scan",
        "50",
        "20",
        "30",
        "30",
        "900",
        "heart",
        "lung",
        "2",
        "at most 1 heart",
    ]
    write("rules.txt", "at most 1 haert")
    status, printed = cli(*words.split())
    assert status == 1 and "rules.txt, line 1: there is no class 'haert'" in printed


def test_in_a_hard_mask_the_largest_stays_and_the_other_joins_its_surroundings():
    mask = np.full((60, 90), 2, np.uint8)
    mask[:5], mask[10:30, 10:30], mask[20:50, 50:80] = 0, 1, 1
    refined = core.refine(np.dstack([mask * 99] * 3), mask, rules=["at most 1 1"])
    assert (refined[20, 20], refined[35, 65]) == (2, 1)


def test_a_model_keeps_its_rules_across_tiles_and_in_its_file(cli):
    samples = export_demo("set")
    name = samples.classes[0].name
    write("rules.txt", f"at most 1 {name}")
    data = ["dataset=folder", "dataset.root=set"]
    assert cli("train", *data, "preset=paper", "rules=rules.txt", "out=run")[0] == 0
    Path("rules.txt").unlink()
    pipeline = core.load("run/model.regionwise")
    mosaic = np.vstack([sample.photo.pixels for sample in samples[:4]])
    mask = pipeline.predict(mosaic, view=96)
    assert count(mask, 0) == 1
    assert np.array_equal(pipeline.predict_proba(mosaic, view=96).argmax(axis=2), mask)
    assert count(pipeline.model.predict(core.Photo(mosaic)).labels, 0) <= 1
    save("mosaic.png", mosaic)
    write("none.txt", "")
    predict = ["predict", "model=run/model.regionwise", "input=mosaic.png", "view=96", "out=new"]
    assert "replace the model's own" in cli(*predict, "rules=none.txt")[1]
    assert count(np.asarray(Image.open("new/predictions/mosaic.png")), 0) > 1
    assert cli(*predict)[0] == 0
    assert {row["before"] for row in read_csv("new/rule_changes.csv")} == {name}


def test_an_object_that_crosses_tiles_is_weighed_in_all_of_them():
    sure = np.full((60, 400), 0.01, np.float32)
    sure[10:20], sure[10:20, 150:250], sure[35:55, 20:60] = 0.99, 0.55, 0.95  # a band, and a blob
    photo, classes = (
        core.Photo(np.zeros((60, 400), np.uint8)),
        (core.Class(0, "a"), core.Class(1, "b")),
    )
    tiling = Tiling.of(photo, 100)
    canvas = RuledCanvas(tiling, read_rules("at most 1 b", classes))
    for tile in tiling.tiles:
        own = sure[tile.box[0] : tile.box[2], tile.box[1] : tile.box[3]]
        cells, scores = (
            core.Regions(np.arange(own.size).reshape(own.shape)),
            np.c_[1 - own.ravel(), own.ravel()],
        )
        scene = core.Scene(cells, scores, scores, None, tile.photo, classes)
        canvas.add(tile, core.create("painter", "flat").paint(scene, core.Labelling(scene.visual)))
    assert canvas.mask().decode().sum() == 4000 and len(tiling.tiles) > 4


def test_evaluate_counts_what_each_rule_changed(cli):
    name = demo().samples().classes[0].name
    write("rules.txt", f"at most 0 {name}")
    assert cli(*SMALL, "refiner=none", "rules=rules.txt", "out=run")[0] == 0
    metrics = read_json("run/metrics.json")
    assert metrics["changes_by_rule"] == {
        f"at most 0 {name}": len(read_csv("run/rule_changes.csv"))
    }
    assert metrics["refined"]["iou"][name] == 0 < metrics["visual"]["iou"][name]
    assert name not in {row["refined"] for row in read_csv("run/regions.csv")}
    assert metrics["changes_by_term"]["rules"]["broken"] == metrics["broken"] > 0
    assert metrics["refined"]["true_objects_found"] < metrics["visual"]["true_objects_found"]
    assert f"at most 0 {name}" in Path("run/report.html").read_text()


def test_check_writes_rules_to_edit_in_place_and_judges_them(cli):
    assert cli("check", *SMALL, "out=run")[0] == 0
    found = Path("run/rules.txt").read_text()
    assert re.search(r"\n\w+ never below \w+ +# support: \d+", found)
    name = demo().samples().classes[0].name
    edited = write("run/rules.txt", f"at most 0 {name}\n" + found.splitlines()[-1]).read_text()
    assert cli("check", *SMALL, "rules=run/rules.txt", "out=run")[0] == 0
    broken, kept = read_json("run/check.json")["rules"]
    assert len(broken["broken_in"]) == broken["photos"] > 0 and not kept["broken_in"]
    assert Path("run/rules.txt").read_text() == edited
    assert cli("check", *SMALL, f"rules={write('typo.txt', 'at mots 1 sky')}", "out=new")[0] == 1
    assert "line 1" in read_json("new/check.json")["problems"][0]["message"]


@pytest.mark.parametrize("refiner", ["ga", "bip", "ebm"])
def test_the_papers_refiners_take_the_objects_of_fine_cells(cli, refiner):
    status, printed = cli("train", *SMALL, *CELLS, "preset=paper", f"refiner={refiner}", "out=run")
    assert status == 0 and "labels the objects" in printed
    scene, labelling = core.load("run/model.regionwise").label(demo().samples()[0].photo)
    assert len(labelling.labels) == len(scene.regions) > core.FINE_CELLS


def test_objects_split_where_the_classifier_is_torn():
    cells = core.create("segmenter", "grid", cells=20).segment(
        core.Photo(np.zeros((40, 40), np.uint8))
    )
    scores = np.tile(np.float32([1, 0, 0]), (20, 20, 1))
    scores[2:8, 2:8] = 0.6, 0, 0.4  # a torn patch
    scores[:, 14], scores[:, 15:] = (0.6, 0.4, 0), (0, 1, 0)  # a boundary, which is always torn
    objects = core.Objects.of(cells, scores.reshape(-1, 3))
    scene = objects.scene(
        core.Scene(
            cells,
            scores.reshape(-1, 3),
            scores.reshape(-1, 3),
            core.create("relations", "local").relate(cells),
        )
    )
    assert scene.regions.areas.tolist() == [4 * (300 - 36), 400, 144]
    assert scene.regions.enclosers.tolist() == [-1, -1, 0]
    assert scene.regions.compactness[1:] == pytest.approx([0.64, 1])
    assert scene.features[2] == pytest.approx([0.6, 0, 0.4])
    assert scene.relations.degrees[2, core.DIRECTIONS.index("right")] > 0.5
    labelling = objects.spread(core.Labelling([0, 1, 2]), scores.reshape(-1, 3))
    assert np.bincount(labelling.labels).tolist() == [264, 100, 36]
    assert np.array_equal(labelling.probabilities.argmax(axis=1), labelling.labels)


def test_false_and_found_objects_are_counted():
    truth = np.array([[0, 0, 0, 0, 0, -1], [0, 1, 0, 1, 0, -1], [0, 0, 0, 0, 0, -1]])
    labels = np.array([[2, 0, 0, 0, 0, 1], [0, 0, 0, 1, 0, 0], [0, 2, 1, 0, 0, 0]])
    scores = core.MaskScores.of(core.Runs.encode(truth), core.Runs.encode(labels), 3).metrics("abc")
    assert [scores[key] for key in core.OBJECTS] == [2, 2, 3]
