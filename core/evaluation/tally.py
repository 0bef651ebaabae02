"""The counts that score a model with and without context, and the figures that follow from them."""

from collections import defaultdict
from functools import cached_property, partial
from typing import Any

import attrs
import numpy as np

from core.data import Sample
from core.evaluation.outcome import Outcome, outcome, true_regions
from core.evaluation.scores import MaskScores, accuracy, intersection_and_union
from core.pipeline.model import Model
from core.pipeline.training_set import RegionTruth
from core.runtime import cached, distributed_map

MEASURES = {
    "miou": "mIoU",
    "boundary_iou": "boundary IoU",
    "pixel_accuracy": "pixel accuracy",
    "class_accuracy": "class accuracy",
    "region_accuracy": "region accuracy",
}
COUNTS = ("regions", "known", "visual", "refined", "fixed", "broken")


@attrs.frozen(eq=False)
class Tally:
    images: list[str]
    groups: list[str]  # each image's; those of one group are not independent
    classes: list[str]
    masks: list[MaskScores]  # visual and refined
    overlaps: np.ndarray | None  # (I, 2, 2, K) by image and side, intersections and unions
    counts: np.ndarray  # (I, 6) regions of each image, in the order of COUNTS
    region_confusion: np.ndarray  # (2, K, K + 1) visual and refined, by truth and by label
    reachable_pixels: int  # labelled correctly if each region got its commonest class
    gaps: np.ndarray  # (I,) see Labelling.gap; NaN where the refiner gives no bound
    drivers: dict[str, list[int]]  # labels fixed and broken, by the term that most favoured them
    seconds: float  # in the refiner, summed over images
    notes: list[str] = attrs.Factory(list)  # on each image's scale; empty if it was as usual
    rule_changes: dict[str, int] = attrs.Factory(dict)  # the objects that each rule changed

    def count(self, name: str) -> np.ndarray:
        return self.counts[:, COUNTS.index(name)]

    def total(self, name: str) -> int:
        return int(self.count(name).sum())

    def ratios(self, measure: str) -> np.ndarray:
        """(I, 2, 2, C) by image and side, the numerators and denominators behind a measure."""
        if measure == "miou" and self.overlaps is not None:
            return self.overlaps
        sides = [[self.count(side), self.count("known")] for side in ("visual", "refined")]
        return np.transpose(sides, (2, 0, 1))[..., None]

    @cached_property
    def visual(self) -> dict[str, Any]:
        return self._metrics(0)

    @cached_property
    def refined(self) -> dict[str, Any]:
        return self._metrics(1)

    def _metrics(self, side: int) -> dict[str, Any]:
        regions = {"region_accuracy": accuracy(self.region_confusion[side])}
        return regions | self.masks[side].metrics(self.classes)

    @property
    def unknown_share(self) -> float:
        return 1 - self.total("known") / self.total("regions")

    @property
    def best_pixel_accuracy(self) -> float:
        return self.reachable_pixels / max(1, int(self.masks[0].confusion.sum()))

    @property
    def optimality(self) -> dict[str, Any] | None:
        """How many images were proven optimal, if the refiner gives bounds."""
        if np.isnan(self.gaps).all():
            return None
        proven, largest = int((self.gaps == 0).sum()), float(np.nanmax(self.gaps))
        return {"proven": proven, "images": len(self.gaps), "largest_gap": largest}


def _scored(
    model: Model, count: int, majority: float, sample: Sample
) -> tuple[RegionTruth, Outcome, list[MaskScores]]:
    truth, result = true_regions(model, sample, majority), outcome(model, sample.photo)
    masks = result.visual_mask, result.mask
    return truth, result, [MaskScores.of(sample.truth_runs, mask, count) for mask in masks]


@cached
def tally_of(
    model: Model, samples: list[Sample], groups: list[str], classes: list[str], majority: float
) -> Tally:
    """`classes` begins with the model's, and goes on with any that only the truth has."""
    regions = np.zeros((2, len(classes), len(classes) + 1), np.int64)
    masks = [MaskScores.empty(len(classes))] * 2
    overlaps, counts, gaps, reachable, seconds, notes = [], [], [], [], [], []
    drivers: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2, int))
    rule_changes = {rule.text: 0 for rule in model.rules.items}
    score = partial(_scored, model, len(classes), majority)
    for truth, result, scores in distributed_map(score, samples, "labelling"):
        known = truth.labels >= 0
        for side, labels in enumerate((result.visual, result.refined)):
            np.add.at(regions[side], (truth.labels[known], labels[known]), 1)
            masks[side] += scores[side]
        was, now = result.visual == truth.labels, result.refined == truth.labels
        fixed, broken = now & ~was, was & ~now
        counts.append([len(known), *map(np.count_nonzero, (known, was, now, fixed, broken))])
        for index, term in enumerate(result.terms):
            drivers[term] += [(result.driver[which] == index).sum() for which in (fixed, broken)]
        overlaps.append([intersection_and_union(side.confusion) for side in scores])
        gaps.append(np.nan if result.gap is None else result.gap)
        reachable.append(int(truth.pixels.sum()))
        notes.append(result.note)
        for change in result.changes:
            rule_changes[change.rule] += 1
        seconds.append(result.seconds)
    return Tally(
        images=[sample.photo.id for sample in samples],
        groups=groups,
        classes=classes,
        masks=masks,
        overlaps=np.array(overlaps),
        counts=np.array(counts),
        region_confusion=regions,
        reachable_pixels=sum(reachable),
        gaps=np.array(gaps),
        drivers={term: changes.tolist() for term, changes in drivers.items()},
        seconds=sum(seconds),
        notes=notes,
        rule_changes=rule_changes,
    )
