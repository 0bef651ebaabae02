"""Whether large training photos are better seen whole or in smaller views, found by trying."""

from collections.abc import Callable
from functools import partial

import attrs
import numpy as np

from core.data import Photo, Sample
from core.data.photo import Window
from core.limits import FINE_CELLS
from core.pipeline.model import Model
from core.pipeline.recipe import Recipe
from core.pipeline.splits import Split, divide, draw, group_count
from core.pipeline.training_set import TrainingSet
from core.pipeline.views import read_in_order, tiles_of
from core.runtime.context import current, stage, using

_TILES = 24  # in a trial
_CLOSER = 1.3  # the least step in scale that is worth a trial
_GAIN = 0.005  # in mIoU, that pays for the slower model

Prepare = Callable[[Recipe, Split], Model]


def choose_view(recipe: Recipe, split: Split, prepare: Prepare) -> float | None:
    """Halve the view while that helps, until the features see every pixel. None is whole photos."""
    if recipe.view != "auto":
        return None if recipe.view == "whole" else recipe.view
    sees, samples = recipe.features.requirements.sees, split.training
    if not sees or group_count(samples) < 2:
        return None
    photos = [sample.photo for sample in samples]
    sides, areas = [photo.view for photo in photos], [np.prod(photo.shape) for photo in photos]
    side = float(np.quantile(sides, 0.5, weights=areas, method="inverted_cdf"))
    if side < _CLOSER * sees or not _has_fine_cells(recipe, photos[0]):
        return None
    with stage("view"), using(attrs.evolve(current(), on_stage=None, seconds={})):
        return _best_view(recipe, split, prepare, side, sees)


def _best_view(
    recipe: Recipe, split: Split, prepare: Prepare, side: float, sees: int
) -> float | None:
    gains: dict[float | None, float] = {None: 0.0}  # over whole photos
    wide: float | None = None
    best = wide
    while side >= _CLOSER * sees and gains[wide] >= gains[best] - 2 * _GAIN:
        side = max(round(side / 2), sees)
        pairs = _pairs(split.training, wide, side, recipe.seed)
        far, near = (_miou(recipe, split, list(seen), prepare) for seen in zip(*pairs))
        gains[side], wide = gains[wide] + near - far - _GAIN, side
        best = max(gains, key=gains.__getitem__)
    return best


def _has_fine_cells(recipe: Recipe, photo: Photo) -> bool:
    """The paper's few regions are meant to be whole objects, which tiles would cut."""
    return bool(photo.view**2 / recipe.segmenter.segment(photo).areas.mean() >= FINE_CELLS)


def _pairs(
    samples: list[Sample], wide: float | None, narrow: float, seed: int
) -> list[tuple[Sample, Sample]]:
    """The same labelled pixels, each time in a wide view and in a narrow one."""
    owners = {tile: sample for sample in samples for tile in tiles_of(sample, narrow)}
    pairs = []
    for tile in draw(list(owners), min(_TILES, len(owners)), seed):
        assert isinstance(tile.photo.source, Window)
        photo, box = owners[tile].photo, np.reshape(tile.photo.source.box, (2, 2))
        view = wide or photo.view
        size = np.minimum(np.rint((box[1] - box[0]) * max(1, view / narrow)), photo.shape)
        corner = np.clip(box.mean(axis=0) - size / 2, 0, photo.shape - size).astype(int)
        around = np.array([corner, corner + size], int)
        margins = np.abs(around - box).T.tolist()
        window = photo.window(tuple(around.ravel().tolist()), view)
        pairs.append(
            (attrs.evolve(tile, photo=window, truth=partial(_padded, tile, margins)), tile)
        )
    return pairs


def _padded(sample: Sample, margins: list[list[int]]) -> np.ndarray:
    return np.pad(sample.truth, margins, constant_values=-1)


def _miou(recipe: Recipe, split: Split, samples: list[Sample], prepare: Prepare) -> float:
    """Of the classifier alone, with each half of the samples learning from the other."""
    read_in_order(samples)
    model = prepare(attrs.evolve(recipe, mirror=False), Split(split.classes, samples, [], []))
    halves = divide(samples, (1, 1), recipe.seed)
    confusion = np.zeros((len(split.classes),) * 2)
    for learned, tested in (halves, halves[::-1]):
        classifier = TrainingSet(model, learned, False, recipe.seed, 0).classifier
        for sample in tested:
            regions = model.segmenter.segment(sample.photo)
            labels = classifier.scores(model.features.extract(sample.photo, regions)).argmax(axis=1)
            region, truth, pixels = regions.runs.overlay(sample.truth_runs)
            known = (truth >= 0) & (region >= 0)
            np.add.at(confusion, (truth[known], labels[region[known]]), pixels[known])
    hits, present = confusion.diagonal(), confusion.any(axis=1)
    return float(np.mean(hits[present] / (confusion.sum(0) + confusion.sum(1) - hits)[present]))
