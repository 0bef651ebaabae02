"""The model from Python: arrays in, masks and probabilities out."""

import subprocess
import sys

import attrs
import numpy as np
import pytest

import core
from helpers import demo, save


@pytest.fixture(scope="module")
def arrays():
    data = demo(16).samples()
    masks = [sample.truth.astype(np.uint8) for sample in data]
    return [sample.photo.pixels for sample in data], masks, [kind.name for kind in data.classes]


def test_arrays_paths_and_samples_give_one_model(arrays):
    images, masks, names = arrays
    holed = [np.where(np.arange(96) < 9, 255, mask) for mask in masks]
    truths = [np.where(mask == 255, -1, mask.astype(int)) for mask in holed]
    samples = core.Samples(list(map(core.Sample, images, truths)), names)
    expected = core.Pipeline().fit(samples).predict(images[0])
    files = [[save(f"{kind}/{n}.png", array) for n, array in enumerate(given)]
             for kind, given in (("images", images), ("masks", holed))]  # fmt: skip
    for given in ((images, holed), files):
        pipeline = core.Pipeline().fit(*given, classes=names)
        assert [kind.name for kind in pipeline.classes] == names
        assert np.array_equal(pipeline.predict(images[0]), expected)


def test_ids_may_have_gaps_and_need_no_names(arrays):
    images, masks, _ = arrays
    masks = [mask.astype(int) * 100 + 7 for mask in masks]
    predicted = core.Pipeline().fit(images, masks).predict(images[0])
    assert predicted.dtype == np.uint16 and (predicted == masks[0]).mean() > 0.8


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda masks: masks[1:], "16 images, but 15 masks"),
        (lambda masks: [mask + 1 for mask in masks], r"masks\[\d+\] holds 9"),
        (lambda masks: [mask / 7 for mask in masks], "whole numbers"),
        (lambda masks: [(mask > 0) * 255 for mask in masks], "only 0 and 255"),
        (lambda masks: [mask.T for mask in masks], "96x72"),
    ],
)
def test_bad_arrays_get_their_cause(arrays, change, cause):
    images, masks, names = arrays
    with pytest.raises(core.DataError, match=cause):
        core.Pipeline().fit(images, change(masks), classes=names)


@pytest.mark.parametrize("refiner", ["ga", "crf"])
def test_the_most_probable_class_is_the_one_in_the_mask(arrays, refiner):
    pipeline, changed = core.Pipeline(refiner=refiner).fit(*arrays), 0
    for sample in demo(8, seed=3).samples():
        probabilities = pipeline.predict_proba(sample.photo.pixels)
        assert probabilities.shape == (72, 96, 9)
        assert np.allclose(probabilities.sum(axis=2), 1, atol=1e-5)
        assert np.array_equal(probabilities.argmax(axis=2), pipeline.predict(sample.photo.pixels))
        scene, labelling = pipeline.label(sample.photo)
        changed += (scene.visual != labelling.labels).sum()
    assert changed or refiner == "crf"


def test_scores_go_in_beside_the_image(arrays):
    images, masks, names = arrays
    logits = [4 * np.eye(9)[mask] - 2 for mask in masks]
    pipeline = core.Pipeline(preset="given", segmenter={"cells": 48}, refiner="none")
    pipeline.fit(images, masks, names, scores=logits)
    assert (pipeline.predict(images[0], scores=logits[1]) == masks[1]).mean() > 0.93
    with pytest.raises(core.ConfigError, match="scores"):
        pipeline.predict(images[0])


@attrs.define
class BrightIsSky:
    def fit(self, context, tuning):
        for scene in (context[0], tuning[0]):
            assert scene.photo.shape == scene.pixel_truth.shape and "sky" in scene.class_names
        return self

    def refine(self, scene):
        rows, columns = scene.regions.centroids.astype(int).T
        bright = scene.photo.pixels[rows, columns, 2] > 128
        names = scene.class_names
        return core.Labelling(np.where(bright, names.index("sky"), names.index("cow")))


def test_a_refiner_sees_the_photo_and_the_class_names(arrays):
    pipeline = core.Pipeline(refiner=BrightIsSky()).fit(*arrays)
    assert [pipeline.predict(np.full((9, 9, 3), value, np.uint8))[0, 0] for value in (250, 9)] == [
        0,
        8,
    ]


