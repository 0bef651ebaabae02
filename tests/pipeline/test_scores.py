"""Scores from masks, and the verdict on a gain."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import core


def blocks(rng, shape, side):
    """A map of the classes 0 to 2 and -1, in squares."""
    coarse = rng.integers(-1, 3, (shape[0] // side + 1, shape[1] // side + 1))
    return coarse.repeat(side, 0).repeat(side, 1)[: shape[0], : shape[1]]


def band(mask):
    """Cheng et al.'s definition: the mask less its erosion, with the frame as an outline."""
    reach = max(1, round(0.02 * np.hypot(*mask.shape)))
    padded = np.pad(mask, 1).astype(np.uint8)
    return mask & ~cv2.erode(padded, np.ones((3, 3)), iterations=reach)[1:-1, 1:-1].astype(bool)


def scored(truth, labels):
    return core.MaskScores.of(core.Runs.encode(truth), core.Runs.encode(labels), 3)


@given(st.integers(1, 150), st.integers(1, 200), st.integers(1, 60), st.integers(0, 99))
def test_counts_equal_those_made_pixel_by_pixel(height, width, side, seed):
    rng = np.random.default_rng(seed)
    truth, labels = blocks(rng, (height, width), side), blocks(rng, (height, width), side + 7)
    scores, known = scored(truth, labels), truth >= 0
    confusion = np.zeros((3, 4), int)
    np.add.at(confusion, (truth[known], labels[known]), 1)
    assert np.array_equal(scores.confusion, confusion)
    for k in range(3):
        true, predicted = band(truth == k), band((labels == k) & known)
        assert scores.boundary[:, k].tolist() == [
            (true & predicted).sum(),
            (true | predicted).sum(),
        ]


def test_a_shifted_square_by_hand():
    truth = np.zeros((30, 40), int)  # the diagonal is 50, so bands are 1 pixel wide
    truth[10:20, 10:20] = 1
    scores = scored(truth, np.roll(truth, 1, axis=1))
    assert scores.boundary[:, 1].tolist() == [18, 54]  # two rings of 36 share two rows of 9
    assert scores.metrics("abc")["iou"] == {"a": 1090 / 1110, "b": 90 / 110}


def tally(hits, groups):
    """From (I, 2) right regions, of 100 in each image, without and with context."""
    hits = np.asarray(hits)
    counts = np.c_[np.full((len(hits), 2), 100), hits, np.zeros((len(hits), 2), int)]
    overlaps = np.stack([hits, np.full_like(hits, 100)], axis=2)[..., None]
    names = [str(index) for index in range(len(hits))]
    fields = dict.fromkeys(["classes", "masks", "region_confusion", "gaps", "drivers"])
    rest = {"reachable_pixels": 0, "seconds": 0, "overlaps": overlaps, "counts": counts}
    return core.Tally(images=names, groups=list(map(str, groups)), **fields, **rest)


@pytest.mark.parametrize("measure", ["region_accuracy", "miou"])
@pytest.mark.parametrize(
    ("changes", "verdict"), [([2, 3], "helps"), ([-2, -3], "hurts"), ([3, -3], "no evidence")]
)
def test_the_interval_is_students_for_images_of_one_size(changes, verdict, measure):
    changes = np.array(changes * 20)
    gain = core.Gain.of([tally(np.c_[[50] * 40, 50 + changes], range(40))], measure)
    assert gain.verdict == verdict
    assert gain.value == pytest.approx(changes.mean() / 100)
    margin = 2.0227 * changes.std(ddof=1) / np.sqrt(40) / 100
    assert (gain.low, gain.high) == pytest.approx((gain.value - margin, gain.value + margin), 1e-3)


@pytest.mark.parametrize("measure", ["region_accuracy", "miou"])
@pytest.mark.parametrize("count", [3, 5, 8, 20, 300])
def test_a_false_helps_stays_under_five_percent(count, measure):
    """Videos of 1 to 20 frames. Context helps in some and hurts in others, and gains nothing."""
    rng, trials, helps = np.random.default_rng(count), 600, 0
    for _ in range(trials):
        groups = np.repeat(np.arange(count), rng.integers(1, 21 if count < 300 else 3, count))
        changes = rng.normal(0, 6, count)[groups] + rng.normal(0, 2, len(groups))
        hits = np.c_[np.full(len(groups), 50), 50 + np.rint(changes).astype(int)]
        gain = core.Gain.of([tally(hits, groups)], measure)
        assert (gain.verdict == "helps") == (gain.low > 0)
        helps += gain.verdict == "helps"
    assert helps / trials < 0.05
