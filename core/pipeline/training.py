"""Training a model, in the paper's order. Each step stores its results for the next."""

from collections.abc import Callable
from functools import partial
from typing import Any

import attrs
import numpy as np

from core.components.guarded import Guarded
from core.components.stored import Stored
from core.data import Sample
from core.limits import FINE_CELLS
from core.pipeline.held_out import held_out_scenes
from core.pipeline.lazy import Lazy
from core.pipeline.model import Model, require_attachments
from core.pipeline.recipe import Recipe
from core.pipeline.scale import Scale
from core.pipeline.splits import Split
from core.pipeline.training_set import TrainingSet, mirror_images, region_truth
from core.pipeline.trial import choose_view
from core.pipeline.views import in_tiles
from core.rules.language import read_rules
from core.runtime import cached, distributed_map, stage


def train(recipe: Recipe, split: Split, *, half_context: bool = False) -> Model:
    """With `half_context`, the refiner gets only half of the first training set (Fig. 12)."""
    rules = read_rules(recipe.rules, split.classes)  # first, so that a mistake costs no time
    photos, view = [sample.photo for sample in split.training], choose_view(recipe, split, prepare)
    split = in_tiles(split, view, recipe.seed)
    model = prepare(recipe, split)
    with stage("scale"):
        model = attrs.evolve(model, scale=Scale.learn(photos, view, model.features))
    with stage("classifier"):
        rows = TrainingSet(model, split.context, recipe.mirror, recipe.seed, recipe.majority)
        final = attrs.evolve(rows, samples=split.context + split.tuning) if recipe.refit else rows
        model = attrs.evolve(model, classifier=final.classifier)
    with stage("refiner"):
        context, tuning = held_out_scenes(rows, split.tuning, half_context)
        model = attrs.evolve(model, refiner=model.context.fitted(context, tuning))
    with stage("painter"):
        model = attrs.evolve(model, painter=model.painter.fitted(context, tuning, model.context))
        masks = (context + tuning).then(model.painted)
        return attrs.evolve(model, refiner=model.refiner.fitted_to_masks(masks), rules=rules)


def prepare(recipe: Recipe, split: Split) -> Model:
    """Segment, relate and describe all photos. Returns a model whose features are fitted."""
    model = Model(split.classes, *recipe.parts, levels=split.context[0].photo.levels)
    model = model.wrapped(Stored)
    samples = sorted(split.samples, key=lambda sample: sample.digest)  # the same for every split
    require_attachments(model.components, [sample.photo for sample in samples])
    with stage("segmenter"):
        for batch in (samples[:1], samples):  # a hopeless combination is refused at the first photo
            counts = _each(partial(_segment, model.segmenter), batch, "segmenting")
            model = attrs.evolve(model, objects=_wants_objects(recipe, max(counts), split))
            model.require_few_regions(max(counts), batch[counts.index(max(counts))].photo)
    with stage("relations"):
        if model.relations.requirements.worth_storing:
            _each(partial(_relate, model.segmenter, model.relations), samples, "relating")
    with stage("features"):
        photos = [sample.photo for sample in split.context]
        regions = Lazy(model.segmenter.segment, photos)
        truths = Lazy(_truth, split.context)
        features = model.features.fitted(photos, split.classes, regions, truths)
        samples += mirror_images(split.training) if recipe.mirror else []
        _each(partial(_extract, model.segmenter, features), samples, "features")
    return attrs.evolve(model, features=features)


def _wants_objects(recipe: Recipe, regions: int, split: Split) -> bool:
    if recipe.objects is not None:
        return bool(recipe.objects)
    limit = recipe.refiner.requirements.region_limit(len(split.classes))
    return limit is not None and regions > limit and regions >= FINE_CELLS


@cached
def _each(function: Callable[[Sample], Any], samples: list[Sample], label: str) -> list[Any]:
    """One pass over the samples on all cores. A pass that was made before is skipped."""
    return list(distributed_map(function, samples, label))


def _truth(sample: Sample) -> np.ndarray:
    return sample.truth


def _segment(segmenter: Guarded, sample: Sample) -> int:
    return len(region_truth(segmenter.segment(sample.photo), sample, 0).labels)


def _relate(segmenter: Guarded, relations: Guarded, sample: Sample) -> None:
    relations.relate(segmenter.segment(sample.photo))


def _extract(segmenter: Guarded, features: Guarded, sample: Sample) -> None:
    features.extract(sample.photo, segmenter.segment(sample.photo))