@attrs.define
class LeftHalfOnly:
    """Paints below the size of a region: the right half gets the commonest class in training."""

    commonest: int = core.learned()

    def fit(self, context, tuning, refiner):
        assert refiner.refine(tuning[0]).labels.shape == tuning[0].truth.shape
        pixels = np.concatenate([scene.pixel_truth.ravel() for scene in context])
        self.commonest = int(np.bincount(pixels).argmax())

    def paint(self, scene, labelling):
        labels = scene.regions.paint(labelling.labels)
        labels[:, labels.shape[1] // 2 :] = self.commonest
        return core.Prediction(scene, labelling, labels)


def test_the_painters_mask_is_what_is_scored_on_both_sides():
    result = core.evaluate(core.Pipeline(painter=LeftHalfOnly(), refiner="none"), demo())
    right = [
        result.model.predict(sample.photo).mask == sample.truth for sample in result.split.test
    ]
    assert result.refined["pixel_accuracy"] == pytest.approx(np.mean(right))
    assert result.visual == result.refined
    assert np.mean(right) < core.evaluate(core.Pipeline(), demo()).visual["pixel_accuracy"] - 0.1


def test_refit_false_is_obeyed():
    def support(**options):
        pipeline = core.Pipeline(refiner="none", **options).fit(demo())
        return len(pipeline.model.classifier.component.vectors)

    assert support(refit=False) < support() == support(refit=True)


def test_checking_again_adds_the_attachments():
    checked = core.check(demo(3))
    for sample in checked.samples:
        save(f"scores/{sample.photo.id}.png", sample.truth.astype(np.uint8))
    again = core.check(checked, {"scores": "scores"})
    assert all("scores" in sample.photo.attachments for sample in again.samples)


@attrs.define
class Uneven:
    """Single pixels for most photos, and four large bands for one."""

    coarse: str

    def segment(self, photo):
        rows, columns = np.indices(photo.shape)
        fine = rows // 3 * 100 + columns // 3
        return core.Regions.renumbered(rows // 18 if photo.id == self.coarse else fine)


@pytest.mark.parametrize("coarse", ["scene_0002", "another"])
def test_dinov2_gives_one_kind_of_features_for_every_photo(backbone, coarse):
    choices = {"features": {"side": 112}, "classifier": {"steps": (20, 20), "hidden": 16}}
    pipeline = core.Pipeline(preset="fast", segmenter=Uneven(coarse), **choices).fit(demo(12))
    pixels = demo(1).samples()[0].photo.pixels
    scenes = [pipeline.label(core.Photo(pixels, name))[0] for name in (coarse, "fine")]
    assert [len(scene.regions) for scene in scenes] == [4, 768]
    assert type(scenes[0].features) is type(scenes[1].features)
    assert isinstance(scenes[0].features, core.TokenFeatures) == (coarse == "another")
    pooled = core.create("features", "dinov2", side=112, layers=[3, 8, 12], precision="int8")
    expected = pooled.extract(scenes[0].photo, scenes[0].regions).clip(-15, 15)
    assert np.allclose(np.asarray(scenes[0].features).clip(-15, 15), expected, atol=0.07)


def test_no_plugin_changes_opencvs_threads(backbone):
    script = (
        "import cv2; cv2.setNumThreads(3)\n"
        "import regionwise_dinov2.backbone, regionwise_kmcc.appearance\n"
        "import regionwise_sift.descriptors\n"
        "assert cv2.getNumThreads() == 3"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@attrs.frozen
class Careless:
    def fit(self, context, tuning):
        return self

    def refine(self, scene):
        return scene.no_such_thing


def test_an_error_points_at_the_plugins_own_line():
    line = Careless.refine.__code__.co_firstlineno + 1
    with pytest.raises(core.PluginError, match=rf"test_model\.py, line {line}\)"):
        core.evaluate(core.Pipeline(refiner=Careless()), demo())


@pytest.mark.parametrize(
    "declared", [{"requirements": core.Requirements(max_regions=2)}, {"max_regions": 2}]
)
def test_a_requirement_is_checked_before_training(declared):
    refiner = type("Limited", (Careless,), declared)()
    with pytest.raises(core.ConfigError, match="handles up to 2 regions"):
        core.evaluate(core.Pipeline(refiner=refiner), demo())


def test_fit_takes_the_usual_spellings_of_lists_and_classes(arrays):
    images, masks, names = arrays
    pipeline = core.Pipeline(segmenter="slic", classifier="rf", refiner="none")
    by_text = {str(number): name for number, name in enumerate(names)}
    classes = pipeline.fit(
        iter(images[:3]), (mask[..., None] for mask in masks[:3]), by_text
    ).classes
    assert [kind.name for kind in classes] == names
    assert pipeline.fit(images[:3], masks[:3], classes).classes == classes
    with pytest.raises(core.DataError, match="ids to names"):
        pipeline.fit(images, masks, {"sky": 0})
    with pytest.raises(core.DataError, match="not one path"):
        pipeline.fit("images", "masks")
