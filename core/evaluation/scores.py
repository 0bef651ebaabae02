"""Scoring masks against their truth. Nothing here knows how a mask was made."""

import math
from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np

from core.data import Runs
from core.data.patches import patches
from core.runtime.kernels import Ints, kernel

_BAND = 0.02  # of the diagonal: how far in from its outline a class counts for boundary IoU
OBJECTS = {
    "false_objects": "false objects",  # in the mask, and on no truth of their class
    "true_objects_found": "true objects found",  # in the truth, with a pixel that is right
    "true_objects": "true objects in all",
}


@attrs.frozen(eq=False)
class MaskScores:
    """The pixel counts of one or more masks. Void pixels are in none of them."""

    confusion: np.ndarray  # (K, K + 1) by truth, and by label or none
    boundary: np.ndarray  # (2, K) the intersection and the union of the bands along the outlines
    objects: np.ndarray = attrs.Factory(lambda: np.zeros(len(OBJECTS), np.int64))

    @classmethod
    def empty(cls, classes: int) -> "MaskScores":
        return cls(np.zeros((classes, classes + 1), np.int64), np.zeros((2, classes), np.int64))

    @classmethod
    def of(cls, truth: Runs, labels: Runs, class_count: int) -> "MaskScores":
        reach = max(1, round(_BAND * math.hypot(*truth.shape)))
        maps = _spans(truth)[truth.values >= 0], _spans(labels)
        return cls(*_count(*maps, class_count, truth.shape[1], reach), _objects(truth, labels))

    def __add__(self, other: "MaskScores") -> "MaskScores":
        return MaskScores(*map(np.add, attrs.astuple(self), attrs.astuple(other)))

    def metrics(self, names: Iterable[str]) -> dict[str, Any]:
        """`iou` leaves out a class that is in neither truth nor prediction, as `miou` does."""
        by_class = zip(names, ious(self.confusion).tolist())
        return {
            "pixel_accuracy": accuracy(self.confusion),
            "class_accuracy": float(mean_ratio(self.confusion.diagonal(), self.confusion.sum(1))),
            "miou": float(mean_ratio(*intersection_and_union(self.confusion))),
            "boundary_iou": float(mean_ratio(*self.boundary)) if self.boundary.any() else math.nan,
            "iou": {name: iou for name, iou in by_class if not math.isnan(iou)},
            **dict(zip(OBJECTS, self.objects.tolist())),
        }


def accuracy(confusion: np.ndarray) -> float:
    return float(confusion.trace() / max(1, confusion.sum()))


