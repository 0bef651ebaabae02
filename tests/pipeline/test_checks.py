"""What a check says about a set as a whole, and which labels count."""

import attrs
import numpy as np
import pytest

import core
from core.pipeline.splits import make_split
from helpers import demo, export_demo, read_json, write

SCENES = demo(16).samples()


def changed(**fields):
    items = [
        attrs.evolve(sample, **{key: value(index, sample) for key, value in fields.items()})
        for index, sample in enumerate(SCENES)
    ]
    return core.Samples(items, SCENES.classes)


@pytest.mark.parametrize(
    ("label", "cause"), [(-1, "Every pixel is void"), (2, "one class, 'sand'")]
)
def test_under_two_classes_is_an_error(label, cause):
    with pytest.raises(core.DataError, match=cause):
        core.evaluate(core.Pipeline(), changed(truth=lambda *_: np.full((72, 96), label)))


def test_a_mask_of_the_photos_aspect_is_resized_with_a_notice():
    checked = core.check(changed(truth=lambda _, sample: sample.truth.repeat(3, 0).repeat(3, 1)))
    assert sum(problem.kind == "mask of another size" for problem in checked.problems) == 16
    assert np.array_equal(checked.samples[3].truth, SCENES[3].truth)
    assert np.array_equal(checked.class_pixels, core.check(SCENES).class_pixels)


def test_a_cause_is_given_once_with_its_count(cli):
    export_demo("set")
    write("set/classes.txt", "sky\nsea")
    write("set/images/scene_0001.png", b"broken")
    for task in ("evaluate", "check"):
        status, text = cli(task, "dataset=folder", "dataset.root=set", "out=run")
        assert status == 1 and text.count("unknown id") == 1 and "15 more like this" in text
        assert "scene_0001.png: not an image" in text
    problems = read_json("run/check.json")["problems"]
    assert sorted(
        len(problem["others"]) for problem in problems if problem["severity"] == "error"
    ) == [0, 15]


@pytest.mark.parametrize("tested", ["test", "val"])
def test_a_group_across_the_sets_parts_is_reported_and_not_divided_again(tested):
    data = changed(
        part=lambda index, _: tested if index < 6 else "train",
        group=lambda index, _: str(index % 6 if index < 12 else index),
    )
    checked = core.check(data)
    assert sum(problem.kind == "near copies across splits" for problem in checked.problems) == 6
    for seed in range(9):
        split = make_split(checked.samples, "official", seed)
        assert split.tuning and all(int(sample.group) >= 12 for sample in split.tuning)
        assert len(split.training) == 10


def strokes(_, sample):
    """Every pixel of the classes 0 and 1, and lines of one pixel through the others."""
    return np.where((sample.truth < 2) | (np.arange(96) % 16 == 0), sample.truth, -1)


def test_thin_strokes_teach_their_class():
    data = changed(truth=strokes)
    images, truths = zip(*((sample.photo.pixels, sample.truth) for sample in SCENES))
    pipeline = core.Pipeline(refiner="none").fit(data)
    right = np.stack([pipeline.predict(image) for image in images]) == truths
    assert right[np.stack(truths) >= 2].mean() > 0.8


def test_the_papers_rule_names_what_it_loses_and_gives_way_to_scribbles():
    result = core.evaluate(core.Pipeline(), changed(truth=strokes))
    assert "not learned: sand" in result.notes[-1]
    thin = changed(truth=lambda _, sample: np.where(np.arange(96) % 16 == 0, sample.truth, -1))
    assert core.evaluate(core.Pipeline(), thin).visual["iou"]["sand"] > 0.5
