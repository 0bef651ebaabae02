"""The rows that a classifier learns from. Their memory is limited, for any number of images."""

from collections.abc import Sequence
from functools import cached_property, partial

import attrs
import numpy as np

from core.components.guarded import Guarded
from core.data import Features, Photo, Regions, Sample, TokenFeatures, sum_by_pair
from core.errors import DataError, PluginError
from core.pipeline.model import Model
from core.runtime import HasDigest, cached, digest, parallel_map

_BYTES = 1024**3
_DENSE_ROWS = 60_000  # small regions are near copies of their neighbours, so more add little
_DENSE_ROWS_AN_IMAGE = 64
_TILE_REGIONS = 24  # along a tile's side


@attrs.frozen(eq=False)
class RegionTruth:
    labels: np.ndarray  # (N,) each region's class, or -1 if unknown
    pixels: np.ndarray  # (N,) that are right if the region gets its commonest class


def region_truth(regions: Regions, sample: Sample, majority: float) -> RegionTruth:
    """A region's truth is its commonest class, if that covers more than `majority` of it."""
    labels, pixels = _commonest_classes(regions, sample)
    return RegionTruth(np.where(pixels > majority * regions.areas, labels, -1), pixels)


@cached
def _commonest_classes(regions: Regions, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """(N,) each region's commonest class, and (N,) how many of its pixels have that class."""
    region, label, pixels = regions.runs.overlay(sample.truth_runs)
    known = (label >= 0) & (region >= 0)
    pairs, pixels = sum_by_pair(region[known], label[known], pixels[known])
    most = np.zeros(len(regions), pixels.dtype)
    np.maximum.at(most, pairs[:, 0], pixels)
    winners = pairs[pixels == most[pairs[:, 0]]]
    labels = np.full(len(regions), -1, np.int16)
    labels[winners[:, 0]] = winners[:, 1]
    return labels, most


@attrs.frozen(eq=False)
class TrainingSet(HasDigest):
    """Samples for a model's classifier to learn from."""

    model: Model
    samples: list[Sample]
    mirror: bool
    seed: int
    majority: float

    @cached_property
    def digest(self) -> str:
        used = self.model.segmenter, self.model.features, self.model.classifier
        options = self.mirror, self.seed, self.majority
        return digest(used, len(self.model.classes), self.samples, options)

    @cached_property
    def classifier(self) -> Guarded:
        """The model's classifier, fitted to these samples."""
        return _fit_classifier(self)


@cached
def _fit_classifier(training: TrainingSet) -> Guarded:
    model = training.model
    samples = training.samples + (mirror_images(training.samples) if training.mirror else [])
    rows_of = partial(_rows, training, samples)
    chunks, truths = zip(*parallel_map(rows_of, range(len(samples))))
    labels = np.concatenate(truths).astype(np.int64)
    if len(kinds := {f"{type(chunk).__name__} of width {chunk.shape[1]}" for chunk in chunks}) > 1:
        raise PluginError(f"{model.features} returned both {' and '.join(sorted(kinds))}.")
    if not len(labels):
        raise DataError(
            f"No region of the {len(samples)} training images lies mostly on one labelled class. "
            "Label more of each photo, or use smaller regions (preset=fast)."
        )
    join = TokenFeatures.concatenate if isinstance(chunks[0], TokenFeatures) else np.concatenate
    features = join(chunks)
    del chunks
    return model.classifier.fitted_to_rows(features, labels, len(model.classes))


def _rows(training: TrainingSet, samples: list[Sample], index: int) -> tuple[Features, np.ndarray]:
    """The features and labels of one sample's known regions, up to its share of the memory."""
    sample = samples[index]
    rng = np.random.default_rng([training.seed, index])
    model = training.model
    regions = model.segmenter.segment(sample.photo)
    features = model.features.extract(sample.photo, regions)
    truth = region_truth(regions, sample, training.majority).labels
    rows = np.flatnonzero(truth >= 0)
    if isinstance(features, TokenFeatures) and model.classifier.requirements.reads_tokens:
        quota = int(_BYTES / len(samples) * len(features) / features.nbytes)
        rows = _by_tile(rows, regions, rng)[: max(quota, 1)]
        return features.take(rows), truth[rows]
    quota = max(_DENSE_ROWS_AN_IMAGE, _DENSE_ROWS // len(samples))
    quota = max(1, min(quota, _BYTES // (4 * features.shape[1] * len(samples))))
    rows = np.sort(rng.permutation(rows)[:quota])
    return np.asarray(features[rows]), truth[rows]


def _by_tile(rows: np.ndarray, regions: Regions, rng: np.random.Generator) -> np.ndarray:
    """The rows in whole square tiles of random order, since neighbours share their tokens."""
    side = _TILE_REGIONS * np.sqrt(regions.areas.mean())
    tile = (regions.centroids[rows] / side + rng.random(2)).astype(int)
    order = rng.random(tile.max(axis=0, initial=0) + 1)
    return rows[np.argsort(order[tile[:, 0], tile[:, 1]], kind="stable")]


def mirror_images(samples: Sequence[Sample]) -> list[Sample]:
    """Mirrored copies of the samples without attachments, which cannot be mirrored."""
    return [_mirrored(sample) for sample in samples if not sample.photo.attachments]


def _mirrored(sample: Sample) -> Sample:
    name = f"{sample.photo.id} (mirrored)"
    photo = Photo(partial(_mirrored_pixels, sample.photo), name, view=sample.photo.view)
    return attrs.evolve(sample, photo=photo, truth=partial(_mirrored_truth, sample))


def _mirrored_pixels(photo: Photo) -> np.ndarray:
    return photo.pixels[:, ::-1]


def _mirrored_truth(sample: Sample) -> np.ndarray:
    return sample.truth[:, ::-1]
