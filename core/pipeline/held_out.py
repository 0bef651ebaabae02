"""Out-of-fold prediction: training scenes, scored by classifiers that did not see them."""

import math
from functools import partial
from typing import Any

import attrs
import numpy as np

from core.components.guarded import Guarded
from core.data import LabelledScene, Sample
from core.pipeline.lazy import Lazy
from core.pipeline.splits import divide, draw, group_count
from core.pipeline.training_set import TrainingSet, region_truth

_FOLD_SIZE = 0.7  # a fold's classifier gets at least this share of the real one's images


def held_out_scenes(first: TrainingSet, tuning: list[Sample], half: bool) -> tuple[Lazy, Lazy]:
    """The scenes of both training sets. A fold's classifier is trained only if it is asked for."""
    context = first.samples
    training_for: dict[Sample, TrainingSet] = {}
    spare = (1 - _FOLD_SIZE) * len(context) + len(tuning)
    fold_count = min(math.ceil(len(context) / spare), group_count(context))
    for fold in map(set, [*divide(context, [1] * fold_count, first.seed), tuning]):
        others = [sample for sample in context + tuning if sample not in fold]
        # A set's own lists may put near copies into both training sets.
        groups = {sample.group for sample in fold} - {None}
        others = [sample for sample in others if sample.group not in groups] or others
        training_for |= dict.fromkeys(fold, attrs.evolve(first, samples=others))
    if half:
        context = draw(context, max(1, len(context) // 2), first.seed)
    # The items are the store's key for the scenes, and a sample's digest lacks its group.
    make = partial(_scene, first.model.relations, first.model.classes)
    items = [(sample, sample.group, training_for[sample]) for sample in context + tuning]
    return Lazy(make, items[: len(context)]), Lazy(make, items[len(context) :])


def _scene(
    relations: Guarded, classes: Any, item: tuple[Sample, str, TrainingSet]
) -> LabelledScene:
    sample, group, training = item
    regions = training.model.segmenter.segment(sample.photo)
    features = partial(training.model.features.extract, sample.photo, regions)
    return LabelledScene(
        regions,
        features,
        lambda: training.classifier.scores(features()),
        partial(relations.relate, regions),
        region_truth(regions, sample, training.majority).labels.astype(np.int64),
        len(classes),
        group,
        photo=sample.photo,
        classes=classes,
        score_map=partial(training.model.score_map, sample.photo),
        pixel_truth=lambda: sample.truth,
    )
