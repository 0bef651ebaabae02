"""The KMCC algorithm: choose initial regions, then reassign pixels and merge until stable."""

import math

import cv2
import numpy as np

from regionwise_kmcc import Kmcc, appearance
from regionwise_kmcc.boundaries import sharpen
from regionwise_kmcc.clustering import AREA, FEATURES, assign, merge_similar, region_sums
from regionwise_kmcc.connectivity import grow_into_gaps, keep_large_components

_MAX_SEEDS = 32
_KMEANS_PASSES = 10


def segment(rgb: np.ndarray, options: Kmcc) -> np.ndarray:
    height, width = rgb.shape[:2]
    factor = options.reduction or math.ceil(math.sqrt(height * width / options.working_pixels))
    size = (max(1, width // factor), max(1, height // factor))
    reduced = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    labels = _cluster(appearance.to_lab(reduced), options)
    if factor > 1:
        labels = sharpen(rgb, labels)
        keep_large_components(labels, math.ceil(options.min_area / 2 * labels.size))
        grow_into_gaps(labels)
    return labels


def _cluster(lab: np.ndarray, options: Kmcc) -> np.ndarray:
    stack = appearance.planes(lab, options.block)
    blocks = appearance.block_means(stack, options.block)
    appearance.flatten_texture(stack, options.block, options.filter_share, options.filter_floor)
    for planes in (stack, blocks):
        planes[appearance.COLOURS :] *= options.texture_weight
    start, contrast = _initial_regions(blocks, options)
    if contrast < 1e-3:
        return np.zeros(lab.shape[:2], np.int32)

    labels = cv2.resize(start, lab.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    pixels = _interleaved(stack)
    centres = _centres(region_sums(pixels, labels, int(start.max()) + 1))
    pull = options.spatial_weight * contrast / math.hypot(*labels.shape)
    low, high = options.contrast_levels
    merge_distance = options.merge_distances[int(contrast >= low) + int(contrast > high)]
    for _ in range(options.passes):
        assign(stack, centres, pull * centres[:, AREA].mean() / centres[:, AREA], labels)
        count = keep_large_components(labels, math.ceil(options.min_area * labels.size))
        sums = merge_similar(labels, region_sums(pixels, labels, count), merge_distance)
        previous, centres = centres, _centres(sums)
        if len(centres) == len(previous) and _movement(previous, centres) < options.tolerance:
            break
    grow_into_gaps(labels)
    return labels


def _initial_regions(blocks: np.ndarray, options: Kmcc) -> tuple[np.ndarray, float]:
    """Label the blocks by maximin seeding, k-means and connected components.

    Also returns the image's contrast: the largest distance from the first block to another.
    """
    labels, pixels = np.zeros(blocks.shape[1:], np.int32), _interleaved(blocks)
    points = np.pad(pixels.reshape(-1, FEATURES), ((0, 0), (0, AREA + 1 - FEATURES)))

    def nearest(centres: np.ndarray) -> np.ndarray:
        return assign(blocks, centres, np.zeros(len(centres), np.float32), labels)

    seeds, distances = [0], nearest(points[:1])
    contrast = float(distances.max())
    while distances.max() > options.seed_distance * contrast and len(seeds) < _MAX_SEEDS:
        seeds.append(int(distances.argmax()))
        distances = np.minimum(distances, nearest(points[seeds[-1:]]))
    centres = points[seeds]
    for _ in range(_KMEANS_PASSES):
        nearest(centres)
        centres = _centres(region_sums(pixels, labels, len(centres)))
    keep_large_components(labels, math.ceil(options.min_area / 2 * labels.size))
    return labels, contrast


def _interleaved(stack: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(stack.transpose(1, 2, 0))


def _centres(sums: np.ndarray) -> np.ndarray:
    """Return the mean features, mean position and area of each non-empty region."""
    sums = sums[sums[:, AREA] > 0]
    sums[:, :AREA] /= sums[:, AREA:]
    return sums.astype(np.float32)


def _movement(previous: np.ndarray, centres: np.ndarray) -> float:
    """Return the largest distance from a centre to the nearest previous centre."""
    return float(np.abs(centres[:, None, :AREA] - previous[:, :AREA]).max(axis=2).min(axis=1).max())
