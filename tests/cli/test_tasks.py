import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

import core
from helpers import SMALL, export_demo, read_csv, read_json, save, write


def test_evaluate_prints_a_table_and_writes_its_files(cli):
    status, text = cli("refiner=bip", "features=mpeg7", "out=run", *SMALL)
    assert status == 0
    assert "generated" in text and "Proven optimal: 12 of 12" in text
    metrics, rows = read_json("run/metrics.json"), read_csv("run/regions.csv")
    assert list(rows[0]) == ["image", "region", "area", "truth", "visual", "refined", "score"]
    assert re.fullmatch(r"[01]\.\d{4}", rows[0]["score"])
    for side in ("visual", "refined"):
        right = [row[side] == row["truth"] for row in rows if row["truth"]]
        assert metrics[side]["region_accuracy"] == pytest.approx(np.mean(right))
    assert metrics["gain"] == pytest.approx(
        metrics["refined"]["region_accuracy"] - metrics["visual"]["region_accuracy"]
    )
    assert {"segmenter", "features", "refiner"} <= metrics["seconds"].keys()
    assert metrics["config"]["refiner"]["solver"] == "auto"
    mask = Image.open(f"run/predictions/{rows[0]['image']}.png")
    assert (mask.mode, mask.size) == ("P", (96, 72))
    assert read_json("run/classes.json")[0] == {"id": 0, "name": "sky", "colour": [135, 200, 250]}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("refiner=bipp", "Did you mean 'bip'"),
        ("refiner.popultion=3", "Did you mean 'population'"),
        ("refiner.population=many", "refiner.population must be int"),
        ("refiner.population=1", "population"),
        ("refinr=ga", "Did you mean 'refiner'"),
        ("evalute", "Did you mean 'evaluate'"),
        ("preset=quick", "quick"),
        ("split=random", "split must be"),
        ("-m refiner=glob(zz*)", "matches nothing"),
        ("jobs=0", "jobs"),
        ("seed=[", "seed"),
        ("refiner=ga,bip", "multirun"),
        ("dataset=msrc dataset.root=nowhere", "nowhere does not exist"),
        ("dataset=folder", "dataset.root"),
        ("classifier=given", "needs features=given"),
        ("features=given", "attachments.scores"),
        ("segmenter=grid features=sift relations=local", "Use fewer regions"),
        ("predict", "model=FILE"),
        ("predict model=missing input=.", "holds no image"),
        ("--frobnicate", "--help"),
    ],
)
def test_a_mistake_gets_a_short_message(cli, words, cause):
    status, text = cli(*words.split(), "out=run")
    assert status == 1
    assert cause in text
    assert len(text.splitlines()) < 12
    assert not Path("run").exists()


@pytest.mark.parametrize(
    "name", ["Fotos_Köln", "set (1)", "a,b [2]", "2024_01", "007", "it's ${x}", "a=b\\"]
)
def test_paths_work_as_typed(cli, name):
    export_demo(name, 3)
    assert cli("check", "dataset=folder", f"dataset.root={name}", f"out={name}/out")[0] == 0
    assert read_json(f"{name}/out/check.json")["images"] == 3


def test_a_users_key_overrides_the_preset(cli):
    text = cli("train", "features.side=280", "classifier=svm", "--cfg", "job")[1]
    assert all(
        setting in text
        for setting in ("side: 280", "precision: int8", "_name_: svm", "_name_: grid")
    )
    assert "int8" not in cli("train", "features=sift", "--cfg", "job")[1].split("features:")[-1]
    assert "_name_: msrc" in cli("study", "+experiment=paper_table", "--cfg", "job")[1]


def test_check_lists_everything_and_evaluate_stops_on_the_same(cli):
    export_demo("set", 6)
    write("set/images/scene_0001.png", b"broken")
    save("set/masks/scene_0002.png", np.zeros((5, 5), np.uint8))
    Path("set/masks/scene_0003.png").unlink()
    for task in ("check", "evaluate"):
        status, text = cli(
            task,
            "dataset=folder",
            "dataset.root=set",
            "dataset.rename={sea:Großes Meer}",
            "out=run",
        )
        assert status == 1
        assert all(f"scene_000{number}.png" in text for number in (1, 2, 3))
    summary = read_json("run/check.json")
    assert summary["images"] == 3
    assert "Großes Meer" in summary["classes"]
    assert sum(summary["classes"].values()) + summary["void_pixels"] == 3 * 96 * 72
    assert "data:image/jpeg" in Path("run/report.html").read_text()
    assert cli("check", "dataset=folder", "dataset.root=nowhere", "out=run")[0] == 1
    assert "nowhere" in read_json("run/check.json")["problems"][0]["message"]


