"""Fitting a pipeline on one split and scoring it on the test images."""

from functools import cached_property, partial
from typing import Any

import attrs
import numpy as np

from core.components.interfaces import Dataset
from core.data.samples import Class, Sample, Samples
from core.data.scene import LabelledScene
from core.evaluation.tally import Gain, Tally
from core.inference.statistics import ContextStatistics
from core.pipeline.checks import Checked, check
from core.pipeline.fitting import fit
from core.pipeline.pipeline import Pipeline
from core.pipeline.recipe import Recipe
from core.pipeline.splits import Protocol, Split, make_split
from core.pipeline.stages import Labeller, Outcome, Overlap, Relating
from core.runtime.context import cached, stage
from core.runtime.workers import distributed_map


@attrs.frozen(eq=False)
class Evaluation:
    """A fitted pipeline's scores on a test set. `labeller.label` redoes any image in full."""

    dataset: str
    notes: list[str]
    recipe: Recipe
    split: Split
    labeller: Labeller
    tally: Tally

    @property
    def classes(self) -> tuple[Class, ...]:
        return self.split.classes

    @property
    def visual(self) -> dict[str, float]:
        return self.tally.visual

    @property
    def refined(self) -> dict[str, float]:
        return self.tally.refined

    @cached_property
    def gain(self) -> Gain:
        return Gain.of([self.tally])

    @property
    def statistics(self) -> ContextStatistics:
        """What the first training set says about the classes' arrangement."""
        return context_statistics(self.labeller.relating, self.split.context, len(self.classes))

    @property
    def metrics(self) -> dict[str, Any]:
        tally, gain = self.tally, self.gain
        return {
            "visual": self.visual,
            "refined": self.refined,
            "gain": gain.value,
            "gain_interval": [gain.low, gain.high],
            "verdict": gain.verdict,
            "fixed": tally.total("fixed"),
            "broken": tally.total("broken"),
            "changes_by_term": {
                it: dict(zip(("fixed", "broken"), n)) for it, n in tally.drivers.items()
            },
            "optimality": tally.optimality,
            "images": {it: len(getattr(self.split, it)) for it in ("context", "tuning", "test")},
            "regions_per_image": float(tally.count("regions").mean()),
            "unknown_share": tally.unknown_share,
            "best_pixel_accuracy": tally.best_pixel_accuracy,
            "notes": self.notes,
        }


def evaluate(
    pipeline: Pipeline,
    dataset: Dataset | Checked,
    *,
    split: Protocol = "paper",
    train_images: int | None = None,
) -> Evaluation:
    """Fit the pipeline's components on a split's training sets and score them on its test set."""
    with pipeline.session():
        samples, recipe = check(dataset).require_usable(), pipeline.recipe
        parts = make_split(samples, split, recipe.seed, train_images=train_images)
        return evaluate_split(recipe, samples, parts)


def evaluate_split(recipe: Recipe, samples: Samples, split: Split, **controls: bool) -> Evaluation:
    labeller = fit(recipe, split, **controls)
    with stage("test"):
        tally = _tally(labeller, split.test)
    return Evaluation(
        samples.name, [*samples.notes, *labeller.notes], recipe, split, labeller, tally
    )


@cached
def context_statistics(
    relating: Relating, samples: list[Sample], class_count: int
) -> ContextStatistics:
    def scene(sample: Sample) -> LabelledScene:
        truth, unread = relating.segmenting.overlap(sample).truth, np.empty(0)
        regions = partial(relating.segmenting.regions, sample.photo)
        return LabelledScene(
            regions, unread, unread, relating.relations(sample.photo), truth, class_count
        )

    return ContextStatistics.learn(map(scene, samples))


def tested(labeller: Labeller, sample: Sample) -> tuple[Overlap, Outcome]:
    return labeller.segmenting.overlap(sample), labeller.outcome(sample.photo)


@cached
def _tally(labeller: Labeller, samples: list[Sample]) -> Tally:
    count = len(labeller.classes)
    regions, pixels = np.zeros((2, 2, count, count + 1), np.int64)
    counts, gaps, reachable, seconds = [], [], 0, 0.0
    drivers: dict[str, list[int]] = {}
    for overlap, outcome in distributed_map(partial(tested, labeller), samples, "labelling"):
        truth, (region, label) = overlap.truth, overlap.pairs.T
        known = truth >= 0
        for side, labels in enumerate((outcome.visual, outcome.refined)):
            np.add.at(regions[side], (truth[known], labels[known]), 1)
            predicted = np.where(region < 0, count, labels[region])
            np.add.at(pixels[side], (label, predicted), overlap.pixels.astype(np.int64))
        was, now = outcome.visual == truth, outcome.refined == truth
        fixed, broken = now & ~was, was & ~now
        counts.append([len(truth), *map(np.count_nonzero, (known, was, now, fixed, broken))])
        for index, term in enumerate(outcome.terms):
            for side, changed in enumerate((fixed, broken)):
                drivers.setdefault(term, [0, 0])[side] += int(
                    (outcome.driver[changed] == index).sum()
                )
        best = np.zeros(len(truth) + 1, overlap.pixels.dtype)
        np.maximum.at(best, region, overlap.pixels)
        reachable += int(best[:-1].sum())
        gaps.append(np.nan if outcome.gap is None else outcome.gap)
        seconds += outcome.seconds
    images = [sample.photo.id for sample in samples]
    return Tally(
        images, np.array(counts), regions, pixels, reachable, np.array(gaps), drivers, seconds
    )
