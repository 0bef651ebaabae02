"""`evaluate model=` and `evaluate predictions=`, and the keys of each task."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import core
from helpers import REPOSITORY, SMALL, demo, read_csv, read_json, save, write

DATA = ["dataset=folder", "dataset.root=set"]
MODEL = "model=run/model.regionwise"
SAMPLES = demo(16).samples()
NAMES = [kind.name for kind in SAMPLES.classes]


def export(root, ids=range(9), names=NAMES, parts=True):
    for index, sample in enumerate(SAMPLES):
        part = f"{root}/{'test' if index >= 10 else 'train'}" if parts else root
        save(f"{part}/images/{sample.photo.id}.png", sample.photo.pixels)
        save(f"{part}/masks/{sample.photo.id}.png", np.array(ids, np.uint8)[sample.truth])
    if names:
        write(f"{root}/classes.txt", "".join(f"{n},{name}\n" for n, name in zip(ids, names)))


@pytest.fixture
def trained(cli):
    export("set")
    status, text = cli("train", "preset=paper", *DATA, "out=run")
    assert status == 0 and "10 of the 16 images" in text and "its own" in text
    return read_json("run/metrics.json")


def scored(cli, *words):
    status, text = cli("evaluate", *words, "out=scored")
    assert status == 0 and "warning" not in text, text
    return read_json("scored/metrics.json"), text


def test_a_model_and_its_masks_score_what_training_reported(cli, trained):
    metrics, text = scored(cli, MODEL, *DATA)
    assert (metrics["visual"], metrics["refined"]) == (trained["visual"], trained["refined"])
    assert text.index("mIoU") < text.index("region accuracy") and "IoU of sky" in text
    assert "training photos" not in text
    assert metrics["refined"]["miou"] == pytest.approx(
        np.mean([*metrics["refined"]["iou"].values()])
    )
    assert "Gallery" in Path("scored/report.html").read_text()
    for folder in ("run", "run/predictions"):
        masks = scored(cli, f"predictions={folder}", *DATA)[0]["refined"]
        assert masks | {"region_accuracy": 0} == trained["refined"] | {"region_accuracy": 0}
    assert "These masks score" in Path("scored/report.html").read_text()


@pytest.mark.parametrize("source", [MODEL, "predictions=run/predictions"])
@pytest.mark.parametrize(
    ("ids", "names", "how"),
    [(range(18, 0, -2), [name.upper() for name in NAMES], "name"), (range(9), None, "id")],
)
def test_classes_match_by_name_or_else_by_id(cli, trained, source, ids, names, how):
    export("other", ids, names)
    metrics, text = scored(cli, source, "dataset=folder", "dataset.root=other")
    assert metrics["refined"]["iou"] == trained["refined"]["iou"]
    assert f"matched by {how}" in text


def test_classes_on_one_side_only_are_named_and_score_zero(cli, trained):
    metrics, text = scored(cli, MODEL, *DATA, "dataset.rename={sky:heaven}")
    assert metrics["refined"]["iou"]["heaven"] == metrics["refined"]["iou"]["sky"] == 0
    assert "never right: heaven" in text and "always wrong: sky" in text
    export("other", names=list("abcdefghi"))
    status, text = cli("evaluate", MODEL, "dataset=folder", "dataset.root=other")
    assert status == 1 and "No class" in text


def test_a_set_without_parts_is_scored_whole_and_training_photos_are_counted(cli, trained):
    export("flat", parts=False)
    metrics, text = scored(cli, MODEL, "dataset=folder", "dataset.root=flat")
    assert metrics["images"]["test"] == 16
    assert "10 of the 16 test photos" in text and "10 of the 16" in " ".join(metrics["notes"])
    old = REPOSITORY / "tests/stored/format1_mpeg7_svm_ga.regionwise"
    assert "does not record" in scored(cli, f"model={old}", *SMALL)[1]


def test_the_truth_scores_one_as_ids_colours_or_arrays(cli):
    export("set")
    colours = core.colour_table(core.create("dataset", "folder", root="set").samples().classes)
    for sample in SAMPLES[10:]:
        save(f"colours/{sample.photo.id}.png", colours[sample.truth])
        np.save(write(f"arrays/{sample.photo.id}.npy", b""), sample.truth.repeat(2, 0).repeat(2, 1))
    for folder in ("set/test/masks", "colours", "arrays"):
        metrics, text = scored(cli, f"predictions={folder}", *DATA)
        assert metrics["refined"]["miou"] == metrics["refined"]["boundary_iou"] == 1
    assert "6 masks were resized" in text


@pytest.mark.parametrize(("true", "predicted"), [(1, 255), (255, 1)])
def test_a_two_class_mask_may_mark_its_class_either_way(cli, true, predicted):
    export("set", [0] + [true] * 8, None)
    export("other", [0] + [predicted] * 8, None)
    assert scored(cli, "predictions=other/test/masks", *DATA)[0]["refined"]["miou"] == 1


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (Path.unlink, "no mask for 1 of the 6 test photos"),
        (lambda file: write(file, b"broken"), "not an image"),
        (lambda file: save(file, np.zeros((96, 72), np.uint8)), "does not fit"),
        (lambda file: save(file, np.full((72, 96), 77, np.uint8)), "such as 77"),
    ],
)
def test_a_bad_mask_is_an_error_that_names_it(cli, spoil, cause):
    export("set")
    spoil(Path(shutil.copytree("set/test/masks", "masks"), "scene_0012.png"))
    status, text = cli("evaluate", "predictions=masks", *DATA)
    assert status == 1 and cause in text and "scene_0012" in text


def test_train_says_what_the_model_learned_from(cli):
    text = cli("train", "preset=paper", *SMALL, "train_images=8", "refit=false")[1]
    assert "8 of the 24 images" in text and "first training set alone" in text and "trial" in text


def test_a_sweep_leads_with_miou_except_for_the_paper(cli, trained):
    write("conf/preset/mine.yaml", "refiner: ebm")
    text = cli("-m", "--config-dir", "conf", "preset=mine", "seed=0,1", *SMALL, "out=sweep")[1]
    assert "refined mIoU" in text and "\nsky" in text
    row = read_csv("sweep/summary.csv")[0]
    assert next(column for column in row if column.startswith("refined")) == "refined_miou"
    assert float(row["iou_sky"]) == read_json("sweep/0/metrics.json")["refined"]["iou"]["sky"]
    assert "mIoU" not in cli("-m", "seed=0,1", *SMALL)[1]
    shutil.copy("run/model.regionwise", "copy")
    assert cli("-m", f"{MODEL},copy", *DATA, "out=sweep")[0] == 0
    scores = [float(row["refined_miou"]) for row in read_csv("sweep/summary.csv")]
    assert scores == [trained["refined"]["miou"]] * 2


@pytest.mark.parametrize(
    ("words", "taker"),
    [
        ("evaluate input=photos", "predict"),
        ("evaluate +experiment=paper_table", "study"),
        ("evaluate model=file preset=fast", "train"),
        ("evaluate model=file refiner.steps=1", "train"),
        ("evaluate model=file predictions=masks", "evaluate predictions="),
        ("-m repeats=1,2", "study"),
        ("train model=file", "predict"),
        ("check train_images=5", "train"),
        ("check features=sift", "evaluate"),
        ("study table=true", "predict"),
        ("study combine=[a,b] dataset=msrc", "check"),
        ("predict model=file input=photos dataset.root=set", "evaluate"),
    ],
)
def test_a_key_of_another_task_is_refused_with_that_task(cli, words, taker):
    status, text = cli(*words.split())
    assert status == 1 and taker in text.partition("for:")[2]


def test_a_bad_list_of_the_masks_classes_is_named(cli):
    export("set")
    write("set/test/masks/classes.json", [{"id": -1, "name": "sky"}])
    status, text = cli("evaluate", "predictions=set/test/masks", *DATA)
    assert status == 1 and "classes.json" in text


def test_two_unnamed_classes_match_whether_the_second_is_1_or_255(cli):
    for index, sample in enumerate(SAMPLES[:3]):
        marked = (sample.truth == sample.truth[0, 0]).astype(np.uint8)
        save(f"set/images/{index}.png", sample.photo.pixels)
        save(f"set/masks/{index}.png", marked * 255)
        save(f"run/predictions/{index}.png", marked)
    write("run/classes.json", [{"id": 0, "name": "0"}, {"id": 1, "name": "1"}])
    assert scored(cli, "predictions=run", *DATA)[0]["refined"]["miou"] == 1
    assert "predictions: none is not a folder" in cli("evaluate", "predictions=none", *DATA)[1]
