"""The painters, and `refine`, on generated shapes whose edges are known."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import core
from helpers import read_json, save, write
from regionwise_painters.draft import Draft
from regionwise_painters.evidence import WIDTH
from regionwise_painters.network import forward, gradients

COLOURS = np.array([(200, 60, 40), (40, 160, 70), (50, 70, 200)])


def shapes(seed, cell=12):
    """A photo, its truth, and (3, h, w) logits that are too coarse for its outlines."""
    rng = np.random.default_rng(seed)
    truth = cv2.resize(rng.random((5, 6, 3)), (192, 144), interpolation=cv2.INTER_CUBIC).argmax(2)
    pixels = (COLOURS[truth] + rng.integers(-15, 16, (*truth.shape, 3))).astype(np.uint8)
    size = 192 // cell, 144 // cell
    shares = cv2.resize(np.eye(3)[truth], size, interpolation=cv2.INTER_AREA)
    return pixels, truth, (4 * shares + rng.normal(0, 0.5, shares.shape)).transpose(2, 0, 1)


def bilinear(logits, shape=(144, 192)):
    return np.array([cv2.resize(plane, shape[::-1]) for plane in logits.astype(np.float32)])


@pytest.mark.parametrize("seed", range(3))
def test_refine_halves_the_errors_of_bilinear_upsampling(seed):
    pixels, truth, logits = shapes(seed)
    errors = (bilinear(logits).argmax(axis=0) != truth).sum()
    assert (core.refine(pixels, logits) != truth).sum() < errors / 2


def test_refine_takes_every_form_of_scores_and_stores_nothing(monkeypatch, tmp_path):
    monkeypatch.setenv("REGIONWISE_CACHE", str(tmp_path / "cache"))
    pixels, truth, logits = shapes(0)
    expected, probabilities = core.refine(pixels, logits), np.exp(logits) / np.exp(logits).sum(0)
    for form in (logits[None], logits.transpose(1, 2, 0), logits.tolist(), probabilities):
        assert (core.refine(pixels, form) == expected).mean() > 0.999
    for shape in ((32, 32), (20, 90), (300, 400)):
        assert (core.refine(pixels, bilinear(logits, shape)) == truth).mean() > 0.93
    assert (core.refine(pixels, logits[1] - logits[[0, 2]].max(0)) == (truth == 1)).mean() > 0.97
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("ids", [(0, 1, 2), (7, 255, 300)])
def test_refine_moves_a_hard_masks_boundaries_and_keeps_its_values(ids):
    pixels, truth, _ = shapes(1)
    truth = np.array(ids)[truth]
    coarse = truth[3::6, 3::6].repeat(6, 0).repeat(6, 1)
    assert (core.refine(pixels, coarse) != truth).sum() < 0.9 * (coarse != truth).sum()
    assert (core.refine(pixels, np.full(truth.shape, ids[2])) == ids[2]).all()


@pytest.mark.parametrize(
    ("scores", "classes", "cause"),
    [
        (np.full((3, 9, 12), np.nan), None, "NaN"),
        (-np.ones((3, 24, 18)), None, "on its side"),
        (-np.ones((3, 9, 12)), ["a", "b"], "3 channels"),
        (-np.ones((2, 3, 9, 12)), None, "one photo"),
        (np.ones(5), None, "not a map"),
    ],
)
def test_refine_names_what_is_wrong(scores, classes, cause):
    with pytest.raises(core.DataError, match=cause):
        core.refine(shapes(0)[0], scores, classes)


def test_the_refine_command_writes_what_python_returns(cli, tmp_path):
    (tmp_path / "scores").mkdir()
    for seed in range(3):
        save(f"photos/{seed}.png", shapes(seed)[0]), np.save(f"scores/{seed}.npy", shapes(seed)[2])
    write("scores/0.npy", b"damaged"), write("names.txt", "brick\ngrass\nwater\n")
    words = "refine", "input=photos", "attachments.scores=scores", "classes=names.txt", "out=out"
    status, text = cli(*words)
    assert status == 1 and "0.npy" in text and "Labelled 2 of 3" in text, text
    assert np.array_equal(Image.open("out/predictions/2.png"), core.refine(*shapes(2)[::2]))
    assert [kind["name"] for kind in read_json("out/classes.json")] == ["brick", "grass", "water"]
    assert "2 of them were already done" in cli(*words)[1]
    assert "predict" in cli(*words, "model=x")[1]


def test_the_learned_painter_beats_the_guided_one_and_survives_saving():
    images, masks, scores = zip(*map(shapes, range(12)))
    errors = {}
    for painter in ("flat", "guided", "learned"):
        pipeline = core.Pipeline(preset="given", painter=painter, segmenter={"cells": 48})
        pipeline.fit(images[:9], masks[:9], scores=scores[:9]).save("model")
        found = list(map(core.load("model").predict, images[9:], scores[9:]))
        errors[painter] = np.not_equal(found, masks[9:]).sum()
        probabilities = pipeline.predict_proba(images[9], scores[9])
        assert np.array_equal(probabilities.argmax(axis=2), found[0])
        assert np.allclose(probabilities.sum(axis=2), 1, atol=1e-4)
    assert errors["learned"] < errors["guided"] < errors["flat"]


@given(st.integers(1, 20), st.integers(0, 99))
def test_the_draft_has_each_pixels_three_best_classes(count, seed):
    logits = np.random.default_rng(seed).normal(size=(count, 5, 7)).astype(np.float32)
    regions, photo = core.Regions(np.zeros((15, 21), int)), core.Photo(np.zeros((15, 21), np.uint8))
    scores = core.ScoreMap(np.arange(count), logits)
    scene = core.Scene(regions, None, np.ones((1, count)), None, photo, score_map=lambda: scores)
    draft = Draft.of(scene, core.Labelling(scene.visual), 99)
    full = bilinear(logits, (15, 21))
    assert np.array_equal(draft.best[:count], -np.sort(-full, axis=0)[:3])
    assert np.array_equal(draft.channels[0], full.argmax(axis=0))


def test_the_painters_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    sizes = {
        "first": (WIDTH, 6),
        "first_bias": 6,
        "second": (6, 6),
        "second_bias": 6,
        "last": (6, 7),
    }
    weights = {name: rng.normal(size=size) for name, size in sizes.items()}
    inputs, classes, slopes = (
        rng.normal(size=(9, WIDTH)),
        rng.integers(4, size=(9, 3)),
        rng.normal(size=(9, 3)),
    )
    found = gradients(weights, forward(weights, inputs, classes), classes, slopes)
    for name, array in weights.items():
        step = 1e-6 * rng.normal(size=array.shape)
        change = (
            forward(weights | {name: array + step}, inputs, classes)[-1]
            - forward(weights, inputs, classes)[-1]
        )
        assert (change * slopes).sum() == pytest.approx((found[name] * step).sum(), rel=1e-3)
