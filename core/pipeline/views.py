"""Training on large photos: choosing how much to see at once, and cutting them up."""

import math
from itertools import pairwise, product

import attrs
import numpy as np

from core.data import Sample
from core.pipeline.checks import Checked
from core.pipeline.recipe import Recipe
from core.pipeline.splits import Split, draw, group_count
from core.pipeline.tiles import Tiling
from core.runtime import cached, parallel_map

_MOST_TILES = 600  # in a training set; more would cost hours and add little
_FEWEST_PHOTOS = 8  # with fewer, large photos are cut into blocks
_BLOCKS = 24


def in_blocks(checked: Checked, recipe: Recipe) -> Checked:
    """A few huge photos as blocks, which a split then holds out as it would photos."""
    sees = recipe.features.requirements.sees
    training = [sample for sample in checked.samples if sample.part != "test"]
    if not (sees and training) or checked.errors or group_count(training) >= _FEWEST_PHOTOS:
        return checked
    area = sum(math.prod(sample.photo.shape) for sample in training)
    side = max(math.sqrt(area / _BLOCKS), sees)
    items, fingerprints = [], dict(checked.fingerprints)
    for sample in checked.samples:
        blocks = [sample] if sample.part == "test" else _blocks(sample, side)
        items += blocks
        fingerprints |= {block.photo.id: fingerprints[sample.photo.id] for block in blocks}
    if {sample.photo for sample in items} == {sample.photo for sample in checked.samples}:
        return checked
    count = len(items) - (len(checked.samples) - len(training))
    note = f"There are few photos to hold out, so they are cut into {count} blocks."
    samples = attrs.evolve(checked.samples, items=items, notes=[*checked.samples.notes, note])
    return attrs.evolve(checked, samples=samples, fingerprints=fingerprints)


def _blocks(sample: Sample, side: float) -> list[Sample]:
    photo = sample.photo
    cuts = [np.linspace(0, length, max(1, round(length / side)) + 1) for length in photo.shape]
    if max(photo.shape) < 2 * side or photo.view != max(photo.shape):
        return [sample]
    blocks = []
    for (top, bottom), (left, right) in product(*(pairwise(map(int, cut)) for cut in cuts)):
        block = sample.cut_to(photo.window((top, left, bottom, right), photo.view))
        # Copies of one photo have their blocks in the same places.
        blocks.append(attrs.evolve(block, group=f"{block.group} at {top}, {left}"))
    return _labelled(blocks)


def in_tiles(split: Split, view: float | None, seed: int) -> Split:
    """The training sets as tiles. Test photos are left out, since a model tiles them itself."""
    if view is None:
        return split
    sets = [
        [tile for sample in samples for tile in tiles_of(sample, view)]
        for samples in (split.context, split.tuning)
    ]
    share = min(1, _MOST_TILES / sum(map(len, sets)))
    context, tuning = (draw(tiles, math.ceil(share * len(tiles)), seed) for tiles in sets)
    read_in_order(context + tuning)
    return Split(split.classes, context, tuning, [])


def tiles_of(sample: Sample, view: float) -> list[Sample]:
    tiles = Tiling.of(sample.photo, view, hold=False).tiles
    return _labelled([sample.cut_to(tile.photo) for tile in tiles])


def _labelled(samples: list[Sample]) -> list[Sample]:
    return [sample for sample in samples if sample.truth_runs.values.max() >= 0] or samples[:1]


@cached
def read_in_order(samples: list[Sample]) -> None:
    """Store the tiles of each photo while it is in memory. Later steps take them in any order."""
    list(parallel_map(lambda sample: sample.photo.values.size, samples, "cutting"))
