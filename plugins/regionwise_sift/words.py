"""From descriptors to a vocabulary, and to each region's histogram."""

from collections.abc import Callable, Sequence

import numpy as np

import core

_SAMPLES = 40_000
_MOST_PHOTOS = 400
_NEIGHBOURS = 3  # words that share a descriptor's vote


def _root_sift(descriptors: np.ndarray) -> np.ndarray:
    values = descriptors.astype(np.float32)
    return np.sqrt(values / np.maximum(values.sum(axis=1, keepdims=True), 1))


def learn_vocabulary(
    photos: Sequence[core.Photo],
    describe: Callable[[core.Photo], tuple[np.ndarray, np.ndarray]],
    words: int,
    seed: int,
) -> np.ndarray:
    """(words, 128) by k-means. With too few distinct descriptors, some words repeat."""
    from sklearn.cluster import KMeans

    rng = np.random.default_rng(seed)
    chosen = [photos[index] for index in rng.permutation(len(photos))[:_MOST_PHOTOS]]
    described = core.parallel_map(describe, chosen, "vocabulary")
    sample = np.concatenate([rng.permutation(it)[: _SAMPLES // len(chosen)] for _, it in described])
    sample = _root_sift(np.unique(sample, axis=0))
    if len(sample) <= words:
        return np.resize(sample, (words, sample.shape[1]))
    with core.one_thread_each():
        return (
            KMeans(words, init="random", n_init=1, max_iter=15, random_state=seed)
            .fit(sample)
            .cluster_centers_
        )


def histograms(
    positions: np.ndarray, descriptors: np.ndarray, vocabulary: np.ndarray, regions: core.Regions
) -> np.ndarray:
    """(N, words) square roots of word frequencies, so that distances are Hellinger's."""
    region = regions.label_map[positions[:, 0], positions[:, 1]]
    closeness = _root_sift(descriptors) @ vocabulary.T - (vocabulary**2).sum(axis=1) / 2
    counts = np.zeros((len(regions) + 1, len(vocabulary)), np.float32)  # the last row: no region
    for rank in range(_NEIGHBOURS):
        word = closeness.argmax(axis=1)
        np.add.at(counts, (region, word), np.float32(0.5**rank))
        closeness[np.arange(len(word)), word] = -np.inf
    return np.sqrt(counts[:-1] / np.maximum(counts[:-1].sum(axis=1, keepdims=True), 1))
