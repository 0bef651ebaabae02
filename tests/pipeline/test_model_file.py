import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import core
from helpers import REPOSITORY, demo

STORED = REPOSITORY / "tests/stored"


@pytest.mark.parametrize("model", sorted(file.name for file in STORED.glob("format1_*.regionwise")))
def test_models_of_format_1_still_open_and_agree(request, model):
    """Never regenerate these files: a change that breaks one needs a migration."""
    if "dinov2" in model:
        request.getfixturevalue("backbone")
    scores = np.load(STORED / "scores.npy") if "given" in model else None
    mask = core.load(STORED / model).predict(STORED / "photo.png", scores=scores)
    assert (mask == np.asarray(Image.open((STORED / model).with_suffix(".png")))).mean() > 0.97
    core.load(STORED / model).save("again")
    assert np.array_equal(core.load("again").predict(STORED / "photo.png", scores=scores), mask)


def test_studies_of_format_1_still_open():
    study = core.Comparison.combine([STORED / "study_format1.regionwise"])
    assert [row[2] for row in core.results_table(study).rows] == ["ga", "ebm"]
    assert all(table.rows for table in core.study_tables(study))
    study.save(Path())
    again = core.Comparison.combine([Path()])
    assert core.results_table(again).text() == core.results_table(study).text()


@pytest.fixture
def model():
    return Path(shutil.copy(STORED / "format1_mpeg7_svm_ga.regionwise", "model.regionwise"))


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    content = json.loads(members["model.json"])
    change(content)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (members | {"model.json": json.dumps(content)}).items():
            archive.writestr(name, data)


def test_a_saved_pipeline_predicts_the_same_from_plain_data():
    pipeline, photo = core.Pipeline(refiner="crf").fit(demo()), demo(1, seed=5).samples()[0].photo
    pipeline.save("model.regionwise")
    assert np.array_equal(
        core.load("model.regionwise").predict(photo.pixels), pipeline.predict(photo)
    )
    with zipfile.ZipFile("model.regionwise") as archive:
        assert {Path(name).suffix for name in archive.namelist()} == {".json", ".npy"}


def test_an_unfitted_pipeline_says_so():
    with pytest.raises(core.ModelError, match="not fitted"):
        core.Pipeline().save("model.regionwise")


def test_a_truncated_file_is_named(model):
    model.write_bytes(model.read_bytes()[:-100])
    with pytest.raises(core.ModelError, match=r"model\.regionwise is truncated"):
        core.load(model)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda model: model.update(format_version=99), "Upgrade regionwise"),
        (
            lambda model: model["components"]["refiner"].update(
                name="theirs", package="their-pack"
            ),
            "refiner=theirs.*their-pack",
        ),
        (
            lambda model: model["components"]["refiner"]["fields"]["networks"].update(
                {"class": "this:Zen"}
            ),
            "outside",
        ),
        (
            lambda model: model["components"]["refiner"]["fields"]["networks"].update(
                {"class": "core:load"}
            ),
            "not an attrs",
        ),
        (lambda model: model.pop("classes"), "damaged"),
        (lambda model: model["classes"].pop(), "damaged"),
        (lambda model: model["classes"][0].update(id=-4), "outside 0 to 65535"),
        (lambda model: model["classes"][0].update(id="sky"), "id must be int"),
        (lambda model: model["classes"][0].update(name="sea"), "2 classes have the name"),
        (lambda model: model["classes"][0].update(colour=[300, 0, 0]), "colour of 'sky'"),
        (lambda model: model.update(class_count=8), "added or removed"),
    ],
)
def test_a_file_that_cannot_be_trusted_says_why(model, change, cause):
    rewrite(model, change)
    with pytest.raises(core.ModelError, match=cause):
        core.load(model)


def test_a_model_past_the_size_limit_is_refused(model, monkeypatch):
    monkeypatch.setattr("core.io.archive.MAX_MODEL_BYTES", 1000)
    with pytest.raises(core.ModelError, match="past the limit"):
        core.load(model)
