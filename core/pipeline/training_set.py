"""The rows that a classifier learns from, within a fixed memory however many images there are."""

from collections.abc import Sequence
from functools import partial

import attrs
import numpy as np

from core.data.photo import Photo
from core.data.regions import Regions
from core.data.samples import Sample
from core.data.tokens import Features, TokenFeatures
from core.errors import DataError, PluginError
from core.pipeline.stages import Describing
from core.runtime.workers import parallel_map

_BYTES = 1024**3
_DENSE_ROWS = 60_000  # fine cells are near copies of their neighbours, so more add little
_DENSE_ROWS_AN_IMAGE = 64
_TILE_CELLS = 24  # a tile's side


def training_set(
    describing: Describing, samples: Sequence[Sample], tokens: bool, seed: int
) -> tuple[Features, np.ndarray]:
    """Features and labels of known regions: all of them, or an equal quota from each image."""

    def rows_of(index: int) -> tuple[Features, np.ndarray]:
        sample, rng = samples[index], np.random.default_rng([seed, index])
        truth = describing.segmenting.overlap(sample).truth
        features, rows = describing.features(sample.photo), np.flatnonzero(truth >= 0)
        if tokens and isinstance(features, TokenFeatures):
            quota = int(_BYTES / len(samples) * len(features) / features.nbytes)
            rows = _by_tile(rows, describing.segmenting.regions(sample.photo), rng)[: max(quota, 1)]
            return features.take(rows), truth[rows]
        quota = max(_DENSE_ROWS_AN_IMAGE, _DENSE_ROWS // len(samples))
        quota = max(1, min(quota, _BYTES // (4 * features.shape[1] * len(samples))))
        rows = np.sort(rng.permutation(rows)[:quota])
        return np.asarray(features[rows]), truth[rows]

    chunks, truths = zip(*parallel_map(rows_of, range(len(samples))))
    labels = np.concatenate(truths).astype(np.int64)
    if len(widths := {chunk.shape[1] for chunk in chunks}) > 1:
        raise PluginError(f"{describing.part} returned features of widths {sorted(widths)}.")
    if not len(labels):
        raise DataError(
            f"No region of the {len(samples)} training images lies mostly on one labelled class. "
            "Label more of each photo, or use smaller regions (preset=fast, or segmenter=slic)."
        )
    if all(isinstance(chunk, TokenFeatures) for chunk in chunks):
        return TokenFeatures.concatenate(chunks), labels
    return np.concatenate(chunks), labels


def _by_tile(rows: np.ndarray, regions: Regions, rng: np.random.Generator) -> np.ndarray:
    """The rows in whole square tiles of random order, since neighbours share their tokens."""
    side = _TILE_CELLS * np.sqrt(regions.areas.mean())
    tile = (regions.centroids[rows] / side + rng.random(2)).astype(int)
    order = rng.random(tile.max(axis=0, initial=0) + 1)
    return rows[np.argsort(order[tile[:, 0], tile[:, 1]], kind="stable")]


def mirror_images(samples: Sequence[Sample]) -> list[Sample]:
    """Attachments cannot be mirrored, so a photo that has any gets no mirror image."""
    return [_mirrored(sample) for sample in samples if not sample.photo.attachments]


def _mirrored(sample: Sample) -> Sample:
    photo = Photo(partial(_mirrored_pixels, sample.photo), f"{sample.photo.id} (mirrored)")
    return attrs.evolve(sample, photo=photo, truth=partial(_mirrored_truth, sample))


def _mirrored_pixels(photo: Photo) -> np.ndarray:
    return photo.pixels[:, ::-1]


def _mirrored_truth(sample: Sample) -> np.ndarray:
    return sample.truth[:, ::-1]