def test_each_file_is_decoded_once(cli, monkeypatch):
    from PIL import PngImagePlugin

    export_demo("set")
    decoded, prepare = [], PngImagePlugin.PngImageFile.load_prepare
    monkeypatch.setattr(
        PngImagePlugin.PngImageFile,
        "load_prepare",
        lambda image: decoded.append(image.filename) or prepare(image),
    )
    assert cli("dataset=folder", "dataset.root=set", "cache=null")[0] == 0
    assert len(decoded) == len(set(decoded)) == 32


@pytest.fixture
def trained(cli):
    """A model whose class ids pass 255, and one of whose names a spreadsheet would run."""
    for sample in export_demo("set"):
        save(f"set/masks/{sample.photo.id}.png", (sample.truth * 100 + 7).astype(np.uint16))
    write(
        "set/classes.txt",
        "".join(f"{100 * k + 7},{'=1+1' if k == 0 else f'class {k}'}\n" for k in range(9)),
    )
    status, text = cli("train", "preset=paper", "dataset=folder", "dataset.root=set", "out=run")
    assert status == 0 and "held-out" in text
    return "model=run/model.regionwise"


def test_predict_labels_a_tree_and_survives_a_bad_photo(cli, trained):
    pixels = core.read_photo(Path("set/images/scene_0000.png"))
    for name in ("a.png", "a.bmp", "deep/er/b.1.PNG"):
        save(f"photos/{name}", pixels)
    write("photos/bad.jpg", b"broken")
    status, text = cli("predict", trained, "input=photos", "out=labels", "table=true", "coco=true")
    assert status == 1 and "bad.jpg" in text

    expected = core.load("run/model.regionwise").predict(pixels)
    assert set(np.unique(expected) % 100) == {7}
    for name in ("a.png", "a.bmp", "deep/er/b.1"):
        assert np.array_equal(Image.open(f"labels/predictions/{name}.png"), expected)
        assert Path(f"labels/overlays/{name}.jpg").exists()
    assert "'=1+1" in {row["refined"] for row in read_csv("labels/regions.csv")}
    coco = COCO("labels/coco.json")
    assert np.array_equal(
        sum(
            coco.annToMask(found).astype(int) * found["category_id"] for found in coco.imgToAnns[1]
        ),
        expected,
    )


def test_predict_never_replaces_its_inputs_or_a_model(cli, trained):
    for _ in range(2):  # the second run must not take the first one's pictures for photos
        assert "16 of 16" in cli("predict", trained, "input=set/images", "out=set/images")[1]
    assert (
        "replace its input"
        in cli("predict", trained, "input=set/images/overlays", "out=set/images")[1]
    )
    assert "holds a trained model" in cli("predict", trained, "input=set/images", "out=run")[1]
    shutil.copytree("set/images/overlays", "mine/overlays")
    before = Path("mine/overlays/scene_0000.jpg").read_bytes()
    assert cli("predict", trained, "input=mine/overlays", "out=mine")[0] == 1
    assert Path("mine/overlays/scene_0000.jpg").read_bytes() == before


def test_the_default_training_learns_fine_cells(cli, backbone):
    options = ["features.side=168", "segmenter.cells=48", "classifier.steps=[60,60]", "mirror=true"]
    assert cli("train", *SMALL, *options, "out=run")[0] == 0
    assert read_json("run/metrics.json")["refined"]["pixel_accuracy"] > 0.9
    assert not Path("run/regions.csv").exists()
    model = core.load("run/model.regionwise")
    for shape in [(1, 1), (9, 400), (333, 222)]:
        assert model.predict(np.zeros((*shape, 3), np.uint8)).shape == shape


def test_reusing_out_neither_mixes_runs_nor_removes_a_users_file(cli):
    cli(*SMALL, "out=run")
    mine = [write("run/notes.txt", "mine"), write("run/predictions/mine.png", "mine")]
    assert cli(*SMALL, "seed=1", "out=run")[0] == 0
    images = {row["image"] for row in read_csv("run/regions.csv")}
    assert {file.stem for file in Path("run/predictions").iterdir()} == images | {"mine"}
    mine.append(write("run/report.html", "mine"))
    assert "report.html" in cli(*SMALL, "out=run")[1]
    assert [file.read_text() for file in mine] == ["mine"] * 3


def test_default_folders_differ(cli):
    for _ in range(2):
        cli("check", "dataset.count=2")
    assert len(list(Path("outputs").glob("*/check.json"))) == 2


def test_class_names_may_hold_any_letter(cli):
    export_demo("set", 3)
    write("set/classes.txt", "Straße\nno\nGroßes Meer\nÖl\ne\nf\ng\nh\ni")
    words = [
        "dataset.rename={Straße:road,no:yes}",
        "dataset.ignore=[Großes Meer, e]",
        "dataset.void=Öl",
    ]
    assert cli("check", "dataset=folder", "dataset.root=set", *words, "out=run")[0] == 0
    assert list(read_json("run/check.json")["classes"]) == ["road", "yes", "f", "g", "h", "i"]
