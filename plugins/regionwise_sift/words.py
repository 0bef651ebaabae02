"""Learning a vocabulary of visual words, and counting the words in each region."""

from collections.abc import Callable, Sequence

import numpy as np

import core

_SAMPLES = 40_000
_MAX_PHOTOS = 400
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
    """Return (words, 128) k-means centres. With too few distinct descriptors, some repeat."""
    from sklearn.cluster import KMeans

    rng = np.random.default_rng(seed)
    chosen = [photos[index] for index in rng.permutation(len(photos))[:_MAX_PHOTOS]]
    described = core.parallel_map(describe, chosen, "vocabulary")
    per_photo = _SAMPLES // len(chosen)
    sample = np.concatenate([rng.permutation(values)[:per_photo] for _, values in described])
    sample = _root_sift(np.unique(sample, axis=0))
    if len(sample) <= words:
        return np.resize(sample, (words, sample.shape[1]))
    kmeans = KMeans(words, init="random", n_init=1, max_iter=15, random_state=seed)
    with core.one_thread_each():
        return kmeans.fit(sample).cluster_centers_


def histograms(
    positions: np.ndarray, descriptors: np.ndarray, vocabulary: np.ndarray, regions: core.Regions
) -> np.ndarray:
    """Return (N, words) square roots of word frequencies, which gives Hellinger distances."""
    region = regions.label_map[positions[:, 0], positions[:, 1]]
    closeness = _root_sift(descriptors) @ vocabulary.T - (vocabulary**2).sum(axis=1) / 2
    counts = np.zeros((len(regions) + 1, len(vocabulary)), np.float32)  # the last row: no region
    for rank in range(_NEIGHBOURS):
        word = closeness.argmax(axis=1)
        np.add.at(counts, (region, word), np.float32(0.5**rank))
        closeness[np.arange(len(word)), word] = -np.inf
    return np.sqrt(counts[:-1] / np.maximum(counts[:-1].sum(axis=1, keepdims=True), 1))