def mean_ratio(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    """The mean of part over whole along the last axis, leaving out the wholes that are zero."""
    return (parts / np.maximum(wholes, 1)).sum(-1) / np.maximum(np.count_nonzero(wholes, -1), 1)


def recalls(confusion: np.ndarray) -> np.ndarray:
    """Return (K,) recalls from a (K, K + 1) confusion; NaN for a class that is not in the truth."""
    with np.errstate(invalid="ignore"):
        return confusion.diagonal() / confusion.sum(axis=1)


def ious(confusion: np.ndarray) -> np.ndarray:
    """Return (K,) IoUs from a (K, K + 1) confusion; NaN for a class that never occurs."""
    with np.errstate(invalid="ignore"):
        return np.divide(*intersection_and_union(confusion))


def intersection_and_union(confusion: np.ndarray) -> np.ndarray:
    hits = confusion.diagonal()
    return np.array([hits, confusion.sum(axis=1) + confusion.sum(axis=0)[:-1] - hits])


def _objects(truth: Runs, labels: Runs) -> np.ndarray:
    """The counts of `OBJECTS`. A patch that lies wholly on void may be right, so is not false."""
    (real, real_classes), (drawn, drawn_classes) = patches(truth), patches(labels)
    pieces = _overlaps(_spans(real)[real.values >= 0], _spans(drawn)[drawn.values >= 0], 0, False)
    real_ones, drawn_ones = pieces[:, 2:].T
    right = real_classes[real_ones] == drawn_classes[drawn_ones]
    judged, confirmed, found = (
        np.count_nonzero(np.bincount(numbers))
        for numbers in (drawn_ones, drawn_ones[right], real_ones[right])
    )
    return np.array([judged - confirmed, found, len(real_classes)])


def _spans(runs: Runs) -> np.ndarray:
    """(R, 4) each run's first pixel, the pixel after its last, and its value twice."""
    spans = np.empty((len(runs.starts), 4), np.int64)
    spans[:, 0], spans[:, 2:] = runs.starts, runs.values[:, None]
    spans[:-1, 1], spans[-1, 1] = runs.starts[1:], runs.size
    return spans


@kernel
def _count(truth: Ints, labels: Ints, classes: int, width: int, reach: int) -> tuple[Ints, Ints]:
    """The confusion, and the counts of boundary IoU (Cheng et al., CVPR 2021).

    A class's band is the class without its interior, so areas follow by inclusion and exclusion.
    """
    confusion = np.zeros((classes, classes + 1), np.int64)
    boundary = np.zeros((2, classes + 1), np.int64)  # the last column takes the label -1
    labels = _overlaps(labels, truth, 0, False)
    for at in range(len(labels)):
        confusion[labels[at, 3], labels[at, 2]] += labels[at, 1] - labels[at, 0]
    truths = (truth, _interior(truth, width, reach))
    masks = (labels, _interior(labels, width, reach))
    for i in range(2):
        _add_areas(truths[i], (-1) ** i, boundary[1])
        _add_areas(masks[i], (-1) ** i, boundary[1])
        for j in range(2):
            _add_areas(_overlaps(truths[i], masks[j], 0, True), (-1) ** (i + j), boundary[0])
    boundary[1] -= boundary[0]
    return confusion, boundary[:, :-1]


@kernel
def _add_areas(spans: Ints, sign: int, totals: Ints) -> None:
    for at in range(len(spans)):
        totals[spans[at, 2]] += sign * (spans[at, 1] - spans[at, 0])


@kernel
def _overlaps(mine: Ints, theirs: Ints, shift: int, alike: bool) -> Ints:
    """Where two lists of spans overlap, with both labels, after moving theirs back by `shift`."""
    found, count, i, j = np.empty((len(mine) + len(theirs), 4), np.int64), 0, 0, 0
    while i < len(mine) and j < len(theirs):
        first, end = max(mine[i, 0], theirs[j, 0] - shift), min(mine[i, 1], theirs[j, 1] - shift)
        found[count, 0], found[count, 1] = first, end
        found[count, 2], found[count, 3] = mine[i, 2], theirs[j, 2]
        count += first < end and (mine[i, 2] == theirs[j, 2] or not alike)
        i, j = i + (mine[i, 1] == end), j + (theirs[j, 1] - shift == end)
    return found[:count]


@kernel
def _interior(spans: Ints, width: int, reach: int) -> Ints:
    """The pixels that have only their own label within `reach` pixels in every direction."""
    inner, count, first = np.empty_like(spans), 0, 0
    for at in range(len(spans)):
        end, label, after = spans[at, 1], spans[at, 2], min(at + 1, len(spans) - 1)
        if spans[after, 0] != end or spans[after, 2] != label or end % width == 0:
            inner[count, 0], inner[count, 1] = spans[first, 0] + reach, end - reach
            inner[count, 2] = label
            count, first = count + (inner[count, 0] < inner[count, 1]), after
    inner, rows = inner[:count], 1
    while rows <= 2 * reach:  # each pass doubles the number of rows below that must agree
        step = min(rows, 2 * reach + 1 - rows)
        inner, rows = _overlaps(inner, inner, step * width, True), rows + step
    for at in range(len(inner)):
        inner[at, 0], inner[at, 1] = inner[at, 0] + reach * width, inner[at, 1] + reach * width
    return inner
