"""Evaluation: training a model on one split, and then scoring its masks of the test images."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from core.components.interfaces import Dataset
from core.data import Class, LabelledScene, Sample, Samples
from core.evaluation.gain import Gain, gains_of
from core.evaluation.outcome import true_regions
from core.evaluation.tally import Tally, tally_of
from core.inference.statistics import ContextStatistics
from core.pipeline.checks import Checked, check
from core.pipeline.model import Model
from core.pipeline.pipeline import Pipeline
from core.pipeline.recipe import Recipe
from core.pipeline.splits import Protocol, Split, make_split
from core.pipeline.tiled import Tiled
from core.pipeline.training import train
from core.pipeline.training_set import region_truth
from core.pipeline.views import in_blocks
from core.runtime import cached, stage


@attrs.frozen(eq=False)
class Evaluation:
    """A model's scores on a test set."""

    dataset: str
    data_notes: Sequence[str]  # how the data set was read
    remarks: list[str]  # what the components decided, and anything amiss with the test
    recipe: Recipe
    split: Split
    model: Model
    tally: Tally

    @classmethod
    def of(cls, model: Model, recipe: Recipe, samples: Samples, split: Split) -> "Evaluation":
        groups = [sample.group or sample.photo.id for sample in split.test]
        names = [kind.name for kind in split.classes]
        with stage("test"):
            tally = tally_of(model, split.test, groups, names, recipe.majority)
        remarks, tested = model.notes, tally.masks[0].confusion.sum(axis=1)
        if noted := [f"{name} {note}" for name, note in zip(tally.images, tally.notes) if note]:
            remarks.append(f"{len(noted)} test photos differ in scale or size. {noted[0]}")
        learned = zip(names, model.classifier.trained, tested)
        if lost := [name for name, trained, occurs in learned if occurs and not trained]:
            remarks.append(
                f"These classes have no training region, so were not learned: {', '.join(lost)}. "
                "Label more of them, or use smaller regions."
            )
        return cls(samples.name, samples.notes, remarks, recipe, split, model, tally)

    @property
    def notes(self) -> list[str]:
        return [*self.data_notes, *self.remarks]

    @property
    def classes(self) -> tuple[Class, ...]:
        return self.split.classes

    @property
    def visual(self) -> dict[str, Any]:
        return self.tally.visual

    @property
    def refined(self) -> dict[str, Any]:
        return self.tally.refined

    @cached_property
    def gain(self) -> Gain:
        """In the run's leading measure."""
        return Gain.of([self.tally], self.recipe.measure)

    def region_truth(self, sample: Sample) -> np.ndarray:
        """(N,) the true class of each of a sample's regions, and -1 where it is unknown."""
        return true_regions(self.model, sample, self.recipe.majority).labels

    def example(self, sample: Sample) -> tuple[Sample, np.ndarray]:
        """The sample, or its middle tile if it is labelled in tiles, and its regions' truth."""
        tiling = Tiled.of(self.model, sample.photo).tiling
        photo = tiling.tiles[len(tiling.tiles) // 2].photo
        sample = sample if photo is tiling.photo else sample.cut_to(photo)
        regions = self.model.segmenter.segment(photo)
        return sample, region_truth(regions, sample, self.recipe.majority).labels

    def statistics(self, samples: list[Sample]) -> ContextStatistics:
        """How the classes lie towards each other in the truth of these samples."""
        components = self.model.segmenter, self.model.relations
        return _statistics(*components, samples, len(self.classes), self.recipe.majority)

    @property
    def metrics(self) -> dict[str, Any]:
        """The figures of metrics.json."""
        tally = self.tally
        gains = gains_of(tally)
        drivers = tally.drivers.items()
        changes = {term: {"fixed": fixed, "broken": broken} for term, (fixed, broken) in drivers}
        return {
            "visual": self.visual,
            "refined": self.refined,
            **{name: gain.value for name, gain in gains.items()},
            **{f"{name}_interval": [gain.low, gain.high] for name, gain in gains.items()},
            "measure": self.gain.measure,
            "verdict": self.gain.verdict,
            "fixed": tally.total("fixed"),
            "broken": tally.total("broken"),
            "changes_by_term": changes,
            "changes_by_rule": tally.rule_changes,
            "optimality": tally.optimality,
            "images": {key: len(getattr(self.split, key)) for key in ("context", "tuning", "test")},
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
    """Train the pipeline's components afresh on a split, and score them on its test images.

    `evaluate_model` scores a fitted pipeline as it is. Raises `DataError` if `check` finds errors.
    """
    with pipeline.session():
        checked = in_blocks(check(dataset), pipeline.recipe)
        samples, recipe = checked.require_usable(), pipeline.recipe.suited_to(checked)
        divided = make_split(samples, split, recipe.seed, train_images)
        return Evaluation.of(train(recipe, divided), recipe, samples, divided)


@cached
def _statistics(
    segmenter: Any, relations: Any, samples: list[Sample], count: int, majority: float
) -> Any:
    def scene(sample: Sample) -> LabelledScene:
        regions = segmenter.segment(sample.photo)
        unread = np.empty(0)  # the statistics need neither features nor scores
        truth = region_truth(regions, sample, majority).labels
        return LabelledScene(regions, unread, unread, relations.relate(regions), truth, count)

    return ContextStatistics.learn(map(scene, samples))
