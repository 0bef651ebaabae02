"""Fitting a recipe to a split, stage by stage."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np

from core.components.part import Part
from core.data.photo import Photo
from core.data.samples import Class, Sample
from core.data.scene import LabelledScene
from core.limits import FINE_CELLS
from core.pipeline.recipe import Recipe, require_attachments
from core.pipeline.splits import Split, divide, draw, group_count
from core.pipeline.stages import Describing, Labeller, Relating, Scoring, Segmenting
from core.pipeline.training_set import mirror_images, training_set
from core.runtime.context import cached, stage
from core.runtime.workers import distributed_map

_FOLD_SIZE = 0.7  # an out-of-fold classifier gets at least this share of the real one's images


def fit(recipe: Recipe, split: Split, *, directions: bool = True, half: bool = False) -> Labeller:
    """The controls: no `directions`, or `half` of the context images for the refiner (Fig. 12)."""
    describing = describe(recipe, split)
    relating = Relating(describing.segmenting, recipe.relations, directions)
    trainer = Trainer(describing, recipe.classifier, len(split.classes), recipe.mirror, recipe.seed)
    with stage("classifier"):
        scoring = trainer.train(split.context + (split.tuning if recipe.refit else []))
    with stage("refiner"):
        grouping = [(it.group, it.stratum) for it in split.context + split.tuning]
        refiner = _fit_refiner(
            recipe.refiner, trainer, relating, split.context, split.tuning, half, grouping
        )
    return Labeller(split.classes, scoring, relating, refiner)


def describe(recipe: Recipe, split: Split) -> Describing:
    """Segment, relate and describe every photo, in parallel. Later stages find them cached."""
    samples, segmenting = split.samples, Segmenting(recipe.segmenter)
    require_attachments(recipe.parts, [sample.photo for sample in samples])
    mirrors = mirror_images(split.context + split.tuning) if recipe.mirror else []
    with stage("segmenter"):
        for batch in (samples[:1], samples):  # a hopeless combination is refused at the first photo
            counts = _for_each(partial(_region_count, segmenting), batch, "segmenting")
            for part in recipe.parts:
                part.admit(max(counts), len(split.classes), batch[np.argmax(counts)].photo.name)
    with stage("relations"):
        stored = [sample for sample, count in zip(samples, counts) if count < FINE_CELLS]
        _for_each(partial(_relate, Relating(segmenting, recipe.relations)), stored, "relating")
    with stage("features"):
        photos = [sample.photo for sample in split.context]
        describing = Describing(segmenting, _fit_features(recipe.features, photos, split.classes))
        _for_each(partial(_extract, describing), samples + mirrors, "features")
    return describing


def _for_each(function: Callable[[Sample], Any], samples: list[Sample], label: str) -> list[Any]:
    """One pass over the samples, skipped if any split has made it with the same ones."""
    order = sorted(range(len(samples)), key=lambda index: samples[index].digest)
    results = _pass(function, [samples[index] for index in order], label)
    return [results[position] for position in np.argsort(order)]


@cached
def _pass(function: Callable[[Sample], Any], samples: list[Sample], label: str) -> list[Any]:
    return list(distributed_map(function, samples, label))


def _region_count(segmenting: Segmenting, sample: Sample) -> int:
    return len(segmenting.overlap(sample).truth)


def _relate(relating: Relating, sample: Sample) -> None:
    relating.relations(sample.photo)


def _extract(describing: Describing, sample: Sample) -> None:
    describing.features(sample.photo)


def _fit_features(part: Part, photos: list[Photo], classes: tuple[Class, ...]) -> Part:
    return _fitted(part, photos, classes) if hasattr(part.component, "fit") else part


@cached
def _fitted(part: Part, *arguments: Any) -> Part:
    return part.fitted(*arguments)


@attrs.frozen(eq=False)
class Trainer:
    """Trains one kind of classifier on any list of samples."""

    describing: Describing
    part: Part
    class_count: int
    mirror: bool
    seed: int

    def train(self, samples: list[Sample]) -> Scoring:
        return Scoring(self.describing, *self._fit(samples), self.class_count)

    @cached
    def _fit(self, samples: list[Sample]) -> tuple[Part, np.ndarray]:
        tokens = getattr(self.part.component, "reads_tokens", False)
        samples = samples + (mirror_images(samples) if self.mirror else [])
        features, labels = training_set(self.describing, samples, tokens, self.seed)
        seen = np.unique(labels)
        return self.part.fitted(features, labels), seen


@attrs.define(eq=False)
class _HeldOutScores:
    """Scores from a classifier that is trained on other images, and only when first asked."""

    trainer: Trainer
    training: list[Sample]
    _scoring: Scoring | None = None

    def __call__(self, photo: Photo) -> np.ndarray:
        self._scoring = self._scoring or self.trainer.train(self.training)
        return self._scoring.scores(photo)


@attrs.frozen(eq=False)
class Scenes(Sequence[LabelledScene]):
    """Labelled scenes that are built on each access, so that none stays in memory."""

    describing: Describing
    relating: Relating
    class_count: int
    items: list[tuple[Sample, Any]]  # each with the function that scores its photo

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return attrs.evolve(self, items=self.items[index])
        sample, scores = self.items[index]
        truth = self.describing.segmenting.overlap(sample).truth.astype(np.int64)
        return LabelledScene(
            partial(self.describing.segmenting.regions, sample.photo),
            partial(self.describing.features, sample.photo),
            partial(scores, sample.photo),
            partial(self.relating.relations, sample.photo),
            truth,
            self.class_count,
            sample.group,
        )

    def __add__(self, other: "Scenes") -> "Scenes":
        return attrs.evolve(self, items=self.items + other.items)


@cached
def _fit_refiner(
    part: Part,
    trainer: Trainer,
    relating: Relating,
    context: list[Sample],
    tuning: list[Sample],
    half: bool,
    grouping: list[tuple[str | None, str | None]],  # for the key: a sample's digest lacks it
) -> Part:
    scores_of: dict[Sample, _HeldOutScores] = {}
    for fold in [*_folds(context, len(tuning), trainer.seed), tuning]:
        left_out = set(fold)
        others = [sample for sample in context + tuning if sample not in left_out]
        scores_of |= dict.fromkeys(fold, _HeldOutScores(trainer, others))
    if half:
        context = draw(context, max(1, len(context) // 2), trainer.seed)
    scenes = partial(Scenes, trainer.describing, relating, trainer.class_count)
    sets = [scenes([(it, scores_of[it]) for it in samples]) for samples in (context, tuning)]
    return part.fitted(*sets)


def _folds(context: list[Sample], tuning_count: int, seed: int) -> list[list[Sample]]:
    """As few folds as leave each fold's classifier enough images, the tuning images included."""
    spare = (1 - _FOLD_SIZE) * len(context) + tuning_count
    return divide(
        context, [1] * min(int(np.ceil(len(context) / spare)), group_count(context)), seed
    )
