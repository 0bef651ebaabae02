"""`predict` keeps what is done, and does only what is missing or outdated."""

import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import core
from core.io.output_folder import OutputFolder
from helpers import PROGRAM, REPOSITORY, demo, read_csv, read_json, save, write

STORED = REPOSITORY / "tests/stored"
MODEL = STORED / "format1_mpeg7_svm_ga.regionwise"
PREDICT = ["predict", f"model={MODEL}", "input=photos", "out=labels"]
PHOTOS = [sample.photo.pixels for sample in demo(8).samples()]


@pytest.fixture(autouse=True)
def labelled(monkeypatch, in_own_folder):
    """Eight photos, and the ids of those that a model is asked about."""
    for index, pixels in enumerate(PHOTOS):
        save(f"photos/{index}.png", pixels)
    asked, predict = [], core.Model.predict
    monkeypatch.setattr(
        core.Model, "predict", lambda model, photo: asked.append(photo.id) or predict(model, photo)
    )
    return asked


def masks(out="labels"):
    return {file.stem: file.read_bytes() for file in Path(out, "predictions").glob("*.png")}


def test_only_what_is_missing_or_outdated_is_done(cli, labelled):
    cli(*PREDICT, "overlays=false", "table=true")
    Path("labels/predictions/1.png").unlink()
    save("photos/2.png", PHOTOS[0])
    save("photos/new.png", PHOTOS[1])
    labelled.clear()
    assert cli(*PREDICT, "table=true", "coco=true")[0] == 0
    assert sorted(labelled) == ["1", "2", "new"]
    cli(*PREDICT[:3], "out=fresh", "table=true", "coco=true")
    assert masks() == masks("fresh")
    for name in ("regions.csv", "coco.json", "overlays/3.jpg", "classes.json"):
        assert Path("labels", name).read_bytes() == Path("fresh", name).read_bytes()
    assert "9 of them were already done" in cli(*PREDICT)[1]


def test_other_photos_masks_stay_unless_the_model_changes(cli):
    cli(*PREDICT)
    cli(*PREDICT[:2], "input=photos/0.png", "out=labels")
    assert len(masks()) == 8
    other = f"model={STORED / 'format1_mpeg7_logitboost_ebm.regionwise'}"
    assert "already" not in cli("predict", other, "input=photos/0.png", "out=labels")[1]
    assert list(masks()) == ["0"] and len(list(Path("labels/overlays").iterdir())) == 1


@pytest.mark.parametrize("fault", [KeyboardInterrupt, OSError])
def test_a_fault_loses_no_mask_of_this_run_or_the_last(cli, monkeypatch, labelled, fault):
    cli(*PREDICT)
    for index in (1, 2):
        save(f"photos/{index}.png", PHOTOS[0])
    place = OutputFolder.place

    def failing(folder, name, data):
        if name == "predictions/2.png":
            raise fault("no space")
        return place(folder, name, data)

    with monkeypatch.context() as patch:
        patch.setattr(OutputFolder, "place", failing)
        patch.setattr("core.cli.main._exit_now", lambda status: None)
        assert cli(*PREDICT)[0] == 1
    assert len(masks()) == 8 and masks()["1"] == masks()["0"] != masks()["2"]
    labelled.clear()
    assert cli(*PREDICT)[0] == 0
    assert labelled == ["2"] and masks()["2"] == masks()["0"]


@pytest.mark.parametrize("stop", ["SIGTERM", "SIGKILL"])
def test_a_killed_run_keeps_its_masks(cli, monkeypatch, labelled, stop):
    for index in range(8, 200):
        shutil.copy(f"photos/{index % 8}.png", f"photos/{index}.png")
    Path("scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("scratch").absolute()))
    with subprocess.Popen([*PROGRAM, *PREDICT], stderr=subprocess.DEVNULL) as run:
        while len(masks()) < 10 and run.poll() is None:
            time.sleep(0.01)
        run.send_signal(getattr(signal, stop))
    done = len(masks())
    assert 10 <= done < 200 and read_json("labels/classes.json")
    if stop == "SIGTERM":
        assert not [*Path("scratch").iterdir(), *Path("labels").rglob("*partial*")]
    assert cli(*PREDICT)[0] == 0
    assert len(masks()) == 200 and len(labelled) <= 200 - done + 1


def test_sigterm_leaves_no_temporary_file(monkeypatch):
    Path("scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("scratch").absolute()))
    with subprocess.Popen([*PROGRAM, "cache=null", "out=run"], stderr=subprocess.DEVNULL) as run:
        while len(list(Path("scratch").glob("*/*/*/*"))) < 100 and run.poll() is None:
            time.sleep(0.01)
        run.terminate()
    assert run.returncode == 130
    assert not list(Path("scratch").iterdir()) and not Path("run").exists()


def test_every_photo_gets_a_mask_of_its_own(cli):
    names = ["a.png", "a.bmp", "a.png.bmp", "a.png.bmp.png", "s_001.png"]
    for name, pixels in zip(names, PHOTOS):
        save(f"alike/{name}", pixels)
    save("alike/s.tif", PHOTOS[5], save_all=True, append_images=[Image.fromarray(PHOTOS[6])])
    assert cli(*PREDICT[:2], "input=alike", "out=labels", "table=true")[0] == 0
    assert len(masks()) == len({row["image"] for row in read_csv("labels/regions.csv")}) == 7
    expected = {core.load(MODEL).predict(pixels).tobytes() for pixels in PHOTOS[:7]}
    found = (np.asarray(Image.open(file)) for file in Path("labels/predictions").iterdir())
    assert {mask.tobytes() for mask in found} == expected


def test_a_file_of_the_users_stops_only_its_own_photo(cli):
    mine = write("labels/predictions/3.png", "mine")
    status, text = cli(*PREDICT)
    assert status == 1 and "7 of 8" in text and mine.read_text() == "mine"


def test_links_that_loop_are_passed_over(cli):
    Path("photos/up").symlink_to("..")
    Path("photos/itself").symlink_to("itself")
    Path("photos/self.png").symlink_to("self.png")
    for _ in range(2):
        text = cli(*PREDICT)[1]
        assert "8 of 9" in text and "self.png" in text
    for words in (["input=photos/itself", "out=other"], ["input=photos", "out=photos/itself"]):
        assert cli(*PREDICT[:2], *words)[0] == 1
    assert cli("check", "dataset=folder", "dataset.root=photos/itself")[0] == 1


def test_a_folder_that_the_first_release_filled_is_reused(cli):
    files = {
        name: ["a670144744d3f6d53a686716cdbf0f6466ecc4e2"]
        for name in ("classes.json", "predictions/0.png")
    }
    for name in files:
        write(f"labels/{name}", "old")
    write("labels/.regionwise.json", {"task": "predict", "files": files})
    assert cli(*PREDICT)[0] == 0 and len(masks()) == 8 and masks()["0"] != b"old"
