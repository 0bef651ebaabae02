"""Removing the false objects of a painted mask, as boldly as held-out masks show to be safe."""

from collections.abc import Sequence

import attrs
import numpy as np

import core
from regionwise_crf import Crf, judge
from regionwise_crf.judge import FALSE, NEEDED, SPARE
from regionwise_crf.suspects import Suspects

_MOST_MASKS, _FOLDS, _FEWEST_FALSE = 100, 3, 30
_THRESHOLDS = np.arange(1, 8, 0.1)
_HARMLESS = 0.0005  # of mIoU


@attrs.frozen(eq=False)
class Weeder:
    weights: judge.Weights
    threshold: float  # of the judge's odds

    def weed(self, prediction: core.Prediction) -> core.Prediction:
        if not (suspects := Suspects.of(prediction)):
            return prediction
        odds = judge.odds(self.weights, suspects.values, suspects.classes)
        labels, runs = suspects.without(odds > self.threshold), suspects.regions.runs
        return prediction.relabelled(
            runs.with_values(np.append(labels, -1)[runs.values]), "objects"
        )


@attrs.frozen(eq=False)
class _Case:
    """One training mask, and the pieces in which its objects overlap the true ones."""

    suspects: Suspects
    class_count: int
    group: str | None
    objects: np.ndarray  # (P,)
    true_objects: np.ndarray
    true_classes: np.ndarray
    pixels: np.ndarray

    @classmethod
    def of(cls, prediction: core.Prediction) -> "_Case | None":
        scene = prediction.scene
        assert isinstance(scene, core.LabelledScene)
        numbers, classes = core.patches(core.Runs.encode(scene.pixel_truth))
        if not (len(classes) and (suspects := Suspects.of(prediction))):
            return None
        own, true, pixels = suspects.regions.runs.overlay(numbers)
        known = np.minimum(own, true) >= 0
        codes, piece = np.unique(
            np.int64(len(classes)) * own[known] + true[known], return_inverse=True
        )
        own, true = np.divmod(codes, len(classes))
        return cls(
            suspects,
            scene.class_count,
            scene.group,
            own,
            true,
            classes[true],
            np.bincount(piece, pixels[known]),
        )

    @property
    def kinds(self) -> np.ndarray:
        """(N,) and -1 on void. Of the objects that find a true one, the best is needed."""
        kinds = np.full(len(self.suspects.labels), -1)
        right = np.flatnonzero(self.suspects.labels[self.objects] == self.true_classes)
        right = right[np.argsort(-self.pixels[right], kind="stable")]
        kinds[self.objects] = FALSE
        kinds[self.objects[right]] = SPARE
        kinds[self.objects[right[np.unique(self.true_objects[right], return_index=True)[1]]]] = (
            NEEDED
        )
        return kinds

    def score(self, going: np.ndarray, confusion: np.ndarray) -> int:
        """Add the pixels to the confusion, and return how many true objects are still found."""
        labels = self.suspects.without(going)[self.objects]
        np.add.at(confusion, (self.true_classes, labels), self.pixels)
        return len(np.unique(self.true_objects[labels == self.true_classes]))


def learn_weeder(predictions: Sequence[core.Prediction], crf: Crf) -> Weeder | None:
    """None unless it can remove false objects at no cost in mIoU."""
    order = np.random.default_rng(crf.seed).permutation(len(predictions))[:_MOST_MASKS].tolist()
    if len(predictions[order[0]].scene.regions) < core.FINE_CELLS:  # its regions are the objects
        return None
    found = core.parallel_map(lambda index: _Case.of(predictions[index]), order, "objects")
    cases, groups = list(filter(None, found)), dict[object, int]()
    folds = [
        groups.setdefault(case.group or at, len(groups)) % _FOLDS for at, case in enumerate(cases)
    ]
    kinds = [case.kinds for case in cases]
    if len(groups) < _FOLDS or sum((own == FALSE).sum() for own in kinds) < _FEWEST_FALSE:
        return None
    count = cases[0].class_count
    columns = (
        [case.suspects.values for case in cases],
        [case.suspects.classes for case in cases],
        kinds,
    )
    values, classes, truth = map(np.concatenate, columns)
    row_folds = np.repeat(folds, list(map(len, kinds)))

    def fitted_without(fold: int) -> judge.Weights:
        rows = (truth >= 0) & (row_folds != fold)
        return judge.fit(values[rows], classes[rows], truth[rows], count, crf.seed)

    *held_out, weights = core.parallel_map(fitted_without, range(_FOLDS + 1))
    odds = [
        judge.odds(held_out[fold], case.suspects.values, case.suspects.classes)
        for case, fold in zip(cases, folds)
    ]

    def result(threshold: float) -> tuple[float, int]:
        confusion = np.zeros((count, count + 1))
        found = sum(case.score(own > threshold, confusion) for case, own in zip(cases, odds))
        return core.ious(confusion)[confusion.any(axis=1)].mean(), found

    miou, all_found = result(np.inf)
    for threshold in _THRESHOLDS.tolist():
        after, still_found = result(threshold)
        lost = max(0, all_found - still_found)
        at_worst = lost + np.sqrt(lost)  # with its standard error, which matters for few masks
        if after > miou - _HARMLESS and at_worst <= crf.lost_objects * all_found:
            return Weeder(weights, threshold)
    return None
